package store

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// ActiveAlert is a condition of the whole operator that was alerted and still holds.
type ActiveAlert struct {
	// Cause identifies the condition, and is a storage format.
	Cause   string
	Since   time.Time
	Message string
}

// NoticePrefix begins the causes of alerts that are said once and need no mending.
const NoticePrefix = "notice: "

// ReconcileAlerts makes the active alerts under a prefix follow the conditions that hold now, by cause. It raises
// those that are new, and returns them. Of each other it asks whether it is over, and with which alert, if any.
func (s *Store) ReconcileAlerts(ctx context.Context, prefix string, current map[string]feedback.Alert,
	over func(cause string, since time.Time) (bool, *feedback.Alert),
) (raised []feedback.Alert, err error) {
	alerts, err := s.ActiveAlerts(ctx, prefix)
	for _, cause := range slices.Sorted(maps.Keys(current)) {
		if slices.ContainsFunc(alerts, func(active ActiveAlert) bool { return active.Cause == prefix+cause }) {
			continue
		}
		began, raiseErr := s.RaiseAlert(ctx, prefix+cause, current[cause])
		if err = errors.Join(err, raiseErr); began && raiseErr == nil {
			raised = append(raised, current[cause])
		}
	}
	for _, active := range alerts {
		cause := strings.TrimPrefix(active.Cause, prefix)
		if _, holds := current[cause]; holds {
			continue
		}
		if ended, recovery := over(cause, active.Since); ended {
			_, clearErr := s.ClearAlert(ctx, active.Cause, recovery)
			err = errors.Join(err, clearErr)
		}
	}
	return raised, err
}

// ActiveAlerts returns those whose cause starts with prefix, oldest first.
func (s *Store) ActiveAlerts(ctx context.Context, prefix string) (alerts []ActiveAlert, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var active ActiveAlert
			err := rows.Scan(&active.Cause, asMillis{&active.Since}, &active.Message)
			alerts = append(alerts, active)
			return err
		}, `SELECT cause, since, message FROM episodes WHERE substr(cause, 1, length(?1)) = ?1 ORDER BY since, cause`, prefix)
	})
	return alerts, err
}

// RaiseAlert raises the alert, unless one with this cause is active.
func (s *Store) RaiseAlert(ctx context.Context, cause string, alert feedback.Alert) (began bool, err error) {
	return s.alertIf(ctx, &alert, insertActiveAlert, cause, millis(alert.Time), alert.Message)
}

const insertActiveAlert = `INSERT OR IGNORE INTO episodes (cause, since, message) VALUES (?, ?, ?)`

// NoteAlert records a condition that `status` shows, but sends no alert for it.
func (s *Store) NoteAlert(ctx context.Context, cause string, since time.Time, message string) error {
	_, err := s.alertIf(ctx, nil, insertActiveAlert, cause, millis(since), message)
	return err
}

// ClearAlert ends the active alert with this cause. If there was one, it sends the given alert, which may be nil.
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
