package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// List returns items by id: those of one run, or with a nil run those of every
// run but the ones that are no longer wanted. An empty status stands for all.
func List(ctx context.Context, c *core.Core, run *feedback.Run, status feedback.Status) ([]feedback.Listed, error) {
	runs, err := c.Store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	var keys []int64
	for _, other := range runs {
		wanted := other.Tracking == feedback.Discovered || other.Tracking == feedback.Tracked
		if run == nil && wanted || run != nil && run.Key == other.Key {
			keys = append(keys, other.Key)
		}
	}
	states, err := c.Store.Items(ctx, keys)
	listed := []feedback.Listed{}
	for _, state := range states {
		for _, item := range state.Items {
			if status == "" || item.Status == status {
				listed = append(listed, item.Listed(state.Run.ID()))
			}
		}
	}
	slices.SortFunc(listed, func(a, b feedback.Listed) int { return cmp.Compare(a.ID, b.ID) })
	return listed, err
}
