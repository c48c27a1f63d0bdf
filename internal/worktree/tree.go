// Package worktree does reviewloop's git work, through the git binary.
//
// A Tree is the operator's view of a run's checkout and remote. A Local is the supervisor's view
// of the same checkout, with no token.
//
// Our worktree has two git directories. Jobs and people use a disposable repository, and our commands
// name one of ours. takeIn and handOut carry the head, the index and a merge from one to the other.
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
		if w, err := locate(context.Background(), newGit(t.Env), t.UserDir); err == nil {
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

// runRef names a ref of this run's, such as the "head" or the "base" that was last fetched.
func (t Tree) runRef(kind string) string { return "refs/reviewloop/" + kind + "/" + digest(t.Name) }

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

func (t Tree) clone() *repository {
	r := &repository{Tree: t, common: t.GitDir()}
	r.git = r.plainGit().bare(r.common)
	return r
}

func (t Tree) find(ctx context.Context) (*repository, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	if t.UserDir == "" {
		return t.clone(), nil
	}
	w, err := openUsers(ctx, t.Root, t.UserDir, t.Env)
	if errors.Is(err, os.ErrNotExist) || says(err, "not a git repository") {
		return nil, blocked("your checkout %s is missing or is not the top of a git checkout; restore it, or track the pull request without --worktree", t.UserDir)
	} else if err != nil {
		return nil, err
	}
	return &repository{Tree: t, git: w.git, common: w.common, user: w}, nil
}

// look opens the repository for reading.
func (t Tree) look(ctx context.Context) (*repository, error) {
	r, err := t.find(ctx)
	if err != nil {
		return nil, err
	} else if r.user != nil {
		return r, r.user.checkSettings(ctx)
	}
	if config := readText(r.common, "config"); config != "" && config != r.wantedConfig() {
		locked := t.clone()
		if err := locked.lock(ctx); err != nil {
			return nil, err
		}
		defer locked.leave()
		err = locked.secureClone(ctx)
	}
	return r, err
}

// enter locks the repository, and makes our clone if there is none.
func (t Tree) enter(ctx context.Context) (*repository, error) {
	r, err := t.find(ctx)
	if err == nil {
		err = r.lock(ctx)
	}
	if err != nil {
		return nil, err
	}
	if r.user != nil {
		r.user.lock = r.git.lock
		r.user.loadState()
		err = r.user.checkSettings(ctx)
	} else {
		err = r.ensureClone(ctx)
	}
	if err != nil {
		r.leave()
		return nil, err
	}
	return r, nil
}

func (r *repository) lock(ctx context.Context) (err error) {
	name := filepath.Base(r.common)
	if r.user != nil {
		name = digest(r.common)
	}
	r.git.lock, err = acquire(ctx, r.path("locks", name))
	return err
}

func (r *repository) leave() { release(r.git.lock) }
