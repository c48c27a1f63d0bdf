package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// cache spares a tick from reading every run again. Other processes
// write too, so each use first compares the runs' versions.
type cache struct {
	mu    sync.Mutex
	stamp stamp
	// runs is in the order of their keys.
	runs []*cached
}

// stamp changes whenever any run does, since versions only rise.
type stamp struct{ count, keys, versions int64 }

type cached struct {
	feedback.RunVersion
	itemsVersion int64
	// items outlasts changes to the rest of a watched run. It is nil until it is read.
	items []*feedback.Item
	state *feedback.State
	// whole is false when the state holds only the run, without its parts.
	whole bool
}

func (c *cache) find(key int64) *cached {
	at, found := slices.BinarySearchFunc(c.runs, key, func(entry *cached, key int64) int { return cmp.Compare(entry.Key, key) })
	if !found {
		return nil
	}
	return c.runs[at]
}

// Runs returns every run, oldest first.
func (s *Store) Runs(ctx context.Context) (runs []feedback.Run, err error) {
	err = s.withCache(ctx, func(*sql.Tx) error {
		runs = make([]feedback.Run, len(s.cache.runs))
		for i, entry := range s.cache.runs {
			runs[i] = entry.state.Run
		}
		return nil
	})
	return runs, err
}

// RunsWithFiles returns the runs that have a worktree or logs, oldest first.
func (s *Store) RunsWithFiles(ctx context.Context) (runs []feedback.Run, err error) {
	err = s.withCache(ctx, func(*sql.Tx) error {
		for _, entry := range s.cache.runs {
			if entry.state.Run.HasFiles {
				runs = append(runs, entry.state.Run)
			}
		}
		return nil
	})
	return runs, err
}

// WatchedVersions returns the version of every watched run, in the order of their keys.
func (s *Store) WatchedVersions(ctx context.Context) (versions []feedback.RunVersion, err error) {
	err = s.withCache(ctx, func(*sql.Tx) error {
		versions = make([]feedback.RunVersion, 0, len(s.cache.runs))
		for _, entry := range s.cache.runs {
			if entry.state.Run.Watched() {
				versions = append(versions, entry.RunVersion)
			}
		}
		return nil
	})
	return versions, err
}

// Watched returns the state of every watched run, oldest first. The states are
// shared, and must not be changed.
func (s *Store) Watched(ctx context.Context) ([]*feedback.State, error) {
	return s.watched(ctx, func(int64) bool { return true })
}

// WatchedAmong is Watched for some keys, which must be sorted.
func (s *Store) WatchedAmong(ctx context.Context, keys []int64) ([]*feedback.State, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return s.watched(ctx, func(key int64) bool {
		_, found := slices.BinarySearch(keys, key)
		return found
	})
}

func (s *Store) watched(ctx context.Context, wanted func(key int64) bool) (states []*feedback.State, err error) {
	err = s.withCache(ctx, func(tx *sql.Tx) error {
		entries := slices.DeleteFunc(slices.Clone(s.cache.runs), func(entry *cached) bool { return !wanted(entry.Key) || !entry.state.Run.Watched() })
		if err := fillParts(tx, entries); err != nil {
			return err
		}
		states = make([]*feedback.State, len(entries))
		for i, entry := range entries {
			states[i] = entry.state
		}
		return nil
	})
	return states, err
}

// Release frees the memory of these runs' items and other parts, until they are next asked for.
func (s *Store) Release(keys []int64) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	for _, key := range keys {
		if entry := s.cache.find(key); entry != nil {
			entry.state, entry.items, entry.whole = &feedback.State{Run: entry.state.Run}, nil, false
		}
	}
}

// withCache calls use in the transaction in which the cache was brought up to date.
func (s *Store) withCache(ctx context.Context, use func(*sql.Tx) error) error {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	return s.read(ctx, func(tx *sql.Tx) error {
		if err := s.cache.refresh(tx); err != nil {
			return err
		}
		return use(tx)
	})
}

func (c *cache) refresh(tx *sql.Tx) error {
	var present stamp
	err := tx.QueryRow(`SELECT count(*), coalesce(sum(key), 0), coalesce(sum(version), 0) FROM runs`).Scan(&present.count, &present.keys, &present.versions)
	if err != nil || present == c.stamp {
		return err
	}
	runs := make([]*cached, 0, present.count)
	var stale []int64
	var version feedback.RunVersion
	var itemsVersion int64
	err = each(tx, func(rows *sql.Rows) error {
		if err := rows.Scan(&version.Key, &version.Version, &itemsVersion); err != nil {
			return err
		}
		entry := c.find(version.Key)
		if entry == nil || entry.RunVersion != version {
			fresh := &cached{RunVersion: version, itemsVersion: itemsVersion}
			if entry != nil && entry.itemsVersion == itemsVersion {
				fresh.items = entry.items
			}
			entry, stale = fresh, append(stale, version.Key)
		}
		runs = append(runs, entry)
		return nil
	}, `SELECT key, version, items_version FROM runs ORDER BY key`)
	if err != nil {
		return err
	}
	loaded, err := load(tx, stale)
	if err != nil {
		return err
	}
	c.stamp, c.runs = present, runs
	for key, state := range loaded {
		entry := c.find(key)
		if entry.state = state; !state.Run.Watched() {
			entry.items = nil
		}
	}
	return nil
}

func fillParts(tx *sql.Tx, entries []*cached) error {
	var keys, lackingItems []int64
	for _, entry := range entries {
		if entry.whole {
			continue
		}
		if keys = append(keys, entry.Key); entry.items == nil {
			lackingItems = append(lackingItems, entry.Key)
		}
	}
	loaded, err := load(tx, keys, loadDispatches, loadDecisions, loadReplies)
	if err == nil && len(lackingItems) > 0 {
		err = loadItems(tx, loaded, lackingItems)
	}
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if state := loaded[entry.Key]; state != nil {
			if entry.items != nil {
				state.Items = entry.items
			}
			entry.state, entry.items, entry.whole = state, state.Items, true
		}
	}
	return nil
}
