package view

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// Proposal is what a dispatch changed, and what publishing it would write on GitHub.
type Proposal struct {
	Dispatch *feedback.Dispatch
	Diff     string
	// The rest is set only while the dispatch waits for a person. Answers are the agent's words that are for the user alone.
	Writes           []feedback.Write
	Replies, Answers []Reply
}

// ReadProposal returns the work of the named dispatch, or with no id that of the run's last.
func ReadProposal(ctx context.Context, c *core.Core, run feedback.Run, id string) (proposal Proposal, err error) {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return proposal, err
	}
	work := state.LastDispatch()
	if id != "" {
		work = state.Dispatch(id)
	}
	switch {
	case work == nil && id != "":
		return proposal, core.NoSuchDispatch(state, id)
	case work == nil:
		return proposal, core.NoDispatch(run)
	case work.Stage == feedback.Working:
		return proposal, core.StillAtWork(run)
	}
	proposal.Dispatch = new(*work)
	ending := feedback.Ending{Outcome: feedback.Completed}
	if work.Commit != "" && (work.Stage != feedback.Awaiting || work.HasFix()) {
		tree := c.Dispatcher.LocalTree(run, work.Worktree)
		if lost := tree.Lost(ctx, work.Commit); lost && !run.PR.Open {
			return proposal, fmt.Errorf("%s is closed, so its work has been cleaned up; a fix that was pushed is on the pull request", run.ID())
		} else if lost {
			return proposal, dispatch.Gone(tree, work.Commit)
		}
		ending.Proof = work.Commit
		proposal.Diff, err = tree.Diff(ctx, work.Base, work.Commit)
		if proposal.Diff = withoutSecrets(proposal.Diff, c.Secrets()); work.HeldFor(feedback.CauseSecret) || work.HeldFor(feedback.CauseTokenShape) {
			proposal.Diff = safetext.Redact(proposal.Diff)
		}
	}
	if work.Stage == feedback.Awaiting && work.Undoes == "" {
		// Settling this copy of the state, which is never saved, gives the very replies that publishing would.
		settings := c.Policy().For(run.PR.Repo).ReviewFeedback
		settled := state.Settle(ending, feedback.Retry{MaxAttempts: settings.MaxAttempts}, c.Now())
		proposal.Writes = dispatch.Replies(c.Policy(), state, settled, c.Secrets(), c.Now())
		for i := range proposal.Writes {
			proposal.Writes[i].Sign(settings.ReplyFooter)
		}
		for _, item := range settled {
			if claim, _ := work.Claim(item.ID); item.Public() && item.Settled() {
				proposal.Replies = append(proposal.Replies, Reply{item, claim.Reply})
			} else if claim.Reply != "" {
				proposal.Answers = append(proposal.Answers, Reply{item, claim.Reply})
			}
		}
	}
	return proposal, err
}

// Reply is what the agent says about an item.
type Reply struct {
	Item *feedback.Item
	Text string
}

var base64Line = regexp.MustCompile(`^.[A-Za-z0-9+/_-]+=*\s*$`)

// withoutSecrets blanks each line of a patch that holds a known secret, and the rest of it where base64 is wrapped.
func withoutSecrets(patch string, secrets []string) string {
	lines := slices.Collect(strings.Lines(patch))
	scanner := safetext.NewScanner(secrets...)
	for _, line := range lines {
		scanner.Add([]byte(line[min(1, len(line)-1):])) // Without the sign, which would break a wrapped secret.
	}
	for _, found := range scanner.End() {
		for at := found.Line - 1; found.Known && at < len(lines) && (at < found.Line || base64Line.MatchString(lines[at])); at++ {
			lines[at] = lines[at][:1] + safetext.Redacted + "\n"
		}
	}
	return strings.Join(lines, "")
}
