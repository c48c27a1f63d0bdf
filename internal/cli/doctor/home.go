package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/reviewloop/reviewloop/internal/cli/service"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/web"
)

// snapshot is a throwaway copy of the database. Making it reads every page, and opening it tries any upgrade.
type snapshot struct {
	dir   string
	store *store.Store
	// repos are those of the watched runs, forks included.
	repos []string
}

func (s *snapshot) take(ctx context.Context, path string) []Result {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return found(OK, "there is none yet; the operator creates %s", path)
	}
	if err = errors.Join(err, unix.Access(path, unix.R_OK|unix.W_OK)); err != nil {
		return found(Failed, "cannot use %s (%v): make it and its folder yours and writable", path, err)
	}
	if s.dir, err = os.MkdirTemp("", "reviewloop-doctor-"); err != nil {
		return found(Failed, "cannot make a copy to examine (%v): set TMPDIR to a writable folder", err)
	}
	copied := filepath.Join(s.dir, filepath.Base(path))
	if err := store.Copy(ctx, path, copied); err != nil {
		return found(Failed, "%s", strings.TrimPrefix(err.Error(), "copying to "+copied+": "))
	}
	if s.store, err = store.Open(ctx, copied); err != nil {
		return found(Failed, "a copy of %s does not open: %v", path, err)
	}
	runs, err := s.store.Runs(ctx)
	if err != nil {
		return found(Failed, "a copy of %s cannot be read (%v): restore a backup, or move it away to start afresh", path, err)
	}
	runs = slices.DeleteFunc(runs, func(run feedback.Run) bool { return !run.Watched() })
	for _, run := range runs {
		if s.repos = append(s.repos, run.PR.Repo); run.PR.HeadRepo != "" {
			s.repos = append(s.repos, run.PR.HeadRepo)
		}
	}
	return append(found(OK, "%s, %s, %s", path, humanize.IBytes(uint64(info.Size())), feedback.Count(len(runs), "watched run")), layouts(runs)...)
}

func (s *snapshot) memory() github.Memory {
	if s.store == nil {
		return new(Memory)
	}
	return s.store
}

func (s *snapshot) close() {
	if s.store != nil {
		_ = s.store.Close() // It is about to be deleted.
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
}

// Memory serves a GitHub client that has no database.
type Memory struct{ values sync.Map }

// Get decodes the value of a key, if it has one.
func (m *Memory) Get(_ context.Context, key string, into any) (bool, error) {
	if value, ok := m.values.Load(key); ok {
		return true, json.Unmarshal(value.([]byte), into)
	}
	return false, nil
}

// Put sets the value of a key.
func (m *Memory) Put(_ context.Context, key string, value any) error {
	encoded, err := json.Marshal(value)
	m.values.Store(key, encoded)
	return err
}

func (e *exam) disk(context.Context) (results []Result) {
	for _, dir := range slices.Compact([]string{nearest(e.Home.State), nearest(e.Home.Data)}) {
		var volume unix.Statfs_t
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			results = append(results, found(Failed, "%s is a file: move it away, or set REVIEWLOOP_HOME to a folder", dir)...)
		} else if err := errors.Join(unix.Access(dir, unix.W_OK), unix.Statfs(dir, &volume)); err != nil {
			results = append(results, found(Failed, "cannot write to %s (%v): make it writable, or set REVIEWLOOP_HOME to another folder", dir, err)...)
		} else {
			results = append(results, judgeSpace(dir, volume.Bavail*uint64(volume.Bsize))...)
		}
	}
	return results
}

// nearest returns dir, or else the folder in which it would be made.
func nearest(dir string) string {
	if _, err := os.Stat(dir); err != nil && dir != filepath.Dir(dir) {
		return nearest(filepath.Dir(dir))
	}
	return dir
}

func judgeSpace(dir string, free uint64) []Result {
	const low = "only %s is free in %s: free some space, or set REVIEWLOOP_HOME to a folder on another disk"
	switch {
	case free < 100<<20:
		return found(Failed, low, humanize.IBytes(free), dir)
	case free < 1<<30:
		return found(Warning, low, humanize.IBytes(free), dir)
	}
	return found(OK, "%s is free in %s", humanize.IBytes(free), dir)
}

func (e *exam) port(ctx context.Context) []Result {
	if address := web.Address(e.Home); e.operated && address != "" {
		return found(OK, "your operator serves the page on %s", address)
	}
	if e.policy == nil {
		return needsPolicy()
	}
	address := e.policy.Server.Listen
	if address == "" {
		return found(Skipped, "server.listen is off")
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return found(Failed, "%s is taken by another program, or by the operator of another home: stop that, or set server.listen to another port", address)
	case err != nil:
		return found(Failed, "%v: set server.listen to another address", err)
	}
	defer listener.Close()
	return found(OK, "%s is free", address)
}

func (e *exam) service(ctx context.Context) []Result {
	var status service.Status
	s, err := service.Find(runtime.GOOS, e.Env)
	if err == nil {
		status, err = s.Status(ctx)
	}
	switch {
	case !status.Installed && err != nil:
		return found(Skipped, "%v", err)
	case !status.Installed:
		return found(Skipped, "not installed; `reviewloop service install` keeps the operator running")
	case status.Home != e.Home.State:
		return found(Skipped, "installed for another home, %s", status.Home)
	case err != nil:
		return found(Warning, "installed, but %v: run `reviewloop service install` in a login session", err)
	case !status.Running && e.operated:
		return found(Warning, "waits for the operator that you started by hand: stop that one")
	case !status.Running:
		return found(Failed, "installed but not running (%s, last exit code %d): see `%s`, mend the cause and run `reviewloop service install`", status.State, status.LastExit, status.Logs)
	case !e.operated:
		return found(Warning, "runs, but has not opened this home: try again in a moment, or see `%s`", status.Logs)
	}
	return found(OK, "runs as process %d", status.PID)
}
