package operator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
)

const outagePrefix = "workers: "

// unfitWorkerFor is how long the alert for an unfit worker stands. Others
// taking its dispatches does not show that it is mended, and it would meet the next one too.
const unfitWorkerFor = time.Hour

// escalateOutages alerts once for each reason for which runs wait for Temporal or a worker.
func (o *Operator) escalateOutages(ctx context.Context, runs []*decide.Run) error {
	outages := map[string]string{}
	for _, run := range runs {
		if outage := run.Outage(); outage != "" {
			outages[outagePrefix+feedback.OutageIn(outage)] = outage
		}
	}
	allClear := len(outages) == 0
	actives, err := o.core.Store.ActiveAlerts(ctx, outagePrefix)
	for _, active := range actives {
		if outages[active.Cause] == "" {
			err = errors.Join(err, o.endOutage(ctx, active, allClear && workersServed(runs, active.Since)))
		}
		delete(outages, active.Cause)
	}
	for cause, message := range outages {
		err = errors.Join(err, o.begin(ctx, cause, message, ""))
	}
	return err
}

func (o *Operator) endOutage(ctx context.Context, active store.ActiveAlert, recovered bool) error {
	now := o.core.Now()
	var recovery *feedback.Alert
	switch unfit := strings.HasPrefix(active.Cause, outagePrefix+feedback.UnfitWorker); {
	case unfit && now.Sub(active.Since) < unfitWorkerFor:
		return nil
	case !unfit && recovered:
		recovery = &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: "dispatches reach their workers again"}
	}
	_, err := o.core.Store.ClearAlert(ctx, active.Cause, recovery)
	return err
}

// workersServed tells an outage that is over from one that nothing waits on any more.
func workersServed(runs []*decide.Run, since time.Time) bool {
	return slices.ContainsFunc(runs, func(run *decide.Run) bool {
		last := run.State.LastDispatch()
		if last == nil || last.TaskQueue == "" || last.Cancel != "" {
			return false
		}
		return last.Stage == feedback.Working || last.Stage == feedback.Publishing || last.SettledAt.After(since)
	})
}
