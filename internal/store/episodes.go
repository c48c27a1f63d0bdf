package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Episode is a condition of the whole operator that was alerted and still holds.
type Episode struct {
	Cause   string
	Since   time.Time
	Message string
}

// Episodes returns those whose cause starts with prefix, oldest first.
func (s *Store) Episodes(ctx context.Context, prefix string) (episodes []Episode, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var episode Episode
			err := rows.Scan(&episode.Cause, asMillis{&episode.Since}, &episode.Message)
			episodes = append(episodes, episode)
			return err
		}, `SELECT cause, since, message FROM episodes WHERE substr(cause, 1, length(?1)) = ?1 ORDER BY since, cause`, prefix)
	})
	return episodes, err
}

// BeginEpisode raises the alert, unless an episode with this cause is going on.
func (s *Store) BeginEpisode(ctx context.Context, cause string, alert feedback.Alert) (began bool, err error) {
	return s.alertIf(ctx, &alert, insertEpisode, cause, millis(alert.Time), alert.Message)
}

const insertEpisode = `INSERT OR IGNORE INTO episodes (cause, since, message) VALUES (?, ?, ?)`

// NoteEpisode begins an episode that `status` shows but that is not worth an alert.
func (s *Store) NoteEpisode(ctx context.Context, cause string, since time.Time, message string) error {
	_, err := s.alertIf(ctx, nil, insertEpisode, cause, millis(since), message)
	return err
}

// EndEpisode ends the episode with this cause. If there was one, it raises the alert, which may be nil.
func (s *Store) EndEpisode(ctx context.Context, cause string, alert *feedback.Alert) (ended bool, err error) {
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
