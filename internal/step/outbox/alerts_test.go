package outbox

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// alertRig is a lane over a real store, with a clock and a disk that the test controls.
type alertRig struct {
	*store.Store
	lane     *Alerts
	now      time.Time
	diskFull bool
	tried    []string
}

func newAlertRig(t *testing.T, deliver func(rig *alertRig, message string) error, messages ...string) *alertRig {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	rig := &alertRig{Store: db, now: time.Unix(1e9, 0)}
	for _, message := range messages {
		if _, err := db.RaiseAlert(t.Context(), message, feedback.Alert{Time: rig.now, Message: message}); err != nil {
			t.Fatal(err)
		}
	}
	sink := func(_ context.Context, alerts []feedback.Alert) error {
		rig.tried = append(rig.tried, alerts[0].Message)
		return deliver(rig, alerts[0].Message)
	}
	rig.lane = &Alerts{Store: rig, Lane: store.Command, Sink: func() Sink { return sink }, Now: func() time.Time { return rig.now }, Log: slog.New(slog.DiscardHandler)}
	return rig
}

func (r *alertRig) Drop(ctx context.Context, ids ...int64) error {
	if r.diskFull {
		return errors.New("disk full")
	}
	return r.Store.Drop(ctx, ids...)
}

// flush lets time pass, flushes, and checks what was tried and how many alerts are left.
func (r *alertRig) flush(t *testing.T, after time.Duration, left int, tried ...string) {
	t.Helper()
	r.now, r.tried = r.now.Add(after), nil
	if _, err := r.lane.Flush(t.Context()); (err != nil) != r.diskFull {
		t.Fatalf("got the error %v", err)
	}
	if waiting, err := r.Waiting(t.Context(), store.Command); err != nil || len(waiting) != left || !slices.Equal(r.tried, tried) {
		t.Fatalf("tried %q and left %d (%v), want %q and %d", r.tried, len(waiting), err, tried, left)
	}
}

func TestOneBadAlertHoldsUpNoOtherAndIsGivenUpInTheEnd(t *testing.T) {
	rig := newAlertRig(t, func(_ *alertRig, message string) error {
		return map[string]error{"bad": errors.New("no"), "refused": &alert.Failure{Permanent: true}}[message]
	}, "bad", "refused", "good")
	rig.flush(t, 0, 1, "bad", "refused", "good")
	rig.flush(t, time.Second, 1, "bad")
	rig.flush(t, 0, 1)
	rig.flush(t, alertsKeepFor, 0, "bad")
}

func TestASinkThatHangsCostsOneTimeout(t *testing.T) {
	rig := newAlertRig(t, func(rig *alertRig, _ string) error {
		rig.now = rig.now.Add(30 * time.Second)
		return &alert.Failure{RetryAfter: time.Hour}
	}, "first", "second")
	rig.flush(t, 0, 2, "first")
	rig.flush(t, time.Minute, 2)
	rig.flush(t, time.Hour, 2, "first")
}

func TestAFullDiskRepeatsNoAlert(t *testing.T) {
	rig := newAlertRig(t, func(*alertRig, string) error { return nil }, "first", "second")
	rig.diskFull = true
	rig.flush(t, 0, 2, "first")
	rig.flush(t, time.Minute, 2)
	rig.diskFull = false
	rig.flush(t, time.Minute, 0, "second")
}

func TestTheWaitGrowsWithTheTriesAndNotWithTheAlerts(t *testing.T) {
	rig := newAlertRig(t, func(*alertRig, string) error { return errors.New("down") }, "a", "b", "c")
	rig.flush(t, 0, 3, "a", "b", "c")
	rig.flush(t, time.Second, 3, "a", "b", "c")
	rig.flush(t, time.Second, 3)
	rig.flush(t, time.Second, 3, "a", "b", "c")
}
