// Package store keeps reviewloop's state in one SQLite file, which the operator
// and any number of commands may have open at once.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound means that the store has no such run or item.
var ErrNotFound = errors.New("not found")

const readers = 4

// Store is an open database.
type Store struct {
	path string
	// Writers in this process queue for one connection, instead of polling SQLite's lock.
	writer, reader *sql.DB
	// getValue is prepared, since every request to GitHub looks up the throttle first.
	getValue *sql.Stmt
	cache    cache
	// file is the database as it was opened.
	file               fs.FileInfo
	damage, lost, full atomic.Pointer[error]
}

// Open opens the database at path, creating or upgrading it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	s := &Store{path: path}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.locked(ctx, func() error { return s.create(ctx) })
	} else {
		err = checkNotEmpty(path)
	}
	if err != nil {
		return nil, err
	}
	if s.file, err = os.Stat(path); err != nil {
		return nil, fmt.Errorf("cannot open the database: %w; check that its folder is readable", err)
	}
	// With mode=rw, a later connection does not leave an empty file where the database was deleted.
	if s.writer, err = sql.Open("sqlite", dsn(path, "mode=rw&_pragma=synchronous(FULL)&_txlock=immediate")); err != nil {
		return nil, s.explain(err)
	}
	s.writer.SetMaxOpenConns(1)
	// Any write empties a reader's page cache, so a large one would only take memory.
	if s.reader, err = sql.Open("sqlite", dsn(path, "mode=rw&_pragma=query_only(1)&_pragma=cache_size(-256)")); err != nil {
		return nil, errors.Join(s.explain(err), s.writer.Close())
	}
	s.reader.SetMaxOpenConns(readers)
	s.reader.SetMaxIdleConns(readers) // A new connection has to parse the schema.
	if err = s.migrate(ctx, migrations); err == nil {
		err = s.useLog(ctx)
	}
	if err == nil {
		s.getValue, err = s.reader.PrepareContext(ctx, selectValue)
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

func dsn(path, options string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(20000)&_pragma=foreign_keys(1)&" + options
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

func (s *Store) migrate(ctx context.Context, source fs.FS) error {
	files, err := fs.Sub(source, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.writer, files)
	if err != nil {
		return err
	}
	sources := provider.ListSources()
	known := sources[len(sources)-1].Version
	if stored, err := s.version(ctx); err == nil && stored == known {
		return nil
	}
	// Two first commands at once would both create the tables.
	return s.locked(ctx, func() error { return s.upgrade(ctx, provider, known) })
}

func (s *Store) upgrade(ctx context.Context, provider *goose.Provider, known int64) error {
	stored, err := s.version(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("the database %s was written by a newer reviewloop (format %d; this one reads up to %d): upgrade reviewloop, or set REVIEWLOOP_HOME to another folder", s.path, stored, known)
	}
	if stored == known {
		return nil
	}
	if err := s.copyBeforeUpgrade(ctx, stored); err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// useLog lets readers and the writer work side by side. It is checked on every open, since a restored copy lacks it.
func (s *Store) useLog(ctx context.Context) error {
	var mode string
	if err := s.reader.QueryRowContext(ctx, `PRAGMA journal_mode`).Scan(&mode); err != nil || mode == "wal" {
		return err
	}
	return s.locked(ctx, func() error {
		_, err := s.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		return err
	})
}

// locked keeps other processes from changing the database's format meanwhile.
func (s *Store) locked(ctx context.Context, do func() error) error {
	lock := flock.New(s.path+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock the database to set it up: %w; check that its folder is writable", err)
	}
	defer lock.Close()
	return do()
}

// version reads the format's number without writing, which goose would do.
func (s *Store) version(ctx context.Context) (version int64, err error) {
	var exists bool
	err = s.reader.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = ?)`, goose.DefaultTablename).Scan(&exists)
	if err == nil && exists {
		err = s.reader.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+goose.DefaultTablename).Scan(&version)
	}
	return version, err
}

func (s *Store) write(ctx context.Context, do func(*sql.Tx) error) error {
	if err := s.Damage(); err != nil {
		return err
	}
	return s.transact(ctx, s.writer, do)
}

func (s *Store) read(ctx context.Context, do func(*sql.Tx) error) error {
	return s.transact(ctx, s.reader, do)
}

func (s *Store) transact(ctx context.Context, db *sql.DB, do func(*sql.Tx) error) error {
	if err := cmp.Or(ctx.Err(), s.Lost()); err != nil {
		return err
	}
	// A transaction is short, and one that has begun should end in a known state.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return s.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit, and else the first error matters.
	if err := do(tx); err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// explain adds the remedy to the errors of SQLite that a user can do something about.
func (s *Store) explain(err error) error {
	var failure *sqlite.Error
	if !errors.As(err, &failure) {
		return err
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		return s.noteFull(err)
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		return fmt.Errorf("cannot write the database %s; make it and its folder writable: %w", s.path, err)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return s.noteDamage(err)
	}
	return fmt.Errorf("database %s: %w", s.path, err)
}

// each runs a query and calls scan for every row.
func each(tx *sql.Tx, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := tx.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
