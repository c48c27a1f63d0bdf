// Package outbox delivers the alerts and the writes to GitHub that were stored
// with the changes that caused them. An entry leaves only after its delivery.
package outbox

import (
	"context"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Store is what delivering needs of the database.
type Store interface {
	Waiting(ctx context.Context, lane store.Lane) ([]store.Entry, error)
	Attempting(ctx context.Context, ids ...int64) error
	Postpone(ctx context.Context, retryAt time.Time, why string, ids ...int64) error
	Drop(ctx context.Context, ids ...int64) error
	FinishWrite(ctx context.Context, entry store.Entry, sourceID, givenUp string) error
	State(ctx context.Context, key int64) (*feedback.State, error)
	RaiseAlert(ctx context.Context, cause string, alert feedback.Alert) (bool, error)
	ClearAlert(ctx context.Context, cause string, alert *feedback.Alert) (bool, error)
}

// Lane delivers one kind of entry.
type Lane interface {
	// Flush tries what is due, and returns when to try what is left: zero if nothing is.
	// A failed delivery is no error, since its entry stays.
	Flush(ctx context.Context) (again time.Time, err error)
}

// backoff spaces the retries of one process. It is not stored, so that a new
// process tries at once; a wait that the other side asked for is.
type backoff struct {
	failures int
	until    time.Time
}

func (b *backoff) failed(now time.Time) {
	const longest = 5 * time.Minute
	b.until = now.Add(min(time.Second<<min(b.failures, 10), longest))
	b.failures++
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
