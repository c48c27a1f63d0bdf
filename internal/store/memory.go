package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
)

// Get reads the value that Put stored under key.
func (s *Store) Get(ctx context.Context, key string, into any) (found bool, err error) {
	found, err = scanValue(s.getValue.QueryRowContext(context.WithoutCancel(ctx), key), into)
	return found, s.explain(err)
}

const selectValue = `SELECT value FROM memory WHERE key = ?`

func scanValue(row *sql.Row, into any) (bool, error) {
	err := row.Scan(asJSON{into})
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Put stores a value as JSON. An unchanged value writes nothing.
func (s *Store) Put(ctx context.Context, key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.exec(ctx, `INSERT INTO memory (key, value) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2`, key, string(text))
}

// Delete forgets a key.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.exec(ctx, `DELETE FROM memory WHERE key = ?`, key)
}

func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	if err := cmp.Or(s.Damage(), s.Lost()); err != nil {
		return err
	}
	_, err := s.writer.ExecContext(context.WithoutCancel(ctx), query, args...)
	return s.explain(err)
}
