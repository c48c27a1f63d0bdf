package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Activity is a run's whole past, without the texts that make it slow to read.
type Activity struct {
	// State has the run's pull request and viewer, its dispatches, and of each item who wrote it, where, and with what stance.
	*feedback.State
	// Changes holds the changes of each item, oldest first and without their reasons, by item id.
	Changes map[int64][]feedback.Change
}

// ActiveSince returns the runs in which an item changed or a dispatch was at work since the given time, by repository and number.
func (s *Store) ActiveSince(ctx context.Context, since time.Time) (active []Activity, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		runs, changes := states{}, map[int64][]feedback.Change{}
		var keys []int64
		err := each(tx, func(rows *sql.Rows) error {
			state := &feedback.State{}
			err := rows.Scan(&state.Run.Key, asJSON{&state.Run.PR}, &state.Run.Viewer)
			runs[state.Run.Key], keys, active = state, append(keys, state.Run.Key), append(active, Activity{state, changes})
			return err
		}, `SELECT key, pr, viewer FROM runs
			WHERE EXISTS (SELECT 1 FROM dispatches WHERE run = runs.key AND (settled_at >= ?1 OR stage != 'settled'))
				OR key IN (SELECT run FROM items WHERE id IN (SELECT item FROM item_changes WHERE at >= ?1))
			ORDER BY repo, number`, millis(since))
		for _, part := range []part{loadDispatches, loadItemHeads, loadChangesInto(changes)} {
			if err == nil && len(keys) > 0 {
				err = part(tx, runs, keys)
			}
		}
		return err
	})
	return active, err
}

func loadItemHeads(tx *sql.Tx, into states, keys []int64) error {
	return each(tx, func(rows *sql.Rows) error {
		var run int64
		i := &feedback.Item{}
		if err := rows.Scan(&run, &i.ID, (*string)(&i.Source), &i.Author.Login, &i.Author.Bot, &i.Path, &i.Line, &i.ThreadID, &i.Notice, (*string)(&i.Stance), (*string)(&i.Verdict)); err != nil {
			return err
		}
		into[run].Items = append(into[run].Items, i)
		return nil
	}, `SELECT run, id, source, author, bot, path, line, thread_id, notice, stance, verdict FROM items WHERE run`+amongKeys+` ORDER BY id`, asJSON{&keys})
}

func loadChangesInto(changes map[int64][]feedback.Change) part {
	return func(tx *sql.Tx, _ states, keys []int64) error {
		var item int64
		var change feedback.Change
		targets := []any{&item, asMillis{&change.At}, (*string)(&change.Status), (*string)(&change.Cause)}
		return each(tx, func(rows *sql.Rows) error {
			err := rows.Scan(targets...)
			changes[item] = append(changes[item], change)
			return err
		}, `SELECT item, at, status, cause FROM item_changes WHERE item IN (SELECT id FROM items WHERE run`+amongKeys+`) ORDER BY item, id`, asJSON{&keys})
	}
}

// FirstChange returns the time of the oldest stored change of an item, which is zero if there is none.
func (s *Store) FirstChange(ctx context.Context) (at time.Time, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT coalesce(min(at), 0) FROM item_changes`).Scan(asMillis{&at})
	return at, s.explain(err)
}

// PutWithAlert stores what pointer points to, as Put would, and raises an alert. Both are stored, or neither.
func (s *Store) PutWithAlert(ctx context.Context, key string, pointer any, alert feedback.Alert) error {
	_, err := s.alertIf(ctx, &alert, `INSERT OR REPLACE INTO memory (key, value) VALUES (?, ?)`, key, asJSON{pointer})
	return err
}
