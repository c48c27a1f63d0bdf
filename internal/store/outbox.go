package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Lane is where an outbox entry goes. A slow lane holds up no other.
type Lane string

// The lanes of the outbox.
const (
	Stdout  Lane = "stdout"
	Slack   Lane = "slack"
	Command Lane = "command"
	GitHub  Lane = "github"
)

// Entry is an alert or a write that has yet to be delivered.
type Entry struct {
	ID int64
	// Alert is set in the alert lanes. Run and Write are set in the GitHub lane.
	Alert feedback.Alert
	Run   int64
	Write feedback.Write

	CreatedAt time.Time
	Attempts  int
	RetryAt   time.Time
	// Error is why the last attempt failed.
	Error string
}

// enqueueAlert adds the alert to every lane: which sinks are set up is known
// only to the operator that delivers it, not to a command that raises it.
func enqueueAlert(tx *sql.Tx, alert feedback.Alert) error {
	_, err := tx.Exec(`INSERT INTO outbox (lane, payload, created_at) VALUES (?1, ?4, ?5), (?2, ?4, ?5), (?3, ?4, ?5)`,
		Stdout, Slack, Command, asJSON{&alert}, millis(alert.Time))
	return err
}

// Waiting returns the undelivered entries of a lane, oldest first.
func (s *Store) Waiting(ctx context.Context, lane Lane) (entries []Entry, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var entry Entry
			payload := asJSON{&entry.Alert}
			if lane == GitHub {
				payload = asJSON{&entry.Write}
			}
			err := rows.Scan(&entry.ID, &entry.Run, payload, asMillis{&entry.CreatedAt}, &entry.Attempts, asMillis{&entry.RetryAt}, &entry.Error)
			entries = append(entries, entry)
			return err
		}, `SELECT id, coalesce(run, 0), payload, created_at, attempts, retry_at, error FROM outbox WHERE lane = ? AND done = 0 ORDER BY id`, lane)
	})
	return entries, err
}

// Attempting records that delivery is about to be tried, so that after a crash
// the next attempt knows that this one may have landed.
func (s *Store) Attempting(ctx context.Context, ids ...int64) error {
	return s.exec(ctx, `UPDATE outbox SET attempts = attempts + 1 WHERE id`+amongKeys, asJSON{&ids})
}

// Postpone records a failed delivery, and when to try again.
func (s *Store) Postpone(ctx context.Context, retryAt time.Time, why string, ids ...int64) error {
	return s.exec(ctx, `UPDATE outbox SET retry_at = ?, error = ? WHERE id`+amongKeys, millis(retryAt), why, asJSON{&ids})
}

// Drop removes alerts that were delivered or never can be.
func (s *Store) Drop(ctx context.Context, ids ...int64) error {
	return s.exec(ctx, `DELETE FROM outbox WHERE id`+amongKeys, asJSON{&ids})
}

// FinishWrite records what GitHub numbered a write, or why it was given up.
func (s *Store) FinishWrite(ctx context.Context, entry Entry, sourceID, givenUp string) error {
	return s.write(context.WithoutCancel(ctx), func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE outbox SET done = 1, source_id = ?, error = ? WHERE id = ?`, sourceID, givenUp, entry.ID); err != nil {
			return err
		}
		_, err := tx.Exec(`UPDATE runs SET version = version + 1 WHERE key = ?`, entry.Run)
		return err
	})
}
