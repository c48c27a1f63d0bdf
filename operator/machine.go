package operator

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/outbox"
)

// machine watches the home and its disk. Its alerts cannot be stored, so it takes them to the sinks itself.
type machine struct {
	*Operator
	// full is set from a write that found no room until there is some again. roomDue is the tick after which to look.
	full    bool
	roomDue int
	// unsent holds what each sink has yet to take, and triedAt the tick at which they were last tried.
	unsent  map[*outbox.Alerts][]feedback.Alert
	triedAt int
}

// whileHomeLasts runs the loop, and ends it with an error if the home is deleted or replaced.
func (o *Operator) whileHomeLasts(ctx context.Context, loop func(context.Context) error) error {
	m := &machine{Operator: o, unsent: map[*outbox.Alerts][]feedback.Alert{}}
	working, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error)
	go func() {
		err := loop(working)
		stop()
		ended <- err
	}()
	// This look shares its waking with the one at the policy.
	for clock.Sleep(working, o.core.Policies.Due(time.Now())) == nil && o.core.Store.Lost() == nil {
		m.checkDisk(ctx)
	}
	stop()
	err := <-ended
	if lost := o.core.Store.Lost(); lost != nil {
		m.raise(ctx, o.blocked("the operator has stopped: "+lost.Error(), o.core.WithPolicy("reviewloop operator")))
		return lost
	}
	if ctx.Err() == nil {
		m.checkDisk(ctx)
	}
	return err
}

// checkDisk alerts once when the disk is full, and once when a whole tick has failed no write and there is room.
func (m *machine) checkDisk(ctx context.Context) {
	ticks := m.Stats().Ticks
	switch failure := m.core.Store.TakeFull(); {
	case failure != nil:
		m.roomDue = ticks + 2 // The present tick, and a whole one.
		if !m.full {
			m.full = true
			m.raise(ctx, m.blocked("no feedback is taken in or worked on until there is room: "+failure.Error(), ""))
		}
	case m.full && ticks >= m.roomDue && m.core.Store.CheckRoom(ctx) == nil:
		m.full = false
		m.raise(ctx, feedback.Alert{Time: m.core.Now(), Intent: string(intents.Noop), Message: "the disk has room again, and work goes on"})
	}
	if ticks != m.triedAt {
		m.deliver(ctx)
	}
}

func (m *machine) raise(ctx context.Context, news feedback.Alert) {
	for _, lane := range m.lanes {
		if to, ok := lane.Lane.(*outbox.Alerts); ok {
			m.unsent[to] = append(m.unsent[to], news)
		}
	}
	m.deliver(ctx)
}

func (m *machine) deliver(ctx context.Context) {
	m.triedAt = m.Stats().Ticks
	for to, alerts := range m.unsent {
		for len(alerts) > 0 && m.send(ctx, to, alerts[0]) {
			alerts = alerts[1:]
		}
		m.unsent[to] = alerts
	}
}

// send reports whether the alert is dealt with.
func (m *machine) send(ctx context.Context, to *outbox.Alerts, news feedback.Alert) bool {
	sink := to.Sink()
	if sink == nil {
		return true
	}
	err := sink(ctx, []feedback.Alert{news})
	if err == nil {
		return true
	}
	m.core.Log.Warn("could not deliver an alert", "to", to.Lane, "error", err)
	var failure *alert.Failure
	return errors.As(err, &failure) && failure.Permanent
}
