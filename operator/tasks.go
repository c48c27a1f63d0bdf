package operator

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// signal is a flag that a select can wait for. Raising it twice is the same as once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) pending() bool { return len(s) > 0 }

// wait lowers the flag once it is raised. It returns false if ctx ends first.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}

// tasks runs slow work beside the loop, at most one task per key.
type tasks struct {
	// places bounds how many tasks work at once. It is nil for no bound.
	places chan struct{}
	ended  signal

	group  sync.WaitGroup
	mu     sync.Mutex
	active map[int64]bool
	// failures holds the error of each key's last task.
	failures map[int64]error
}

func newTasks(atOnce int, ended signal) *tasks {
	t := &tasks{ended: ended, active: map[int64]bool{}, failures: map[int64]error{}}
	if atOnce > 0 {
		t.places = make(chan struct{}, atOnce)
	}
	return t
}

// start runs work, unless the key's last task is still running, or failed and is not yet forgiven.
func (t *tasks) start(key int64, work func() error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.active[key] || t.failures[key] != nil {
		return
	}
	t.active[key] = true
	t.group.Go(func() {
		if t.places != nil {
			t.places <- struct{}{}
			defer func() { <-t.places }()
		}
		err := work()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.active, key)
		if err != nil {
			t.failures[key] = err
		}
		t.ended.raise()
	})
}

func (t *tasks) running() map[int64]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.active)
}

func (t *tasks) busy() bool { return len(t.running()) > 0 }

// forgive forgets the failures so far.
func (t *tasks) forgive() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.failures)
}

// wait returns when no task is running, with the failures that are not forgiven.
func (t *tasks) wait() (err error) {
	t.group.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, failure := range t.failures {
		err = errors.Join(err, failure)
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
