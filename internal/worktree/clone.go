package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// cloneConfig lets a plain `git push` reach the pull request's branch, and keeps the reflog
// that tells the agent's commits from others'.
const cloneConfig = `[core]
	logAllRefUpdates = true
[push]
	default = upstream
[remote "origin"]
	fetch = +refs/heads/*:refs/remotes/origin/*
`

func (r *repository) ensureClone(ctx context.Context) error {
	if missing(r.common, "HEAD", "config", "objects", "refs") {
		if err := r.initClone(ctx); err != nil {
			return fmt.Errorf("making the clone %s: %w", r.common, err)
		}
	}
	clearSharedLocks(ctx, r.common)
	return replaceFile(r.path("runs", r.Name), filepath.Base(r.common))
}

// initClone builds an empty repository beside its place, so that no one meets half of one.
func (r *repository) initClone(ctx context.Context) error {
	draft := r.common + ".new"
	if err := errors.Join(r.setAside(r.common), os.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
		return err
	}
	g := r.plainGit().in(draft).withEnv("GIT_DEFAULT_REF_FORMAT=files", "GIT_DEFAULT_HASH=sha1")
	if err := g.run(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=unused"); err != nil {
		return err
	}
	config, err := os.ReadFile(filepath.Join(draft, "config"))
	if err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(draft, "config"), string(config)+cloneConfig); err != nil {
		return err
	}
	return os.Rename(draft, r.common)
}

// plainGit is bound to no repository yet, but carries our lock.
func (r *repository) plainGit() git {
	g := newGit(r.Env)
	g.lock = r.git.lock
	return g
}

// setAside moves a folder that git can no longer read to where a person can look through it.
func (r *repository) setAside(dir string) error {
	if !exists(dir) {
		return nil
	}
	if entries, err := os.ReadDir(dir); err == nil && (len(entries) == 0 || len(entries) == 1 && isFile(filepath.Join(dir, ".git"))) {
		return os.RemoveAll(dir)
	}
	if err := os.MkdirAll(r.path("salvaged"), 0o700); err != nil {
		return err
	}
	place, err := os.MkdirTemp(r.path("salvaged"), r.Name+"-")
	if err != nil {
		return err
	}
	return os.Rename(dir, filepath.Join(place, filepath.Base(dir)))
}

// ours describes our worktree, whether or not it exists.
func (r *repository) ours() *workspace {
	w := &workspace{git: r.plainGit().in(r.Dir()), gitDir: filepath.Join(r.common, "worktrees", r.Name), common: r.common}
	w.loadState()
	w.state.Ours, w.state.Branch = true, r.privateBranch()
	return w
}

// inspect returns our worktree and its content, mending its links. The snapshot is nil if the
// worktree is gone, broken or was never filled.
func (r *repository) inspect(ctx context.Context, base string) (*workspace, *snapshot, error) {
	w := r.ours()
	w.clearLocks()
	dotGit := filepath.Join(w.dir, ".git")
	if w.state.Head == "" || missing(w.gitDir, "HEAD", "commondir", "index") || !exists(w.dir) || (exists(dotGit) && !isFile(dotGit)) {
		return w, nil, nil
	}
	if entries, _ := os.ReadDir(w.dir); len(entries) == 0 {
		return w, nil, nil
	}
	if err := w.link(); err != nil {
		return w, nil, err
	}
	s, err := w.snapshot(ctx, base)
	if says(err, "index file", "not a git repository", "bad object HEAD") {
		return w, nil, nil
	}
	return w, &s, err
}

func (w *workspace) link() error {
	return errors.Join(
		replaceFile(filepath.Join(w.gitDir, "gitdir"), filepath.Join(w.dir, ".git")+"\n"),
		replaceFile(filepath.Join(w.dir, ".git"), "gitdir: "+w.gitDir+"\n"),
	)
}

// discard clears away a worktree that cannot be used, keeping its commits and files.
func (r *repository) discard(ctx context.Context, w *workspace, safe ...string) error {
	tips, err := r.tips(ctx)
	if err != nil {
		return err
	}
	for _, tip := range tips {
		held, err := r.git.heldBy(ctx, tip, append(safe, w.state.Head))
		if err == nil && !held {
			err = keep(ctx, r.git, r.common, backupPrefix+r.Name+"-"+digest(tip), tip)
		}
		if err != nil {
			return err
		}
	}
	if exists(filepath.Join(w.gitDir, fillingFile)) { // No one has worked in it yet.
		err = os.RemoveAll(w.dir)
	} else {
		err = r.setAside(w.dir)
	}
	if err != nil {
		return err
	}
	return r.unregister(w)
}

// unregister takes the worktree's git directory out of git's sight in one step.
func (r *repository) unregister(w *workspace) error {
	trash := filepath.Join(r.common, "reviewloop-trash")
	if err := os.RemoveAll(trash); err != nil {
		return err
	}
	if err := os.Rename(w.gitDir, trash); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(trash)
}

// tips are the commits that our worktree last stood on.
func (r *repository) tips(ctx context.Context) ([]string, error) {
	var tips []string
	for _, rev := range []string{"refs/heads/" + r.privateBranch(), "worktrees/" + r.Name + "/HEAD"} {
		tip, err := r.git.resolve(ctx, rev)
		if err != nil {
			return nil, err
		}
		if tip != "" && !slices.Contains(tips, tip) {
			tips = append(tips, tip)
		}
	}
	return tips, nil
}

// fillingFile marks a worktree whose first checkout has not finished.
const fillingFile = "reviewloop-filling"

// create makes an empty linked worktree, laid out as gitrepository-layout(5) says. A killed
// `git worktree add` would leave half of one, which breaks commands in the clone's other worktrees.
func (r *repository) create() (*workspace, error) {
	w := r.ours()
	draft := filepath.Join(r.common, "reviewloop-draft")
	err := os.RemoveAll(draft)
	for name, text := range map[string]string{
		"HEAD":      "ref: refs/heads/" + r.privateBranch(),
		"commondir": "../..",
		"gitdir":    filepath.Join(w.dir, ".git"),
		fillingFile: "",
	} {
		err = errors.Join(err, replaceFile(filepath.Join(draft, name), text+"\n"))
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(w.gitDir), 0o700)); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, w.gitDir); err != nil {
		return nil, err
	}
	return w, w.link()
}

func missing(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !exists(filepath.Join(dir, name)) })
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
