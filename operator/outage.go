package operator

import (
	"context"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// unfitWorkerFor is how long the alert for an unfit worker stands. Others
// taking its dispatches does not show that it is mended, and it would meet the next one too.
const unfitWorkerFor = time.Hour

// escalateOutages alerts once for each cause for which runs wait for Temporal or a worker.
func (o *Operator) escalateOutages(ctx context.Context, runs []*decide.Run) error {
	now, outages := o.core.Now(), map[string]feedback.Alert{}
	for _, run := range runs {
		if blocked := run.Blocked(); blocked != nil && blocked.Limit == decide.Outage {
			outages[string(blocked.Cause)] = o.blocked(blocked.Reason, "")
		}
	}
	_, err := o.core.Store.ReconcileAlerts(ctx, "workers: ", outages, func(cause string, since time.Time) (bool, *feedback.Alert) {
		switch {
		case feedback.Cause(cause).Is(feedback.CauseUnfitWorker):
			return now.Sub(since) >= unfitWorkerFor, nil
		case len(outages) > 0:
			return true, nil
		}
		watched, err := o.core.Store.Watched(ctx) // The run that was served may be at rest by now.
		if err != nil || !workersServed(watched, since) {
			return err == nil, nil
		}
		return true, &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: "dispatches reach their workers again"}
	})
	return err
}

// workersServed tells an outage that is over from one that nothing waits on any more.
func workersServed(states []*feedback.State, since time.Time) bool {
	return slices.ContainsFunc(states, func(state *feedback.State) bool {
		last := state.LastDispatch()
		if last == nil || last.TaskQueue == "" || last.Cancel != "" {
			return false
		}
		return last.Stage == feedback.Working || last.Stage == feedback.Publishing || last.SettledAt.After(since)
	})
}
