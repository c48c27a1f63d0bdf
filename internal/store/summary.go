package store

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Summary is a run without the texts of its items, which makes it quick to read.
type Summary struct {
	// State has the run, its dispatches and its decision.
	*feedback.State
	Counts map[feedback.Status]int
}

// Summaries returns every run, by repository and number. They must not be changed.
func (s *Store) Summaries(ctx context.Context) (summaries []Summary, err error) {
	err = s.withCache(ctx, func(tx *sql.Tx) error {
		keys, err := selectKeys(tx, `SELECT key FROM runs ORDER BY repo, number`)
		if err != nil || len(keys) == 0 {
			return err
		}
		loaded := make(states, len(keys))
		for _, entry := range s.cache.runs {
			loaded[entry.Key] = &feedback.State{Run: entry.state.Run}
		}
		if err := cmp.Or(loadDispatches(tx, loaded, keys), loadDecisions(tx, loaded, keys)); err != nil {
			return err
		}
		counts := make(map[int64]map[feedback.Status]int, len(keys))
		for _, key := range keys {
			counts[key] = map[feedback.Status]int{}
			summaries = append(summaries, Summary{loaded[key], counts[key]})
		}
		return each(tx, func(rows *sql.Rows) error {
			var run int64
			var status feedback.Status
			var count int
			if err := rows.Scan(&run, &status, &count); err != nil {
				return err
			}
			counts[run][status] = count
			return nil
		}, `SELECT run, status, count(*) FROM items GROUP BY run, status`)
	})
	return summaries, err
}

// Items returns the given runs with their items, in the order of the keys.
func (s *Store) Items(ctx context.Context, keys []int64) (all []*feedback.State, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		loaded, err := load(tx, keys, loadItems)
		for _, key := range keys {
			if state := loaded[key]; state != nil {
				all = append(all, state)
			}
		}
		return err
	})
	return all, err
}

// History returns the status changes of a run's items, oldest first, by item id.
func (s *Store) History(ctx context.Context, run int64) (history map[int64][]feedback.Change, err error) {
	history = map[int64][]feedback.Change{}
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var item int64
			var change feedback.Change
			err := rows.Scan(&item, asMillis{&change.At}, &change.Revision, &change.Status, &change.Reason)
			history[item] = append(history[item], change)
			return err
		}, `SELECT c.item, c.at, c.revision, c.status, c.reason FROM item_changes c JOIN items i ON i.id = c.item WHERE i.run = ? ORDER BY c.id`, run)
	})
	return history, err
}
