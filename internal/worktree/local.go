package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// Local is a prepared checkout, as the supervisor sees it.
type Local struct {
	Dir string
	// Root is the Tree's. It is empty for a job of the first release.
	Root string
	// Env is git's environment. Nil means this process's.
	Env []string
	// Secrets are kept out of the messages of commits.
	Secrets []string
	// AgentPushes says that the agent may have pushed its commits, and then they must stay as they are.
	AgentPushes bool
}

// tree returns the Tree whose worktree this is, if it is one of ours. Only its place can tell: its content is the job's.
func (l Local) tree() (t Tree, ours bool) {
	dir := absolute(l.Dir)
	t = Tree{Root: filepath.Dir(filepath.Dir(dir)), Name: filepath.Base(dir), Env: l.Env}
	return t, t.Dir() == dir && isFile(t.path("runs", t.Name))
}

// Ours reports whether the checkout is a worktree of reviewloop's own.
func (l Local) Ours(context.Context) bool {
	_, ours := l.tree()
	return ours
}

// find returns the checkout for a look at its paths and its state.
func (l Local) find(ctx context.Context) (*workspace, error) {
	t, ours := l.tree()
	if !ours {
		return openUsers(ctx, l.Root, l.Dir, l.Env)
	}
	w := t.clone().ours()
	if missing(w.gitDir, "HEAD") || !exists(w.dir) {
		return nil, fmt.Errorf("the worktree %s is gone: %w", l.Dir, fs.ErrNotExist)
	}
	return w, nil
}

// open returns the checkout as the job has left it, ready for our commands. The caller closes it.
// It first checks that the commits are full ids.
func (l Local) open(ctx context.Context, commits ...string) (*workspace, error) {
	w, err := l.find(ctx)
	if err := errors.Join(err, checkCommits(commits...)); err != nil {
		return nil, err
	}
	if w.repo == nil {
		w.local = l
		return w, w.checkSettings(ctx)
	}
	r := w.repo
	r.URL = w.state.URL
	if err := r.lock(ctx); err != nil {
		return nil, err
	}
	w = r.ours()
	w.local = l
	if err = r.secureClone(ctx); err == nil {
		err = w.resume(ctx)
	}
	if err != nil {
		r.leave()
		return nil, err
	}
	return w, nil
}

// close hands our worktree back to the job, and adds a failure of that to *err.
func (w *workspace) close(ctx context.Context, err *error) {
	if w.repo == nil {
		return
	}
	defer w.repo.leave()
	if failure := w.handOut(context.WithoutCancel(ctx)); failure != nil {
		*err = errors.Join(*err, failure)
	}
}

// Mounts returns the paths that a job's git needs besides the writable worktree. A read-only path
// may lie inside the worktree, and then wins. All of them exist.
//
// The user's repository is read-only as a whole: git obeys files there that do not exist yet, such as commondir.
func (l Local) Mounts(ctx context.Context) (readOnly, writable []string, err error) {
	w, err := l.find(ctx)
	if err != nil {
		return nil, nil, err
	}
	if dotGit := filepath.Join(w.dir, ".git"); isFile(dotGit) {
		readOnly = append(readOnly, dotGit)
	}
	if w.repo == nil {
		return append(readOnly, w.common), nil, nil
	}
	readOnly = append(readOnly, filepath.Join(w.common, "objects"), filepath.Join(w.common, "lfs", "objects"), filepath.Join(w.gitDir, "modules"))
	absent := func(path string) bool { return !exists(path) }
	return slices.DeleteFunc(readOnly, absent), slices.DeleteFunc([]string{string(w.job)}, absent), nil
}
