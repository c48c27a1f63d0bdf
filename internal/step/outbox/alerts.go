package outbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Sink delivers alerts as one message.
type Sink func(ctx context.Context, alerts []feedback.Alert) error

// Alerts is the lane of one sink. Only the operator flushes it, from one goroutine.
type Alerts struct {
	Store Store
	Lane  store.Lane
	// Sink returns the sink as the policy has it now, or nil if it is switched off.
	Sink func() Sink
	// Complete, if set, finishes the command that an alert suggests.
	Complete func(command string) string
	// Digest sends everything that waits as one message.
	Digest bool
	// Gap is the least time between two messages.
	Gap time.Duration
	Now func() time.Time
	Log *slog.Logger

	backoff  backoff
	lastSent time.Time
	// done holds the entries that are dealt with but still stored. A full disk must not repeat them on every tick.
	done []int64
}

// failingPatience is how long one flush goes on past failures. It goes on at all so that one
// bad alert holds up no other, and stops so that a sink that hangs costs one timeout, not one per alert.
const failingPatience = 5 * time.Second

// alertsKeepFor bounds the outbox of a sink that stays broken. What an alert was about stays in `status`.
const alertsKeepFor = 7 * 24 * time.Hour

// Flush implements Lane.
func (a *Alerts) Flush(ctx context.Context) (again time.Time, err error) {
	if err := a.drop(ctx, nil); err != nil {
		return time.Time{}, err
	}
	began := a.Now()
	if began.Before(a.backoff.until) {
		return a.backoff.until, nil
	}
	entries, err := a.Store.Waiting(ctx, a.Lane)
	if err != nil || len(entries) == 0 {
		return time.Time{}, err
	}
	sink := a.Sink()
	if sink == nil {
		return time.Time{}, a.Store.Drop(ctx, idsOf(entries)...)
	}
	for _, entry := range entries {
		if a.Now().Before(entry.RetryAt) {
			return entry.RetryAt, nil
		}
	}
	for len(entries) > 0 && err == nil {
		size := 1
		if a.Digest {
			size = len(entries)
		}
		if err = a.pace(ctx); err == nil {
			var retry time.Time
			retry, err = a.send(ctx, sink, entries[:size])
			again, entries = earliest(again, retry), entries[size:]
			if !retry.IsZero() && a.Now().Sub(began) > failingPatience {
				break
			}
		}
	}
	return again, err
}

func (a *Alerts) pace(ctx context.Context) error {
	return clock.Sleep(ctx, min(a.lastSent.Add(a.Gap).Sub(a.Now()), a.Gap))
}

func (a *Alerts) send(ctx context.Context, sink Sink, entries []store.Entry) (again time.Time, err error) {
	alerts := make([]feedback.Alert, len(entries))
	for i, entry := range entries {
		if alerts[i] = entry.Alert; a.Complete != nil {
			alerts[i].Next = a.Complete(entry.Alert.Next)
		}
	}
	sendCtx, cancel := outlast(ctx)
	defer cancel()
	sendErr := sink(sendCtx, alerts)
	a.lastSent = a.Now()
	if sendErr == nil {
		a.backoff = backoff{}
		return time.Time{}, a.drop(ctx, entries)
	}

	failure := &alert.Failure{}
	errors.As(sendErr, &failure)
	if failure.Permanent || a.lastSent.Sub(entries[len(entries)-1].CreatedAt) > alertsKeepFor {
		a.Log.Error("gave up on an alert", "to", a.Lane, "error", sendErr)
		return time.Time{}, a.drop(ctx, entries)
	}
	a.Log.Warn("could not deliver an alert, and will try again", "to", a.Lane, "error", sendErr)
	if !a.lastSent.Before(a.backoff.until) { // Many alerts that fail together are one failure of the sink.
		a.backoff.failed(a.lastSent)
	}
	var asked time.Time
	if failure.RetryAfter > 0 {
		asked = a.lastSent.Add(failure.RetryAfter)
	}
	return latest(a.backoff.until, asked), a.Store.Postpone(ctx, asked, sendErr.Error(), idsOf(entries)...)
}

// drop removes the entries, and those that it failed to remove before.
func (a *Alerts) drop(ctx context.Context, entries []store.Entry) (err error) {
	if a.done = append(a.done, idsOf(entries)...); len(a.done) > 0 {
		if err = a.Store.Drop(ctx, a.done...); err == nil {
			a.done = nil
		}
	}
	return err
}

// outlast returns a context that ends a moment after ctx does. A delivery that
// finishes during a shutdown is not repeated after it.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 2 * time.Second
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() { stop(); cancel() }
}

func idsOf(entries []store.Entry) []int64 {
	ids := make([]int64, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return ids
}
