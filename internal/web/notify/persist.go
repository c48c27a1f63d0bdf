package notify

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// itemVersion is an item as it was when a notice ordered it. Once it is edited or tried, a stored order no longer covers it.
type itemVersion struct {
	Version  int `json:"version"`
	Attempts int `json:"attempts"`
}

func versionOf(item *feedback.Item) itemVersion { return itemVersion{item.Version, item.Attempts} }

func orderKey(run feedback.Run) string { return "ordered/" + strconv.FormatInt(run.Key, 10) }

// save stores what is ordered and not yet sent. An operator that is stopping leaves that for the next one.
func (n *Notices) save(ctx context.Context, run feedback.Run, task *taskOrder) {
	task.saving.Lock()
	defer task.saving.Unlock()
	owed := task.owed()
	if ctx.Err() != nil || maps.Equal(owed, task.saved) {
		return
	}
	var err error
	if len(owed) == 0 {
		err = n.core.Store.Delete(ctx, orderKey(run))
	} else {
		err = n.core.Store.Put(ctx, orderKey(run), owed)
	}
	if err == nil {
		task.saved = owed
	} else if ctx.Err() == nil {
		n.core.Log.Warn("could not store an order, so it would not outlast a restart", "run", run.ID(), "error", err)
	}
}

// Resume takes up the orders that an earlier operator accepted and did not get to. It must come before any notice.
func (n *Notices) Resume(ctx context.Context) error {
	runs, err := n.core.WatchedRuns(ctx)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if run.TaskType != feedback.TaskReview {
			continue
		}
		if err := n.resume(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

func (n *Notices) resume(ctx context.Context, run feedback.Run) error {
	var owed map[int64]itemVersion
	if found, err := n.core.Store.Get(ctx, orderKey(run), &owed); err != nil || !found {
		return err
	}
	state, err := n.core.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	task := n.of(run.Key)
	task.saved = owed
	n.send(ctx, run, task, slices.DeleteFunc(state.With(feedback.New), func(item *feedback.Item) bool {
		was, ordered := owed[item.ID]
		return !ordered || was != versionOf(item)
	}))
	return nil
}
