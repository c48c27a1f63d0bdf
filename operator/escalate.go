package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// escalateShared alerts for a used-up budget and for conditions that fail. They concern all runs, so they alert once and not once per run.
func (o *Operator) escalateShared(ctx context.Context, runs []*decide.Run) error {
	problems := map[string]feedback.Alert{}
	for _, run := range runs {
		if run.Refusal != nil && run.Refusal.Limit == decide.Budget {
			problems["budget"] = o.blocked("automatic dispatch has stopped: "+run.Refusal.Reason, "")
		}
		for _, failure := range run.Verdict.Failures() {
			message := fmt.Sprintf("the rule %s fails on %s, where nothing starts by itself until it is mended: %s", failure.Rule, run.Facts.Run.ID, failure.Error)
			problems["rule "+failure.Rule] = o.blocked(message, "")
		}
		for _, failure := range run.Choice.Failures() {
			message := fmt.Sprintf("the condition of the agent %s fails on %s, and is passed over until it is mended: %s", failure.Rule, run.Facts.Run.ID, failure.Error)
			problems["agent "+failure.Rule] = o.blocked(message, "")
		}
	}
	_, err := o.core.Store.ReconcileAlerts(ctx, "shared: ", problems, func(string, time.Time) (bool, *feedback.Alert) { return true, nil })
	return err
}

// label logs each failure of the model, which on_error has dealt with, and passes other errors on.
func (o *Operator) label(ctx context.Context, key int64) error {
	asked, err := o.model.Label(ctx, key)
	failed := errors.As(err, &classify.ModelError{})
	if asked {
		o.counts.addModelCall(failed)
	}
	if failed {
		o.core.Log.Warn("the model gave no labels", "on_error", o.core.Policy().Operator.LLM.OnError, "error", err)
		return o.core.Store.NoteAlert(ctx, classify.FailureCause, o.core.Now(), "the model gave no labels: "+err.Error())
	}
	if asked && err == nil {
		_, err = o.core.Store.ClearAlert(ctx, classify.FailureCause, nil)
	}
	return err
}

func (o *Operator) blocked(message, next string) feedback.Alert {
	return feedback.Alert{Time: o.core.Now(), Intent: string(intents.EscalateBlocked), Message: message, Next: next}
}
