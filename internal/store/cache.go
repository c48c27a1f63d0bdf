package store

import (
	"context"
	"database/sql"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// cache spares an idle tick from reading every item again. Other processes
// write too, so each use first compares the runs' versions.
type cache struct {
	mu      sync.Mutex
	entries map[int64]cached
}

type cached struct {
	version, itemsVersion int64
	// items outlasts changes to the rest of a watched run. It is nil until it is read.
	items []*feedback.Item
	state *feedback.State
	// whole is false when only the run was read, without its parts.
	whole bool
}

// Runs returns every run, oldest first.
func (s *Store) Runs(ctx context.Context) ([]feedback.Run, error) {
	all, err := s.refresh(ctx, false)
	runs := make([]feedback.Run, len(all))
	for i, entry := range all {
		runs[i] = entry.state.Run
	}
	return runs, err
}

// Watched returns the state of every watched run, oldest first. The states are
// shared, and must not be changed.
func (s *Store) Watched(ctx context.Context) ([]*feedback.State, error) {
	all, err := s.refresh(ctx, true)
	watched := make([]*feedback.State, 0, len(all))
	for _, entry := range all {
		if entry.state.Run.Watched() {
			watched = append(watched, entry.state)
		}
	}
	return watched, err
}

func (s *Store) refresh(ctx context.Context, withParts bool) (all []cached, err error) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	err = s.read(ctx, func(tx *sql.Tx) error {
		entries := make(map[int64]cached, len(s.cache.entries))
		var keys, stale []int64
		err := each(tx, func(rows *sql.Rows) error {
			var key, version, itemsVersion int64
			if err := rows.Scan(&key, &version, &itemsVersion); err != nil {
				return err
			}
			entry, known := s.cache.entries[key]
			if !known || entry.version != version {
				if entry.itemsVersion != itemsVersion {
					entry.items = nil
				}
				entry, stale = cached{version: version, itemsVersion: itemsVersion, items: entry.items}, append(stale, key)
			}
			entries[key], keys = entry, append(keys, key)
			return nil
		}, `SELECT key, version, items_version FROM runs ORDER BY key`)
		if err == nil {
			err = fillRuns(tx, entries, stale)
		}
		if err == nil && withParts {
			err = fillParts(tx, entries)
		}
		if err != nil {
			return err
		}
		s.cache.entries, all = entries, make([]cached, len(keys))
		for i, key := range keys {
			all[i] = entries[key]
		}
		return nil
	})
	return all, err
}

func fillRuns(tx *sql.Tx, entries map[int64]cached, keys []int64) error {
	loaded, err := load(tx, keys)
	for key, state := range loaded {
		entry := entries[key]
		if entry.state = state; !state.Run.Watched() {
			entry.items = nil
		}
		entries[key] = entry
	}
	return err
}

// fillParts completes the watched runs.
func fillParts(tx *sql.Tx, entries map[int64]cached) error {
	var keys, lackingItems []int64
	for key, entry := range entries {
		if entry.whole || !entry.state.Run.Watched() {
			continue
		}
		if keys = append(keys, key); entry.items == nil {
			lackingItems = append(lackingItems, key)
		}
	}
	loaded, err := load(tx, keys, loadDispatches, loadDecisions, loadReplies)
	if err == nil && len(lackingItems) > 0 {
		err = loadItems(tx, loaded, lackingItems)
	}
	for key, state := range loaded {
		entry := entries[key]
		if entry.items != nil {
			state.Items = entry.items
		}
		entry.state, entry.items, entry.whole = state, state.Items, true
		entries[key] = entry
	}
	return err
}
