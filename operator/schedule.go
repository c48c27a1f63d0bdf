package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// followPolicy raises due on the policy's schedule, and reloads the policy when its file changes.
// The reload has a goroutine of its own, so that assist takes hold even in the middle of a long sync.
func (o *Operator) followPolicy(ctx context.Context, due signal) {
	scheduler := cron.New()
	current := o.core.Policy()
	entry := scheduler.Schedule(current.Schedule(), cron.FuncJob(due.raise))
	scheduler.Start()
	defer scheduler.Stop()

	apiURL, problem := current.GitHub.APIURL, "not looked at yet"
	for {
		if clock.Sleep(ctx, o.core.Policies.Due(time.Now())) != nil {
			return
		}
		changed, err := o.core.Policies.Poll()
		if messageOf(err) != problem && o.logged(ctx, "could not note the state of the policy", o.notePolicy(ctx, err)) == nil {
			problem = messageOf(err)
			o.settled.raise()
		}
		if !changed {
			continue
		}
		next := o.core.Policy()
		o.core.Log.Info("policy reloaded", "mode", next.GitPR.ReviewFeedback.Mode)
		o.logWarnings()
		if next.GitHub.APIURL != apiURL {
			o.core.Log.Warn("github.api_url takes effect when the operator is restarted")
		}
		if next.Operator.Schedule != current.Operator.Schedule {
			scheduler.Remove(entry)
			entry = scheduler.Schedule(next.Schedule(), cron.FuncJob(due.raise))
		}
		current = next
		o.settled.raise()
	}
}

const policyCause = "policy"

// notePolicy alerts once for a bad edit, and again when it is mended.
func (o *Operator) notePolicy(ctx context.Context, problem error) error {
	if problem != nil {
		o.core.Log.Error("the policy was not reloaded", "error", problem)
		message := fmt.Sprintf("the edited policy was refused, and the last good one stays in force, in %s mode: %v", o.core.Policy().GitPR.ReviewFeedback.Mode, problem)
		_, err := o.core.Store.RaiseAlert(ctx, policyCause, o.blocked(message, "reviewloop policy check"))
		return err
	}
	_, err := o.core.Store.ClearAlert(ctx, policyCause, &feedback.Alert{Time: o.core.Now(), Intent: string(intents.Noop), Message: "the policy is valid again, and in force"})
	return err
}

func (o *Operator) logWarnings() {
	for _, warning := range o.core.Policy().Warnings() {
		o.core.Log.Warn(warning)
	}
}
