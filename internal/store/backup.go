package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Copy writes a consistent copy of the database at from, which may be in use, to the new
// file to. The copy appears whole or not at all, and nothing in the original changes.
func Copy(ctx context.Context, from, to string) error {
	exists := fmt.Errorf("%s exists already; name a new file", to)
	if _, err := os.Lstat(to); err == nil {
		return exists
	}
	if err := checkNotEmpty(from); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(to), "."+filepath.Base(to)+"-")
	if err != nil {
		return fmt.Errorf("cannot write a copy of the database to %s: %w; choose a folder that exists and is writable", to, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	db, err := sql.Open("sqlite", dsn(from, "mode=rw"))
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, `VACUUM INTO ?`, draft.Name()); err != nil {
		if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_FULL {
			return fmt.Errorf("there is no room for a copy of the database at %s; free some space, or choose another disk", to)
		}
		return fmt.Errorf("copying to %s: %w", to, (&Store{path: from}).explain(err))
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	// A link never replaces a file, but some file systems have none.
	if err = os.Link(draft.Name(), to); errors.Is(err, fs.ErrExist) {
		return exists
	} else if err != nil {
		return os.Rename(draft.Name(), to)
	}
	return nil
}

// copyBeforeUpgrade keeps the database as an older reviewloop left it, for going back to that one.
func (s *Store) copyBeforeUpgrade(ctx context.Context, format int64) error {
	if format == 0 {
		return nil
	}
	// A copy of this format is from an earlier upgrade that was undone, so the present data is newer.
	kept := fmt.Sprintf("%s.format-%d", s.path, format)
	_ = os.Remove(kept + ".new")
	if err := Copy(ctx, s.path, kept+".new"); err != nil {
		return fmt.Errorf("not upgrading the database, since it could not be copied first: %w", err)
	}
	return os.Rename(kept+".new", kept)
}
