package operator

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// The causes of active alerts that concern all runs, and so alert once instead of once per run.
const (
	sharedPrefix = "shared: "
	policyCause  = "policy"
)

// escalateShared alerts for a used-up budget and for rules that fail.
func (o *Operator) escalateShared(ctx context.Context, runs []*decide.Run) error {
	problems := map[string]string{}
	for _, run := range runs {
		if run.Refusal != nil && run.Refusal.Limit == decide.Budget {
			problems[sharedPrefix+"budget"] = "automatic dispatch has stopped: " + run.Refusal.Reason
		}
		for _, failure := range run.Verdict.Failures() {
			problems[sharedPrefix+"rule "+failure.Rule] = fmt.Sprintf("the rule %s fails on %s, where nothing starts by itself until it is mended: %s", failure.Rule, run.Facts.Run.ID, failure.Error)
		}
	}
	actives, err := o.core.Store.ActiveAlerts(ctx, sharedPrefix)
	for _, active := range actives {
		if problems[active.Cause] == "" {
			_, endErr := o.core.Store.ClearAlert(ctx, active.Cause, nil)
			err = errors.Join(err, endErr)
		}
		delete(problems, active.Cause)
	}
	for cause, message := range problems {
		err = errors.Join(err, o.begin(ctx, cause, message, ""))
	}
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

func (o *Operator) begin(ctx context.Context, cause, message, next string) error {
	alert := feedback.Alert{Time: o.core.Now(), Intent: string(intents.EscalateBlocked), Message: message, Next: next}
	_, err := o.core.Store.RaiseAlert(ctx, cause, alert)
	return err
}
