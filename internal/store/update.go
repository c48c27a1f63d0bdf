package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Update lets change alter a run, and saves the result with its effects in one
// transaction. Nothing is saved if change fails. It must not use the store.
func (s *Store) Update(ctx context.Context, key int64, change func(*feedback.State) error) error {
	return s.UpdateAll(ctx, []int64{key}, change)
}

// UpdateAll is Update for several runs: all are saved, or none.
func (s *Store) UpdateAll(ctx context.Context, keys []int64, change func(*feedback.State) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, key := range keys {
			if err := update(tx, key, change); err != nil {
				return err
			}
		}
		return nil
	})
}

// UpdateWithUsage is Update for a change that depends on what all runs have
// used since the given time. No other process can use anything up meanwhile.
func (s *Store) UpdateWithUsage(ctx context.Context, key int64, since time.Time, change func(*feedback.State, feedback.Usage) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		usage, err := loadUsage(tx, since)
		if err != nil {
			return err
		}
		return update(tx, key, func(state *feedback.State) error { return change(state, usage) })
	})
}

// overtakenWithin bounds how much older a reading can be than one that was
// saved before it. A larger gap means that the clock was set back.
const overtakenWithin = 10 * time.Minute

// Upsert is Update for the run of a snapshot, which is created if it is unknown.
// If a later reading was saved first, change is not called: it would undo that one.
func (s *Store) Upsert(ctx context.Context, snapshot feedback.Snapshot, change func(*feedback.State) error) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		var key int64
		var lastRead time.Time
		err := tx.QueryRow(`SELECT key, read_at FROM runs WHERE node_id = ?`, snapshot.PR.NodeID).Scan(&key, asMillis{&lastRead})
		if errors.Is(err, sql.ErrNoRows) {
			key, err = insert(tx, "runs", runRow(&feedback.Run{PR: snapshot.PR, Tracking: feedback.Discovered}))
		}
		if err != nil {
			return err
		}
		if behind := lastRead.Sub(snapshot.ReadAt); behind > 0 && behind < overtakenWithin {
			return nil
		}
		if _, err := tx.Exec(`UPDATE runs SET read_at = ? WHERE key = ?`, millis(snapshot.ReadAt), key); err != nil {
			return err
		}
		return update(tx, key, change)
	})
}

func update(tx *sql.Tx, key int64, change func(*feedback.State) error) error {
	state, err := loadOne(tx, key)
	if err != nil {
		return err
	}
	saving := saving{tx: tx, key: key, state: state, before: map[any][]any{}, name: state.Run.PR, digest: state.Decision.Digest, unsettled: state.Unsettled()}
	if err := saving.eachRecord(saving.remember); err != nil {
		return err
	}
	if err := change(state); err != nil {
		return err
	}
	return saving.save()
}

// saving writes the differences between a state as it was loaded and as it is now.
type saving struct {
	tx    *sql.Tx
	key   int64
	state *feedback.State

	before    map[any][]any
	name      feedback.PullRequest
	digest    string
	unsettled *feedback.Dispatch
	// changed is set by any write, and itemsChanged by one to an item.
	changed, itemsChanged bool
}

// record is one row of a state. Its subject is the pointer to the run, item or dispatch.
type record struct {
	subject   any
	table     string
	row       row
	keyColumn string
	key       any
}

func (s *saving) eachRecord(do func(record) error) error {
	err := do(record{&s.state.Run, "runs", runRow(&s.state.Run), "key", s.key})
	for _, item := range s.state.Items {
		if err == nil {
			err = do(record{item, "items", itemRow(item), "id", item.ID})
		}
	}
	for _, dispatch := range s.state.Dispatches {
		if err == nil {
			err = do(record{dispatch, "dispatches", dispatchRow(dispatch), "id", dispatch.ID})
		}
	}
	return err
}

func (s *saving) remember(r record) (err error) {
	s.before[r.subject], err = r.row.values()
	return err
}

func (s *saving) save() error {
	for _, step := range []func() error{func() error { return s.eachRecord(s.saveRecord) }, s.saveFormerName, s.saveDecision, s.saveEffects, s.saveTotals} {
		if err := step(); err != nil {
			return err
		}
	}
	if !s.changed {
		return nil
	}
	return s.exec(`UPDATE runs SET version = version + 1, items_version = items_version + ? WHERE key = ?`, s.itemsChanged, s.key)
}

func (s *saving) exec(query string, args ...any) error {
	s.changed = true
	_, err := s.tx.Exec(query, args...)
	return err
}

func (s *saving) saveRecord(r record) error {
	before, known := s.before[r.subject]
	if !known {
		s.changed = true
		id, err := insert(s.tx, r.table, append(r.row, column{"run", s.key}))
		if item, ok := r.subject.(*feedback.Item); ok {
			item.ID, s.itemsChanged = id, true
		}
		return err
	}
	values, err := r.row.values()
	if err != nil || slices.Equal(values, before) {
		return err
	}
	s.itemsChanged = s.itemsChanged || r.table == "items"
	var differing row
	var args []any
	for i, value := range values {
		if value != before[i] {
			differing, args = append(differing, r.row[i]), append(args, value)
		}
	}
	return s.exec(`UPDATE `+r.table+` SET `+differing.list("%s = ?")+` WHERE `+r.keyColumn+` = ?`, append(args, r.key)...)
}

func insert(tx *sql.Tx, table string, r row) (int64, error) {
	result, err := tx.Exec(r.insert(table), r.targets()...)
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}

func (s *saving) saveFormerName() error {
	if strings.EqualFold(s.name.Repo, s.state.Run.PR.Repo) {
		return nil
	}
	return s.exec(`INSERT OR REPLACE INTO former_names (repo, number, run) VALUES (?, ?, ?)`, s.name.Repo, s.name.Number, s.key)
}

func (s *saving) saveDecision() error {
	decision := &s.state.Decision
	if decision.Digest == s.digest {
		return nil
	}
	id, err := insert(s.tx, "decisions", append(decisionRow(decision), column{"run", s.key}, column{"record", string(decision.Record)}))
	if err != nil {
		return err
	}
	return s.exec(`UPDATE runs SET decision = ? WHERE key = ?`, id, s.key)
}

func (s *saving) saveEffects() error {
	var errs []error
	effects := s.state.Effects
	for _, c := range effects.Changes {
		errs = append(errs, s.exec(`INSERT INTO item_changes (item, at, revision, status, cause, reason) VALUES (?, ?, ?, ?, ?, ?)`,
			c.Item.ID, millis(c.At), c.Revision, c.Status, c.Cause, c.Reason))
	}
	for _, event := range effects.Syncs {
		errs = append(errs, insertSyncEvent(s.tx, &s.key, event))
	}
	for _, alert := range effects.Alerts {
		errs = append(errs, enqueueAlert(s.tx, alert))
	}
	for _, write := range effects.Writes {
		errs = append(errs, s.exec(`INSERT INTO outbox (lane, run, payload, created_at) VALUES (?, ?, ?, ?)`,
			GitHub, s.key, asJSON{&write.Write}, millis(write.CreatedAt)))
	}
	return errors.Join(errs...)
}
