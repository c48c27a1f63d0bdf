package operator

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
)

// tick is one turn of the loop. A step that fails does not keep the next from
// working with what is stored.
func (o *Operator) tick(ctx context.Context) error {
	o.beginTick()
	return errors.Join(o.core.Declare(ctx), o.settle(ctx), o.sync(ctx), o.act(ctx, dispatching), o.prune(ctx))
}

// beginTick allows another try at what failed. Within a tick nothing is tried twice, or a lasting fault would spin.
func (o *Operator) beginTick() {
	clear(o.tried)
	for _, work := range o.allTasks() {
		work.forgive()
	}
}

// settle follows every unsettled dispatch to its end, each beside the loop.
func (o *Operator) settle(ctx context.Context) error {
	if o.core.DryRun {
		return nil
	}
	keys, err := o.core.Store.Unsettled(ctx)
	for _, key := range keys {
		o.following.start(key, func() error {
			return o.logged(ctx, "could not settle a dispatch, and will try again", o.core.Dispatcher.Follow(ctx, key))
		})
	}
	return err
}

func (o *Operator) sync(ctx context.Context) error {
	outcome, err := o.core.Ingest.Sync(ctx, false)
	if outcome.Deferred != "" {
		o.core.Log.Debug("part of the sync is put off", "why", outcome.Deferred)
	}
	if errors.Is(err, ingest.ErrSwitchedOff) {
		return nil
	}
	return err
}

// reach says how far act goes. Dispatches start only in a tick's wake, so that the schedule governs them.
type reach bool

const (
	alerting    reach = false
	dispatching reach = true
)

// act screens, classifies, applies the rules and the gate, and then alerts or dispatches.
func (o *Operator) act(ctx context.Context, reach reach) error {
	// Read before the states are: a task that ends in between must not look as if it had never run.
	labelling, starting := o.labelling.running(), o.starting.running()
	states, err := o.core.Screened(ctx)
	if err != nil {
		return err
	}
	if reach == dispatching {
		o.classify(ctx, states, labelling)
	}
	runs, err := o.core.Decide(ctx, states, core.Round{Announce: true, Starting: starting, Tried: o.tried})
	if err != nil {
		return err
	}
	for _, run := range runs {
		if key := run.State.Run.Key; reach == dispatching && run.Admitted() && !o.tried[key] && !starting[key] {
			o.tried[key] = true
			o.starting.start(key, func() error { return o.dispatch(ctx, run.State.Run) })
		}
	}
	return errors.Join(o.escalateShared(ctx, runs), o.escalateOutages(ctx, runs))
}

func (o *Operator) classify(ctx context.Context, states []*feedback.State, labelling map[int64]bool) {
	p := o.core.Policy()
	for _, state := range states {
		if key := state.Run.Key; !labelling[key] && classify.Wanted(p, state) {
			o.labelling.start(key, func() error {
				return o.logged(ctx, "could not store the model's labels", o.label(ctx, key))
			})
		}
	}
}

func (o *Operator) dispatch(ctx context.Context, run feedback.Run) error {
	_, err := o.core.Dispatcher.Start(ctx, run.Key, nil)
	if errors.Is(err, dispatch.ErrNothingToSend) || errors.As(err, new(*decide.Refusal)) {
		return nil // The next decision says why.
	}
	return o.logged(ctx, "could not start a dispatch on "+run.ID()+", and will try again", err)
}

func (o *Operator) prune(ctx context.Context) error {
	if o.core.DryRun {
		return nil
	}
	runs, err := o.core.Store.Runs(ctx)
	if now := o.core.Now(); now.Sub(o.forgotAt).Abs() >= time.Hour {
		o.forgotAt, err = now, errors.Join(err, o.core.Forget(ctx))
	}
	for _, run := range runs {
		if dispatch.Prunable(run, o.core.Now()) {
			o.pruning.start(run.Key, func() error {
				return o.logged(ctx, "could not remove the files of "+run.ID(), o.core.Dispatcher.Prune(ctx, run.Key))
			})
		}
	}
	return err
}

// logged logs the failure of a task beside the loop, unless the cause is our own shutdown or has an alert of its own.
func (o *Operator) logged(ctx context.Context, what string, err error) error {
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*feedback.Outage)) {
		o.core.Log.Warn(what, "error", err)
	}
	return err
}
