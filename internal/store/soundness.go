package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// create makes a database that is never empty, so that an empty file can only be a damaged one.
func (s *Store) create(ctx context.Context) error {
	if _, err := os.Stat(s.path); !errors.Is(err, fs.ErrNotExist) {
		return nil // Another process was first.
	}
	draft := s.path + ".new"
	defer os.Remove(draft)
	// SQLite would create the file readable by everyone.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return fmt.Errorf("cannot create the database: %w; check that its folder is writable", err)
	}
	db, err := sql.Open("sqlite", dsn(draft, "_pragma=journal_mode(OFF)"))
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM`)
	if err = errors.Join(err, db.Close()); err != nil {
		return s.explain(err)
	}
	// The log of a database that was moved away would be played into this one.
	if err := os.Rename(s.path+"-wal", s.path+"-wal.old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(draft, s.path)
}

// checkNotEmpty comes before SQLite sees the file, which would take it for a new one and delete its log.
func checkNotEmpty(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return damaged(path, errors.New("the file is empty"))
	}
	return nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("the database %s is damaged; restore a copy, or move it away to start afresh: %w", path, cause)
}

// Check reads every page. A bad one might otherwise show only between a push and its record.
func (s *Store) Check(ctx context.Context) error {
	var found string
	if err := s.reader.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&found); err != nil || found == "ok" {
		return s.explain(err)
	}
	return s.noteDamage(fmt.Errorf("%q", found))
}

func (s *Store) noteDamage(cause error) error {
	err := damaged(s.path, cause)
	s.damage.Store(&err)
	return err
}

// Damage returns the damage that this process has met, if any. From then on it writes nothing.
func (s *Store) Damage() error {
	if err := s.damage.Load(); err != nil {
		return *err
	}
	return nil
}
