package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// Lost returns an error once the database that was opened is no longer the one at its path. SQLite would go on with
// the open file, where no command sees it and no pause reaches it, so from then on every transaction fails.
func (s *Store) Lost() error {
	if err := s.lost.Load(); err != nil {
		return *err
	}
	var fate string
	switch present, err := os.Stat(s.path); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		fate = "deleted or moved"
	case err == nil && !os.SameFile(present, s.file):
		fate = "replaced"
	default:
		return nil
	}
	err := fmt.Errorf("the database %s was %s while it was in use, so nothing more is pushed or posted; start reviewloop again to work from the home as it is now", s.path, fate)
	s.lost.Store(&err)
	return err
}

func (s *Store) noteFull(cause error) error {
	err := fmt.Errorf("cannot write the database %s; is the disk full? Free some space and try again: %w", s.path, cause)
	s.full.Store(&err)
	return err
}

// TakeFull returns the error of a write that has found no room since the last call, if one has.
func (s *Store) TakeFull() error {
	if err := s.full.Swap(nil); err != nil {
		return *err
	}
	return nil
}

// CheckRoom stores a large value and removes it again. A small one may fit into a page on a disk that is still full.
func (s *Store) CheckRoom(ctx context.Context) error {
	const key, size = "room", 1 << 20
	if err := s.Put(ctx, key, strings.Repeat(" ", size)); err != nil {
		return err
	}
	return s.Delete(ctx, key)
}
