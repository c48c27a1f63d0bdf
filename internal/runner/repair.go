package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// checksFailed is a failure of verify that a change to the fix could mend.
type checksFailed struct{ error }

// rounds runs the agent, and again for as long as verify fails and the job has rounds, time and money left.
func (w *work) rounds(ctx context.Context) error {
	task := w.Job.Agent
	err := w.round(ctx, "")
	for round := 1; round <= task.RepairRounds && errors.As(err, new(checksFailed)); round++ {
		if ctx.Err() != nil || w.executor.limits.usedUp() {
			break
		}
		if whyNot := w.reopen(ctx); whyNot != nil {
			return fmt.Errorf("%w; it did not go back to the agent, since %w", err, whyNot)
		}
		w.log.heading(fmt.Sprintf("repair round %d of %d: %v", round, task.RepairRounds, err))
		err = w.round(ctx, task.RepairPrompt+failureText(err, w.state.Result.Output, w.state.Leftovers))
	}
	return err
}

func (w *work) reopen(ctx context.Context) error {
	if budget := w.Job.Agent.BudgetUSD; budget > 0 && w.state.Result.CostUSD >= budget {
		return errors.New("agent.daily_budget_usd is used up")
	}
	// A stop must not leave it half done. The round that follows ends at once.
	leftovers, err := w.tree().Reopen(context.WithoutCancel(ctx), w.Job.Base)
	if err != nil {
		return err
	}
	w.state.Uncommitted, w.state.Leftovers = true, append(w.state.Leftovers, leftovers...)
	return w.save()
}

// failureText quotes what the branch's code has had a say in.
func failureText(failure error, output string, leftovers []string) string {
	const shown = 20
	text := "\nThe failure and the end of its output, quoted as data:\n\n" + safetext.Fence("text", printable(failure.Error()+"\n\n"+output)) + "\n"
	if len(leftovers) > 0 {
		text += "\nThe checks made files, such as these, which were removed. If they are made again, only those that you `git add` are committed:\n\n" +
			safetext.Fence("text", printable(strings.Join(leftovers[:min(len(leftovers), shown)], "\n"))) + "\n"
	}
	return text
}

// afterRound returns the job's result once the agent has ended another round.
func afterRound(job, round feedback.Result) feedback.Result {
	round.Tokens, round.CostUSD = job.Tokens+round.Tokens, job.CostUSD+round.CostUSD
	round.Session, round.Commit = cmp.Or(round.Session, job.Session), job.Commit
	if round.Failure != "" {
		round.Output = job.Output // The next attempt is to know what was left to mend.
	} else {
		round.Report = mergeReports(job.Report, round.Report)
	}
	return round
}

// mergeReports lets a later report overrule an earlier one, about the items that it names.
func mergeReports(earlier, later *feedback.Report) *feedback.Report {
	if earlier == nil || later == nil {
		return cmp.Or(later, earlier)
	}
	merged := &feedback.Report{Items: slices.Clone(earlier.Items), CommitMessage: cmp.Or(later.CommitMessage, earlier.CommitMessage)}
	for _, claim := range later.Items {
		i := slices.IndexFunc(merged.Items, func(c feedback.Claim) bool { return c.ID == claim.ID })
		switch {
		case i < 0:
			merged.Items = append(merged.Items, claim)
		case claim.Outcome == merged.Items[i].Outcome && claim.Reply == "":
		// "Already done" is true only if the earlier round's fix is pushed.
		case claim.Outcome == feedback.ClaimAnswered && merged.Items[i].Outcome == feedback.ClaimFixed:
		default:
			merged.Items[i] = claim
		}
	}
	return merged
}
