package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const (
	rulesPrefix = "rules."
	trimmedKey  = "history.trimmed"
	trimEvery   = time.Hour
	// trimAtOnce bounds a transaction, so that other processes are not kept waiting.
	trimAtOnce = 2000
)

// Retention bounds the stored decisions. A run's latest is kept in any case.
type Retention struct {
	Age   time.Duration
	Count int
}

// DefaultRetention is the retention that the documentation states.
var DefaultRetention = Retention{Age: 30 * 24 * time.Hour, Count: 100_000}

// PutRules stores the text of a set of rules. It is kept while a decision's digest starts with its fingerprint and a dot.
func (s *Store) PutRules(ctx context.Context, fingerprint string, book any) error {
	return s.Put(ctx, rulesPrefix+fingerprint, book)
}

// Rules reads what PutRules stored.
func (s *Store) Rules(ctx context.Context, fingerprint string, into any) (found bool, err error) {
	return s.Get(ctx, rulesPrefix+fingerprint, into)
}

// Decided is State with the Record of the run's decision.
func (s *Store) Decided(ctx context.Context, key int64) (state *feedback.State, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		if state, err = loadOne(tx, key); err != nil || state.Decision.Digest == "" {
			return err
		}
		return tx.QueryRow(`SELECT record FROM decisions WHERE id = (SELECT decision FROM runs WHERE key = ?)`, key).Scan(&state.Decision.Record)
	})
	return state, err
}

// TrimHistory removes the decisions that are past the retention, unless it did so within the last hour.
func (s *Store) TrimHistory(ctx context.Context, keep Retention, now time.Time) error {
	var last time.Time
	if _, err := s.Get(ctx, trimmedKey, &last); err != nil || now.Sub(last).Abs() < trimEvery {
		return err
	}
	if err := s.Put(ctx, trimmedKey, now); err != nil {
		return err
	}
	var old []int64
	err := s.read(ctx, func(tx *sql.Tx) (err error) {
		old, err = selectKeys(tx, `SELECT id FROM decisions
			WHERE (at < ? OR id <= (SELECT id FROM decisions ORDER BY id DESC LIMIT 1 OFFSET ?)) AND id NOT IN (SELECT decision FROM runs)`,
			millis(now.Add(-keep.Age)), keep.Count)
		return err
	})
	if err != nil || len(old) == 0 {
		return err
	}
	for ; err == nil && len(old) > 0; old = old[min(len(old), trimAtOnce):] {
		err = errors.Join(ctx.Err(), s.exec(ctx, `DELETE FROM decisions WHERE id`+amongKeys, asJSON{new(old[:min(len(old), trimAtOnce)])}))
	}
	return errors.Join(err, s.exec(ctx, `DELETE FROM memory WHERE key GLOB ?1 || '*'
		AND key NOT IN (SELECT ?1 || substr(digest, 1, instr(digest, '.') - 1) FROM decisions)`, rulesPrefix))
}

// History is one consistent view of the past. Its methods may be called from one another's callbacks.
type History struct {
	tx   *sql.Tx
	text *sql.Stmt
	// interrupted ends a long read when its context does.
	interrupted func() error
}

// ReadHistory calls read with a view that lasts until it returns.
func (s *Store) ReadHistory(ctx context.Context, read func(*History) error) error {
	return s.read(ctx, func(tx *sql.Tx) error {
		text, err := tx.Prepare(`SELECT body FROM items WHERE id = ? AND revision = ?`)
		if err != nil {
			return err
		}
		defer text.Close()
		return read(&History{tx, text, ctx.Err})
	})
}

// Decisions calls visit with each decision's time, intent, rule and record, oldest first. The record is valid only during the call.
func (h *History) Decisions(visit func(run int64, decision feedback.Decision) error) error {
	return each(h.tx, func(rows *sql.Rows) error {
		var run int64
		var d feedback.Decision
		if err := errors.Join(h.interrupted(), rows.Scan(&run, asMillis{&d.At}, &d.Intent, &d.Rule, asMillis{&d.Until}, (*sql.RawBytes)(&d.Record))); err != nil {
			return err
		}
		return visit(run, d)
	}, `SELECT run, at, intent, rule, until, CAST(record AS BLOB) FROM decisions ORDER BY id`)
}

// Dispatches calls visit with the id, batch, times, outcome, inspection and holds of each dispatch since the oldest decision, oldest first.
func (h *History) Dispatches(visit func(run int64, dispatch *feedback.Dispatch)) error {
	return each(h.tx, func(rows *sql.Rows) error {
		var run int64
		d := &feedback.Dispatch{}
		err := rows.Scan(&run, &d.Ordered, &d.Personal, asJSON{&d.Batch}, asMillis{&d.StartedAt}, asMillis{&d.SettledAt}, &d.Outcome, &d.ID, asJSON{&d.Inspection}, asJSON{&d.Holds})
		visit(run, d)
		return err
	}, `SELECT run, ordered, personal, batch, started_at, settled_at, outcome, id, inspection, holds FROM dispatches
		WHERE started_at >= (SELECT at FROM decisions ORDER BY id LIMIT 1) ORDER BY started_at`)
}

// Ended returns when each run that is no longer watched was last read.
func (h *History) Ended() (map[int64]time.Time, error) {
	ended := map[int64]time.Time{}
	return ended, each(h.tx, func(rows *sql.Rows) error {
		var run feedback.Run
		var readAt time.Time
		err := rows.Scan(&run.Key, &run.PR.Open, &run.Tracking, asMillis{&readAt})
		if !run.Watched() {
			ended[run.Key] = readAt
		}
		return err
	}, `SELECT key, pr ->> 'open', tracking, read_at FROM runs`)
}

// Text returns the whole text of an item's revision, or false if it has been edited since.
func (h *History) Text(item int64, revision string) (text string, found bool, err error) {
	if err = h.text.QueryRow(item, revision).Scan(&text); errors.Is(err, sql.ErrNoRows) {
		return "", false, nil
	}
	return text, err == nil, err
}
