package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// amongKeys is the SQL for "is one of the keys", given as one JSON argument.
const amongKeys = ` IN (SELECT value FROM json_each(?))`

var (
	selectRuns       = `SELECT key, ` + runRow(&feedback.Run{}).list("%s") + ` FROM runs WHERE key` + amongKeys
	selectItems      = `SELECT run, id, ` + itemRow(&feedback.Item{}).list("%s") + ` FROM items WHERE run` + amongKeys + ` ORDER BY run, id`
	selectDispatches = `SELECT run, ` + dispatchRow(&feedback.Dispatch{}).list("%s") + ` FROM dispatches WHERE run` + amongKeys + ` ORDER BY seq`
	selectDecisions  = `SELECT d.run, ` + decisionRow(&feedback.Decision{}).list("d.%s") + ` FROM runs r JOIN decisions d ON d.id = r.decision WHERE r.key` + amongKeys
	selectReplies    = `SELECT run, payload, source_id, created_at FROM outbox WHERE run` + amongKeys + ` ORDER BY id`
)

type states map[int64]*feedback.State

// loadRuns reads the runs alone, without their parts.
func loadRuns(tx *sql.Tx, keys []int64) (states, error) {
	loaded := make(states, len(keys))
	return loaded, each(tx, func(rows *sql.Rows) error {
		state := &feedback.State{}
		err := rows.Scan(runRow(&state.Run).targets(&state.Run.Key)...)
		loaded[state.Run.Key] = state
		return err
	}, selectRuns, asJSON{&keys})
}

// part reads one kind of a run's parts into the states that loadRuns returned.
type part func(tx *sql.Tx, into states, keys []int64) error

var allParts = []part{loadItems, loadDispatches, loadDecisions, loadReplies}

func load(tx *sql.Tx, keys []int64, parts ...part) (states, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	loaded, err := loadRuns(tx, keys)
	for _, part := range parts {
		if err == nil {
			err = part(tx, loaded, keys)
		}
	}
	return loaded, err
}

func loadOne(tx *sql.Tx, key int64) (*feedback.State, error) {
	loaded, err := load(tx, []int64{key}, allParts...)
	if err == nil && loaded[key] == nil {
		err = ErrNotFound
	}
	return loaded[key], err
}

func loadItems(tx *sql.Tx, into states, keys []int64) error {
	var run int64
	var item feedback.Item
	texts := map[string]string{}
	targets := itemRow(&item).targets(&run, &item.ID)
	return each(tx, func(rows *sql.Rows) error {
		item = feedback.Item{}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		// Most of these repeat from row to row, and one copy will do.
		for _, text := range []*string{(*string)(&item.Status), (*string)(&item.Source), &item.Reason, &item.Author.Login, &item.Path, &item.DiffHunk} {
			if first, seen := texts[*text]; seen {
				*text = first
			} else {
				texts[*text] = *text
			}
		}
		into[run].Items = append(into[run].Items, new(item))
		return nil
	}, selectItems, asJSON{&keys})
}

func loadDispatches(tx *sql.Tx, into states, keys []int64) error {
	return each(tx, func(rows *sql.Rows) error {
		var run int64
		dispatch := &feedback.Dispatch{}
		if err := rows.Scan(dispatchRow(dispatch).targets(&run)...); err != nil {
			return err
		}
		into[run].Dispatches = append(into[run].Dispatches, dispatch)
		return nil
	}, selectDispatches, asJSON{&keys})
}

func loadDecisions(tx *sql.Tx, into states, keys []int64) error {
	return each(tx, func(rows *sql.Rows) error {
		var run int64
		var decision feedback.Decision
		if err := rows.Scan(decisionRow(&decision).targets(&run)...); err != nil {
			return err
		}
		into[run].Decision = decision
		return nil
	}, selectDecisions, asJSON{&keys})
}

func loadReplies(tx *sql.Tx, into states, keys []int64) error {
	return each(tx, func(rows *sql.Rows) error {
		var run int64
		var reply feedback.Reply
		if err := rows.Scan(&run, asJSON{&reply.Write}, &reply.SourceID, asMillis{&reply.CreatedAt}); err != nil {
			return err
		}
		if reply.Marker != "" {
			into[run].Replies = append(into[run].Replies, reply)
		} else if reply.Kind == feedback.WriteResolve {
			if into[run].ResolvedAt == nil {
				into[run].ResolvedAt = map[string]time.Time{}
			}
			into[run].ResolvedAt[reply.ThreadID] = reply.CreatedAt
		}
		return nil
	}, selectReplies, asJSON{&keys})
}

// State reads one run afresh. The caller owns the result.
func (s *Store) State(ctx context.Context, key int64) (state *feedback.State, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		state, err = loadOne(tx, key)
		return err
	})
	return state, err
}

// FindRun returns the key of the run with that name, in any letter case, or that once had it.
func (s *Store) FindRun(ctx context.Context, ref feedback.Ref) (int64, error) {
	return s.key(ctx, `
		SELECT key FROM (SELECT key, 0 AS former FROM runs WHERE repo = ?1 AND number = ?2
			UNION ALL SELECT run, 1 FROM former_names WHERE repo = ?1 AND number = ?2)
		ORDER BY former, key DESC LIMIT 1`, ref.Repo, ref.Number)
}

// RunOfItem returns the key of the run that holds an item.
func (s *Store) RunOfItem(ctx context.Context, item int64) (int64, error) {
	return s.key(ctx, `SELECT run FROM items WHERE id = ?`, item)
}

func (s *Store) key(ctx context.Context, query string, args ...any) (key int64, err error) {
	err = s.reader.QueryRowContext(ctx, query, args...).Scan(&key)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, ErrNotFound
	}
	return key, s.explain(err)
}

// ReadAt returns when the run's pull request was last read.
func (s *Store) ReadAt(ctx context.Context, key int64) (at time.Time, err error) {
	err = s.reader.QueryRowContext(ctx, `SELECT read_at FROM runs WHERE key = ?`, key).Scan(asMillis{&at})
	return at, s.explain(err)
}

func selectKeys(tx *sql.Tx, query string, args ...any) (keys []int64, err error) {
	err = each(tx, func(rows *sql.Rows) error {
		keys = append(keys, 0)
		return rows.Scan(&keys[len(keys)-1])
	}, query, args...)
	return keys, err
}

// Unsettled returns the keys of the runs that have a dispatch in progress.
func (s *Store) Unsettled(ctx context.Context) (keys []int64, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		keys, err = selectKeys(tx, `SELECT run FROM dispatches WHERE stage != 'settled'`)
		return err
	})
	return keys, err
}
