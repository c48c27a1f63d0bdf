package poll

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

// The causes that are not one repository's. A repository's is "repo:owner/name",
// and a failed search's "search:author".
const (
	CauseToken   = "token"
	CauseNetwork = "network"
	CauseStore   = "store"
	CauseQuota   = "quota"

	causeSearch = "search:"
)

// Blinds reports whether a failure's cause keeps a repository's known pull requests from being read.
func Blinds(cause, repo string) bool {
	if failing, one := strings.CutPrefix(cause, feedback.RepoCause); one {
		return strings.EqualFold(failing, repo)
	}
	return !strings.HasPrefix(cause, causeSearch)
}

const (
	interrupted = "the sync was interrupted"
	// patience is how many requests in a row may find GitHub unreachable before a step gives up.
	patience = 3
)

// fail records an error under its cause, unless the cause is wider: the token,
// the network, or throttling, which is no failure unless it lasts. It returns
// the failure if the thing that was asked for may be to blame.
func (p *pass) fail(ctx context.Context, cause string, err error) *feedback.SyncFailure {
	switch kind := github.KindOf(err); {
	case ctx.Err() != nil:
		p.halted, p.outcome.Deferred = true, interrupted
		return nil
	case kind == github.RateLimited:
		p.halted, p.outcome.Deferred, p.starved = true, err.Error(), err.Error()
		return nil
	case kind == github.Unauthorized:
		p.halted = true
		p.record(feedback.SyncFailure{Cause: CauseToken, Err: err})
		return nil
	case kind == github.Unreachable:
		p.unreachable++
		cause = CauseNetwork
	}
	p.record(feedback.SyncFailure{Cause: cause, Err: err})
	return &feedback.SyncFailure{Cause: cause, Err: err}
}

func (p *pass) record(failure feedback.SyncFailure) {
	if !slices.ContainsFunc(p.outcome.Failures, func(f feedback.SyncFailure) bool { return f.Cause == failure.Cause }) {
		p.outcome.Failures = append(p.outcome.Failures, failure)
	}
}

// failIn records an error about a repository, or about the named part of it.
func (p *pass) failIn(ctx context.Context, r *repo, what string, err error) *feedback.SyncFailure {
	r.unchecked = true
	switch github.KindOf(err) {
	case github.Unreachable:
		r.Unreachable, r.dirty = true, true
	case github.NotFound:
		err = fmt.Errorf("%w; if it is gone for good, take it out of watch.repos or run `reviewloop untrack`", err)
	}
	if !blinding(err) {
		err = fmt.Errorf("%s: %w", what, err)
	}
	return p.fail(ctx, feedback.RepoCause+r.key, err)
}

// blinding reports whether an error would meet any other request too.
func blinding(err error) bool {
	kind := github.KindOf(err)
	return kind == github.Unauthorized || kind == github.RateLimited
}

// answered notes that GitHub gave a usable reply.
func (p *pass) answered() { p.reached, p.unreachable = true, 0 }

// stopped reports whether the current step should send nothing more.
func (p *pass) stopped() bool { return p.halted || p.unreachable >= patience }

func (p *pass) postpone(reason string) {
	if p.outcome.Deferred == "" {
		p.outcome.Deferred = reason
	}
}

func (p *pass) finish() feedback.SyncOutcome {
	checked := map[string]bool{CauseStore: p.concluded, CauseToken: p.reached, CauseNetwork: p.reached && !p.halted}
	checked[CauseQuota] = p.concluded && p.reached && !p.halted && p.starved == ""
	for _, r := range p.repos {
		checked[feedback.RepoCause+r.key] = p.concluded && r.polled && !r.unchecked
		checked[CauseNetwork] = checked[CauseNetwork] && !r.Unreachable
	}
	for _, author := range p.searchAuthors() {
		checked[causeSearch+author] = slices.Contains(p.searched, author)
	}
	p.outcome.Checked = func(cause string) bool {
		tried, inScope := checked[cause]
		return tried || !inScope && checked[CauseStore]
	}
	slices.SortFunc(p.outcome.Failures, func(a, b feedback.SyncFailure) int { return strings.Compare(a.Cause, b.Cause) })
	return p.outcome
}
