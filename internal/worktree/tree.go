// Package worktree does reviewloop's git work, through the git binary.
//
// A Tree is the operator's view of a run's checkout and remote. A Local is the supervisor's view
// of the same checkout, with no network and no token.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// PushCommand pushes to the pull request's branch from a worktree of ours.
const PushCommand = "git push"

// Tree is one run's checkout and the branch that it follows. Any number of goroutines and
// processes may use trees of one repository at once.
type Tree struct {
	// Root is the folder for reviewloop's clones and worktrees.
	Root string
	// Name is the stable, file-safe name of our own worktree.
	Name string
	// UserDir is the top of the user's own checkout. Empty means that we keep one.
	UserDir string
	// Repo is the head repository, as owner/name.
	Repo string
	// URL and Branch say where the pull request's head is.
	URL, Branch string
	// Token is offered to TokenHost (a host, or host:port) and to no other.
	Token, TokenHost string
	// Env is git's environment. Nil means this process's.
	Env []string
}

// Dir is where the agent works.
func (t Tree) Dir() string {
	if t.UserDir != "" {
		return t.UserDir
	}
	return t.path("worktrees", t.Name)
}

// Exists reports whether the checkout is on disk.
func (t Tree) Exists() bool { return exists(t.Dir()) }

// GitDir is the repository that holds the backup refs.
func (t Tree) GitDir() string {
	if t.UserDir != "" {
		if w, err := open(context.Background(), newGit(t.Env), t.UserDir); err == nil {
			return w.common
		}
		return filepath.Join(t.UserDir, ".git")
	}
	// A run stays with the clone that it began in, whatever the repository is called later.
	if name, err := os.ReadFile(t.path("runs", t.Name)); err == nil && filepath.IsLocal(string(name)) {
		return t.path("clones", string(name))
	}
	return t.path("clones", strings.ToLower(strings.ReplaceAll(t.Repo, "/", "+"))+".git")
}

// Prepare brings the checkout to the head of the remote branch, and returns that commit.
// It fails with *Blocked when a person is needed, and with ErrBranchGone.
func (t Tree) Prepare(ctx context.Context) (head string, err error) {
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if t.UserDir != "" {
		return r.prepareUsers(ctx)
	}
	return r.prepareOurs(ctx)
}

func (t Tree) path(parts ...string) string {
	return filepath.Join(absolute(t.Root), filepath.Join(parts...))
}

func (t Tree) privateBranch() string { return "reviewloop/" + t.Name }

// fetchedRef holds what was last fetched for this run: its "head" or its "base".
func (t Tree) fetchedRef(kind string) string { return "refs/reviewloop/" + kind + "/" + digest(t.Name) }

func (t Tree) check() error {
	switch {
	case t.Root == "":
		return errors.New("no folder is set for worktrees")
	case t.UserDir != "":
		return nil
	case !validRef(t.Name) || strings.Contains(t.Name, "/"):
		return fmt.Errorf("%q cannot name a worktree", t.Name)
	case t.Repo == "":
		return blocked("the pull request's head repository is unknown; check that it still exists")
	}
	return nil
}

// repository is a Tree's object store: our clone, or the user's checkout.
type repository struct {
	Tree
	git    git
	common string
	user   *workspace // nil in our clone
}

// look opens the repository for reading.
func (t Tree) look(ctx context.Context) (*repository, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	if t.UserDir == "" {
		clone := t.GitDir()
		return &repository{Tree: t, git: newGit(t.Env).bare(clone), common: clone}, nil
	}
	w, err := open(ctx, newGit(t.Env), t.UserDir)
	if errors.Is(err, os.ErrNotExist) || says(err, "not a git repository") {
		return nil, blocked("your checkout %s is missing or is not the top of a git checkout; restore it, or track the pull request without --worktree", t.UserDir)
	} else if err != nil {
		return nil, err
	}
	return &repository{Tree: t, git: w.git, common: w.common, user: w}, nil
}

// enter locks the repository, and makes our clone if there is none.
func (t Tree) enter(ctx context.Context) (*repository, error) {
	r, err := t.look(ctx)
	if err != nil {
		return nil, err
	}
	name := filepath.Base(r.common)
	if r.user != nil {
		name = digest(r.common)
	}
	if r.git.lock, err = acquire(ctx, t.path("locks", name)); err != nil {
		return nil, err
	}
	if r.user != nil {
		r.user.lock = r.git.lock
		r.user.loadState()
	} else if err := r.ensureClone(ctx); err != nil {
		r.leave()
		return nil, err
	}
	return r, nil
}

func (r *repository) leave() { release(r.git.lock) }
