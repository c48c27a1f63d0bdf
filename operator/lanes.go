package operator

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/outbox"
	"github.com/reviewloop/reviewloop/internal/store"
)

// lane is one lane of the outbox, served by a goroutine of its own so that a slow sink delays nothing else.
type lane struct {
	outbox.Lane
	due signal
	// flushing is for Once, which flushes beside that goroutine.
	flushing sync.Mutex
}

func newLane(l outbox.Lane) *lane { return &lane{Lane: l, due: newSignal()} }

func (l *lane) Flush(ctx context.Context) (again time.Time, err error) {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	return l.Lane.Flush(ctx)
}

func (l *lane) alerts() bool {
	_, ok := l.Lane.(*outbox.Alerts)
	return ok
}

func (o *Operator) newLanes() []*lane {
	c := o.core
	alerts := func(name store.Lane, sink func() outbox.Sink) *outbox.Alerts {
		return &outbox.Alerts{Store: c.Store, Lane: name, Sink: sink, Complete: c.WithPolicy, Now: c.Now, Log: c.Log}
	}
	lanes := []*lane{newLane(alerts(store.Stdout, o.stdoutSink))}
	if c.DryRun {
		return lanes
	}
	slack := alerts(store.Slack, o.slackSink)
	slack.Digest, slack.Gap = true, time.Second // A webhook takes one message a second.
	return append(lanes, newLane(slack), newLane(alerts(store.Command, o.commandSink)), newLane(c.Writes))
}

func (o *Operator) stdoutSink() outbox.Sink {
	if !o.core.Policy().Alerts.Stdout && !o.events.JSON && !o.core.DryRun {
		return nil
	}
	return func(_ context.Context, alerts []feedback.Alert) error { return o.events.Alert(alerts[0], alert.Print) }
}

func (o *Operator) slackSink() outbox.Sink {
	webhook := o.core.Env.Get(o.core.Policy().Alerts.Slack.WebhookURLEnv)
	if webhook == "" {
		return nil
	}
	return alert.Slack{URL: webhook}.Send
}

func (o *Operator) commandSink() outbox.Sink {
	command := alert.Command{Argv: o.core.Policy().Alerts.Command, Env: o.core.Env}
	if len(command.Argv) == 0 {
		return nil
	}
	return func(ctx context.Context, alerts []feedback.Alert) error {
		command.Secrets = o.core.Secrets()
		return command.Send(ctx, alerts[0])
	}
}

// serve flushes the lane whenever it is due, and when a retry is.
func (l *lane) serve(ctx context.Context, log *slog.Logger) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.due:
		case <-retry:
		}
		again, err := l.Flush(ctx)
		if err != nil && ctx.Err() == nil {
			log.Error("could not work through the outbox", "error", err)
		}
		if retry = nil; !again.IsZero() {
			retry = time.After(max(time.Until(again), 100*time.Millisecond))
		}
	}
}

// flush tries every lane once, side by side.
func (o *Operator) flush(ctx context.Context) error {
	var group sync.WaitGroup
	errs := make([]error, len(o.lanes))
	for i, lane := range o.lanes {
		group.Go(func() { _, errs[i] = lane.Flush(ctx) })
	}
	group.Wait()
	// A write that GitHub refuses raises an alert. The lanes that have just failed are resting, and are not tried twice.
	for _, lane := range o.lanes {
		if lane.alerts() {
			_, err := lane.Flush(ctx)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
