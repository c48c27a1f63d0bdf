package poll

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

// A list is free only while nobody else works in its repository. Where they do,
// one query for the fingerprints of our runs stands in for all such lists.
const (
	// busyRound is how often those lists are still polled, for edits and for other authors' new pull requests.
	busyRound = 10 * time.Minute
	// wasteTicks is about how many ticks a repository's waste is the mean of.
	wasteTicks = 16
	// These are points a tick. Lists show more than fingerprints, so they are given up only for a clear saving.
	leastWaste, leastSaving = 0.1, 0.25
)

// busyRepos picks the repositories in which fingerprints are cheaper than lists.
func busyRepos(repos []*repo) (busy []*repo) {
	waste, runs := 0.0, 0
	for _, r := range repos {
		if r.Waste >= leastWaste+float64(len(r.Pulls))/github.MaxNodes {
			busy, waste, runs = append(busy, r), waste+r.Waste, runs+len(r.Pulls)
		}
	}
	if queries := max(1, math.Ceil(float64(runs)/github.MaxNodes)); waste < queries+leastSaving {
		return nil
	}
	return busy
}

// pollFingerprints polls the busy repositories. Any that it cannot answer for is left to its lists, which also trace errors.
func (p *pass) pollFingerprints(ctx context.Context, allowance github.Allowance) {
	busy := slices.DeleteFunc(busyRepos(p.repos), p.needsLists)
	var ids []string
	for _, r := range busy {
		ids = slices.AppendSeq(ids, maps.Keys(r.Pulls))
	}
	if len(busy) == 0 || p.stopped() || !affordsSweep(allowance, p.config.Now(), 1+len(ids)/github.MaxNodes) {
		return
	}
	prints, err := p.fingerprints(ctx, ids)
	if err != nil {
		p.config.Log.DebugContext(ctx, "the query for fingerprints failed, so the lists are polled", "error", err)
		return
	}
	p.answered()
	p.serverTime = prints.Date
	for _, r := range busy {
		if r.polled = r.compare(prints.Pulls); r.polled && r.ListedAt.IsZero() {
			r.ListedAt, r.dirty = p.ledger.SyncedAt, true
		}
	}
	for _, entry := range prints.Own {
		if r := p.byName[strings.ToLower(entry.Repo)]; r != nil && r.polled && r.Pulls[entry.NodeID] == nil {
			entry.Author = feedback.Actor{Login: p.viewer}
			p.notePull(r, entry)
		}
	}
}

func (p *pass) needsLists(r *repo) bool {
	return p.scope.Everything || r.Retry != nil || r.Unreachable || r.Changes.At.IsZero() || r.Authors != p.soughtIn(r) ||
		p.began.Sub(cmp.Or(r.ListedAt, p.ledger.SyncedAt)).Abs() >= busyRound
}

// fingerprints sends one query even for no run, since that finds the user's new pull requests.
func (p *pass) fingerprints(ctx context.Context, ids []string) (github.Fingerprints, error) {
	all, err := p.config.GitHub.Fingerprints(ctx, ids[:min(len(ids), github.MaxNodes)])
	for from := github.MaxNodes; from < len(ids) && err == nil; from += github.MaxNodes {
		var more github.Fingerprints
		more, err = p.config.GitHub.Fingerprints(ctx, ids[from:min(len(ids), from+github.MaxNodes)])
		maps.Copy(all.Pulls, more.Pulls)
	}
	return all, err
}

// compare marks the pull requests that changed as due, and reports whether all were there under the repository's name.
func (r *repo) compare(current map[string]*github.Pull) (whole bool) {
	for id, pull := range r.Pulls {
		now := current[id]
		if now == nil || !strings.EqualFold(now.Repository.NameWithOwner, r.name()) {
			return false
		}
		if now.Fingerprint() != pull.Fingerprint {
			pull.Due, pull.UpdatedAt, r.dirty = true, max(pull.UpdatedAt, now.UpdatedAt.Unix()), true
		}
	}
	return true
}

// lacks reports whether a list's new entry calls for a reading. In the slow round, a fingerprint may have led to one since.
func (r *repo) lacks(pull *pullState, entry github.Entry) bool {
	return r.ListedAt.IsZero() || entry.UpdatedAt.Add(overlap).Unix() >= pull.AsOf
}

func (p *pass) tickLength() time.Duration { return max(p.began.Sub(p.ledger.SyncedAt), time.Second) }

// countWaste counts a list that came back changed, unless only our runs changed it. In the
// slow round, the age of its last change stands for the chance that one tick would see one.
func (p *poller) countWaste(from cursor, news *feedNews, ours func(github.Entry) bool) {
	others := len(news.entries) == 0 || slices.ContainsFunc(news.entries, func(entry github.Entry) bool { return !ours(entry) })
	switch tick := p.tickLength(); {
	case from.At.IsZero() || !others:
	case p.repo.ListedAt.IsZero():
		p.waste++
	default:
		p.waste += float64(tick) / float64(max(tick, news.cursor.At.Sub(news.changedAt)))
	}
}

// noteWaste takes a poll into the repository's mean, with the weight of the ticks that it covers.
func (p *poller) noteWaste() {
	r, ticks := p.repo, 1.0
	if !r.ListedAt.IsZero() {
		ticks = max(1, float64(p.began.Sub(r.ListedAt))/float64(p.tickLength()))
	}
	waste := r.Waste + (p.waste-r.Waste)*min(1, ticks/wasteTicks)
	if waste < leastWaste/4 { // So that a quiet repository is not stored on every tick.
		waste = 0
	}
	r.dirty = r.dirty || waste != r.Waste || !r.ListedAt.IsZero()
	r.Waste, r.ListedAt = waste, time.Time{}
}
