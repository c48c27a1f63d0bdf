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
	episodes, err := o.core.Store.Episodes(ctx, outagePrefix)
	for _, episode := range episodes {
		if outages[episode.Cause] == "" {
			err = errors.Join(err, o.endOutage(ctx, episode, allClear && workersServed(runs, episode.Since)))
		}
		delete(outages, episode.Cause)
	}
	for cause, message := range outages {
		err = errors.Join(err, o.begin(ctx, cause, message, ""))
	}
	return err
}

func (o *Operator) endOutage(ctx context.Context, episode store.Episode, recovered bool) error {
	now := o.core.Now()
	var recovery *feedback.Alert
	switch unfit := strings.HasPrefix(episode.Cause, outagePrefix+feedback.UnfitWorker); {
	case unfit && now.Sub(episode.Since) < unfitWorkerFor:
		return nil
	case !unfit && recovered:
		recovery = &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: "dispatches reach their workers again"}
	}
	_, err := o.core.Store.EndEpisode(ctx, episode.Cause, recovery)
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
