package dispatch

import (
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func isConflict(item *feedback.Item) bool { return item.Source == feedback.Conflict }

// fitting leaves out the repairs that this target cannot take: those of another head, which
// GitHub may still be showing. A conflict that has failed once goes after the rest, which it would drag down again.
func (s target) fitting(items []*feedback.Item) []*feedback.Item {
	items = slices.DeleteFunc(items, func(item *feedback.Item) bool {
		head, _ := item.RepairOf()
		return item.Repair() && head != s.head || isConflict(item) && !s.merges
	})
	if len(items) > 1 {
		items = slices.DeleteFunc(items, func(item *feedback.Item) bool { return isConflict(item) && item.Attempts > 0 })
	}
	return items
}

// conflictIn returns the dispatch's conflict, or nil.
func conflictIn(state *feedback.State, dispatch *feedback.Dispatch) *feedback.Item {
	for _, batchItem := range dispatch.Batch {
		if item := state.Item(batchItem.Item); isConflict(item) {
			return item
		}
	}
	return nil
}

// intentOf names what a dispatch is chiefly for.
func intentOf(state *feedback.State, dispatch *feedback.Dispatch) intents.Intent {
	switch {
	case slices.ContainsFunc(dispatch.Batch, func(batchItem feedback.BatchItem) bool { return !state.Item(batchItem.Item).Repair() }):
		return intents.ReviewFeedbackReady
	case conflictIn(state, dispatch) != nil:
		return intents.MergeConflict
	}
	return intents.CIFailed
}
