package dispatch_test

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// point is a place where the process can die: before or after a call takes effect.
type point struct {
	call  string
	after bool
}

func (p point) String() string {
	if p.after {
		return "after " + p.call
	}
	return "before " + p.call
}

var errDead = errors.New("the process has died")

// call makes a write to the store, a call to the runner or a refresh. Once the process is dead, each fails.
func (w *world) call(name string, effect func() error) error {
	if w.diesAt(point{name, false}) {
		return errDead
	}
	err := effect()
	if w.diesAt(point{name, true}) {
		return errDead
	}
	return err
}

func (w *world) diesAt(p point) bool {
	w.dead = w.dead || w.dies != nil && w.dies(p)
	return w.dead
}

// mortalStore is how a process that can die reaches the real store.
type mortalStore struct{ *world }

func (s mortalStore) State(ctx context.Context, key int64) (*feedback.State, error) {
	if s.dead {
		return nil, errDead
	}
	return s.store.State(ctx, key)
}

func (s mortalStore) Usage(ctx context.Context, since time.Time) (feedback.Usage, error) {
	if s.dead {
		return feedback.Usage{}, errDead
	}
	return s.store.Usage(ctx, since)
}

func (s mortalStore) Update(ctx context.Context, key int64, change func(*feedback.State) error) error {
	return s.call("Update", func() error { return s.store.Update(ctx, key, change) })
}

func (s mortalStore) UpdateWithUsage(ctx context.Context, key int64, since time.Time, change func(*feedback.State, feedback.Usage) error) error {
	return s.call("UpdateWithUsage", func() error { return s.store.UpdateWithUsage(ctx, key, since, change) })
}

func (s mortalStore) SetAgentPause(ctx context.Context, agent string, pause feedback.Pause) error {
	return s.call("SetAgentPause", func() error { return s.store.SetAgentPause(ctx, agent, pause) })
}

func (s mortalStore) RaiseAlert(ctx context.Context, cause string, alert feedback.Alert) (began bool, err error) {
	err = s.call("RaiseAlert", func() error {
		began, err = s.store.RaiseAlert(ctx, cause, alert)
		return err
	})
	return began, err
}

func (s mortalStore) ClearAlert(ctx context.Context, cause string, alert *feedback.Alert) (ended bool, err error) {
	err = s.call("ClearAlert", func() error {
		ended, err = s.store.ClearAlert(ctx, cause, alert)
		return err
	})
	return ended, err
}
