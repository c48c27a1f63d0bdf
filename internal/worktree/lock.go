package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/clock"
)

const (
	lockPoll = 10 * time.Millisecond
	// staleAfter is far longer than git holds a lock on a ref or a config file.
	staleAfter = 5 * time.Second
)

// acquire takes an exclusive lock that ends with the last process to hold the file.
func acquire(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, networkTimeout)
	defer cancel()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
			err = clock.Sleep(ctx, lockPoll)
		}
		if err != nil {
			file.Close()
			return nil, fmt.Errorf("waiting for the process that holds %s: %w", path, err)
		}
	}
}

// release unlocks outright, since a daemon that git started may have inherited the file.
func release(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// outlives waits for a lock file of git's to go, and reports whether it grew stale instead.
func outlives(ctx context.Context, path string) bool {
	for start := time.Now(); ; {
		info, err := os.Lstat(path)
		if err != nil {
			return false
		}
		if time.Since(info.ModTime()) > staleAfter || time.Since(start) > staleAfter {
			return true
		}
		if clock.Sleep(ctx, lockPoll) != nil {
			return false
		}
	}
}

// clearRefLock is for refs that only the caller writes.
func clearRefLock(common, ref string) { os.Remove(filepath.Join(common, ref+".lock")) }

// clearLocks removes what a killed git left in a git directory of ours.
func (w *workspace) clearLocks() {
	_ = filepath.WalkDir(w.gitDir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) && path != w.gitDir:
			os.RemoveAll(path)
			return fs.SkipDir
		case entry.IsDir() && entry.Name() == "objects":
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(path, ".lock"):
			os.Remove(path)
		}
		return nil
	})
}
