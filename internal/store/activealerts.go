package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// ActiveAlert is a condition of the whole operator that was alerted and still holds.
type ActiveAlert struct {
	Cause   string
	Since   time.Time
	Message string
}

// ActiveAlerts returns those whose cause starts with prefix, oldest first.
func (s *Store) ActiveAlerts(ctx context.Context, prefix string) (actives []ActiveAlert, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var active ActiveAlert
			err := rows.Scan(&active.Cause, asMillis{&active.Since}, &active.Message)
			actives = append(actives, active)
			return err
		}, `SELECT cause, since, message FROM episodes WHERE substr(cause, 1, length(?1)) = ?1 ORDER BY since, cause`, prefix)
	})
	return actives, err
}

// RaiseAlert raises the alert, unless an active alert with this cause is going on.
func (s *Store) RaiseAlert(ctx context.Context, cause string, alert feedback.Alert) (began bool, err error) {
	return s.alertIf(ctx, &alert, insertActiveAlert, cause, millis(alert.Time), alert.Message)
}

const insertActiveAlert = `INSERT OR IGNORE INTO episodes (cause, since, message) VALUES (?, ?, ?)`

// NoteAlert begins an active alert that `status` shows but that is not worth an alert.
func (s *Store) NoteAlert(ctx context.Context, cause string, since time.Time, message string) error {
	_, err := s.alertIf(ctx, nil, insertActiveAlert, cause, millis(since), message)
	return err
}

// ClearAlert ends the active alert with this cause. If there was one, it raises the alert, which may be nil.
func (s *Store) ClearAlert(ctx context.Context, cause string, alert *feedback.Alert) (ended bool, err error) {
	return s.alertIf(ctx, alert, `DELETE FROM episodes WHERE cause = ?`, cause)
}

func (s *Store) alertIf(ctx context.Context, alert *feedback.Alert, query string, args ...any) (changed bool, err error) {
	err = s.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.Exec(query, args...)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		if changed = count > 0; err != nil || !changed || alert == nil {
			return err
		}
		return enqueueAlert(tx, *alert)
	})
	return changed, err
}

// RecordSync stores a sync event that belongs to no single run.
func (s *Store) RecordSync(ctx context.Context, event feedback.SyncEvent) error {
	return s.write(ctx, func(tx *sql.Tx) error { return insertSyncEvent(tx, nil, event) })
}

func insertSyncEvent(tx *sql.Tx, run *int64, event feedback.SyncEvent) error {
	_, err := tx.Exec(`INSERT INTO sync_events (run, at, failed, summary) VALUES (?, ?, ?, ?)`, run, millis(event.At), event.Failed, event.Summary)
	return err
}
