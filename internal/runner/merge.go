package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (w *work) beginMerge(ctx context.Context) error {
	if w.Job.Agent.Merge == "" {
		return nil
	}
	w.log.heading("merge: " + w.Job.Agent.Merge)
	// From here on, whatever ends the job must conclude the merge, or the checkout would stay in the middle of it.
	w.state.Uncommitted = true
	if err := w.save(); err != nil {
		return err
	}
	return w.tree().BeginMerge(ctx, w.Job.Agent.Merge)
}

// checkMerge holds the commit against what the agent says about the conflict.
func (w *work) checkMerge(ctx context.Context) error {
	task := w.Job.Agent
	if task.Merge == "" {
		return nil
	}
	merged, err := w.tree().Merged(ctx, w.state.Result.Commit, w.Job.Base, task.Merge)
	switch resolved := w.claimsFix(task.MergeItem); {
	case err != nil:
		return err
	case resolved && !merged:
		return errors.New("the agent dropped the merge of the base branch")
	case merged && !resolved:
		return errors.New("the agent did not resolve the conflict, and its other changes are built on the merge")
	case merged:
		w.state.Result.OnlyMerged, err = w.tree().OnlyMerges(ctx, w.state.Result.Commit, w.Job.Base, task.Merge)
	}
	return err
}

// claimsFix reports whether the agent says that it fixed any of the items. With no report, its commit says so.
func (w *work) claimsFix(items ...int64) bool {
	report := w.state.Result.Report
	return report == nil || slices.ContainsFunc(report.Items, func(claim feedback.Claim) bool {
		return claim.Outcome == feedback.ClaimFixed && slices.Contains(items, claim.ID)
	})
}
