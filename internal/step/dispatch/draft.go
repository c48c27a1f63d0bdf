package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// prepareDraft puts the work that the run's next dispatch may carry on from on the target's head. It returns nil if there is none.
func (d *Dispatcher) prepareDraft(ctx context.Context, state *feedback.State, target target) (draft *feedback.Draft, err error) {
	earlier := state.Draft()
	if earlier == nil {
		return nil, nil
	}
	draft = &feedback.Draft{Dispatch: earlier.ID}
	for _, hold := range earlier.Holds {
		draft.Holds = append(draft.Holds, d.oneLine(hold.String()))
	}
	if conflictIn(state, earlier) != nil {
		return draft.Without("it was made for a merge"), nil
	}
	var own []string
	if inspection := earlier.Inspection; inspection != nil && inspection.Commit == earlier.Commit {
		own = inspection.Own
	}
	draft.Commit, err = target.tree.Squash(ctx, earlier.Base, earlier.Commit, own, target.head)
	if errors.As(err, new(*worktree.Unfit)) {
		return draft.Without(d.oneLine(err.Error())), nil
	}
	return draft, err
}

// batch returns the entries of the next dispatch, and the target's draft if that was made for one of them.
func (s target) batch(screened *screen.Screen, state *feedback.State, items []*feedback.Item) ([]prompt.Entry, *feedback.Draft) {
	earlier := state.Draft()
	drafted := func(item *feedback.Item) bool {
		return s.draft != nil && slices.ContainsFunc(earlier.Batch, func(sent feedback.BatchItem) bool { return sent.Item == item.ID })
	}
	if slices.ContainsFunc(items, drafted) && s.draft.Unusable == "" {
		s.merges = false // A merge needs a clean worktree, so a conflict waits for the dispatch after.
	}
	entries := batchOf(screened, state, s.fitting(items))
	if !slices.ContainsFunc(entries, func(e prompt.Entry) bool { return drafted(&e.Item) }) {
		return entries, nil
	}
	return entries, s.draft
}
