package store

import (
	"context"
	"database/sql"
	"time"
)

// Forget deletes the sync events from before one time, and the runs that closed before another,
// with all that they hold. A run stays while anything about it is unfinished, or if it was untracked.
func (s *Store) Forget(ctx context.Context, eventsBefore, closedBefore time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`DELETE FROM sync_events WHERE at < ?`, millis(eventsBefore)); err != nil {
			return err
		}
		_, err := tx.Exec(`
			DELETE FROM runs WHERE read_at < ? AND NOT pr ->> 'open' AND NOT has_files AND tracking != 'untracked'
				AND key NOT IN (SELECT run FROM dispatches WHERE stage != 'settled')
				AND key NOT IN (SELECT run FROM outbox WHERE run IS NOT NULL AND NOT done)`, millis(closedBefore))
		return err
	})
}
