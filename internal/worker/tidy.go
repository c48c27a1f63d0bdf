package worker

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// keptFor is how long logs and unused worktrees stay. A worker does not learn when a pull request closes.
const keptFor = 7 * 24 * time.Hour

// endLeftovers waits for the jobs of a worker that was killed, which are winding up by themselves.
func (w *worker) endLeftovers(ctx context.Context) error {
	jobs, err := os.ReadDir(w.Home.Jobs())
	for _, job := range jobs {
		if job.IsDir() {
			err = errors.Join(err, w.local(w.Env).Await(ctx, job.Name()))
		}
	}
	return err
}

func (w *worker) uses() string { return filepath.Join(w.Home.State, "uses") }

// noteUse leaves a file by whose age and content the worktree is pruned.
func (w *worker) noteUse(pr feedback.PullRequest, tree worktree.Tree) error {
	text, err := json.Marshal(pr)
	if err := errors.Join(err, os.MkdirAll(w.uses(), 0o700)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.uses(), tree.Name), text, 0o600)
}

func (w *worker) keepTidy(ctx context.Context) {
	for hours := time.Tick(time.Hour); ctx.Err() == nil; {
		if err := w.prune(ctx, time.Now().Add(-keptFor)); err != nil && ctx.Err() == nil {
			w.Log.Warn("could not remove old logs and worktrees", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-hours:
		}
	}
}

// prune removes what was last used before the given time. Backup refs stay.
func (w *worker) prune(ctx context.Context, before time.Time) (err error) {
	for _, job := range olderThan(w.Home.Jobs(), before) {
		err = errors.Join(err, w.local(w.Env).Remove(job))
	}
	for _, name := range olderThan(w.uses(), before) {
		err = errors.Join(err, w.removeTree(ctx, filepath.Join(w.uses(), name), before))
	}
	return err
}

func (w *worker) removeTree(ctx context.Context, use string, before time.Time) error {
	var pr feedback.PullRequest
	text, err := os.ReadFile(use)
	if err := errors.Join(err, json.Unmarshal(text, &pr)); err != nil {
		return err
	}
	tree := dispatch.TreeOf(w.Home, w.Env, pr)
	leave, err := w.occupy(ctx, tree)
	if err != nil {
		return err
	}
	defer leave()
	if !isOlder(use, before) { // A job came meanwhile.
		return nil
	}
	if err := tree.Remove(ctx); err != nil {
		return err
	}
	return os.Remove(use)
}

func olderThan(dir string, before time.Time) (names []string) {
	entries, _ := os.ReadDir(dir) // It is missing until the first job.
	for _, entry := range entries {
		if isOlder(filepath.Join(dir, entry.Name()), before) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func isOlder(path string, before time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().Before(before)
}
