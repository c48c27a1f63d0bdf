package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Lookup returns the stored run that a name means in the working directory.
func (c *Core) Lookup(ctx context.Context, name Name) (*feedback.State, error) {
	if name.isWhole() {
		return c.FindRun(ctx, string(name))
	}
	runs, at, err := c.surroundings(ctx)
	if err != nil {
		return nil, err
	}
	run, err := pick(runs, name.short(), at)
	if err != nil {
		return nil, err
	}
	return c.Store.State(ctx, run.Key)
}

// Discover is Lookup after a sync, since a pull request that the policy watches may be new,
// and may change what a short name means. A known run's whole name needs none.
func (c *Core) Discover(ctx context.Context, name Name) (*feedback.State, error) {
	if name.isWhole() {
		if state, err := c.Lookup(ctx, name); !errors.As(err, &Unknown{}) {
			return state, err
		}
	}
	syncErr := c.syncAll(ctx, false)
	state, err := c.Lookup(ctx, name)
	if err != nil {
		return nil, errors.Join(syncErr, err)
	}
	if syncErr != nil {
		c.Log.Warn("could not look for new pull requests", "error", syncErr)
	}
	return state, nil
}

// Resolve returns the pull request that a name means, which need not be a run yet.
func (c *Core) Resolve(ctx context.Context, name Name) (feedback.Ref, error) {
	if ref, err := feedback.ParseRef(string(name)); err == nil {
		return ref, nil
	}
	runs, at, err := c.surroundings(ctx)
	if err != nil {
		return feedback.Ref{}, err
	}
	short := name.short()
	if short.isHere() && at.Pull != 0 {
		short.number = at.Pull
	}
	found := candidates(runs, short, at)
	// Only GitHub knows whether a user's branch has a pull request of its own, beside that of the branch that it tracks.
	sure := len(found) > 0 && found[0].PR.Open && (!short.isHere() || at.own != 0 || found[0].PR.Branch == at.LocalBranch)
	switch refs := refsOfNumber(runs, short, at); {
	case sure:
	case short.number != 0 && len(refs) == 1:
		return refs[0], nil
	case short.number != 0 && len(refs) > 1:
		return feedback.Ref{}, BadInput{fmt.Errorf("%q could be any of %v, so nothing was done; name one of them", short.text, refs)}
	case short.number == 0 && at.own == 0 && len(at.Remotes) > 0 && (short.branch != "" || at.LocalBranch != ""):
		return c.findByBranch(ctx, short, at)
	}
	find := c.Discover
	if sure {
		find = c.Lookup
	}
	state, err := find(ctx, name)
	if err != nil {
		return feedback.Ref{}, err
	}
	return feedback.Ref{Repo: state.Run.PR.Repo, Number: state.Run.PR.Number}, nil
}

func (c *Core) findByBranch(ctx context.Context, name shortName, at place) (feedback.Ref, error) {
	from := at.PushRepo
	if name.owner != "" {
		from = name.owner + "/" + filepath.Base(from)
	}
	if !name.isHere() {
		return c.syncer.FindByBranch(ctx, at.Remotes, from, name.branch)
	}
	ref, err := c.syncer.FindByBranch(ctx, at.Remotes, from, at.LocalBranch)
	if err != nil && at.Branch != at.LocalBranch {
		if tracked, trackedErr := c.syncer.FindByBranch(ctx, at.Remotes, from, at.Branch); trackedErr == nil {
			return tracked, nil
		}
	}
	return ref, err
}

// Spellings returns the names that complete what was typed.
func (c *Core) Spellings(ctx context.Context, typed string) ([]Spelling, error) {
	runs, at, err := c.surroundings(ctx)
	return spellings(runs, typed, at), err
}

// surroundings returns what a short name is read against: every run, and the working directory.
func (c *Core) surroundings(ctx context.Context) ([]feedback.Run, place, error) {
	runs, err := c.Store.Runs(ctx)
	dir, dirErr := os.Getwd()
	if err != nil || dirErr != nil {
		return runs, place{}, err
	}
	// A job can write the git settings of our worktrees, so they are known by their folders, and git is not run there.
	if within(dir, c.Home.Git()) {
		for _, run := range runs {
			if within(dir, c.Dispatcher.LocalTree(run, "").Dir()) {
				return runs, place{Checkout: worktree.Checkout{Remotes: []string{run.PR.Repo}}, own: run.Key}, nil
			}
		}
		return runs, place{}, nil
	}
	checkout, err := worktree.Describe(ctx, dir, c.Env)
	if err != nil {
		c.Log.Debug("reading names without a checkout", "error", err)
		return runs, place{}, ctx.Err()
	}
	for i, remote := range checkout.Remotes {
		if checkout.Remotes[i], err = c.presentName(ctx, runs, remote); err != nil {
			return nil, place{}, err
		}
		if checkout.PushRepo == remote {
			checkout.PushRepo = checkout.Remotes[i]
		}
	}
	return runs, place{Checkout: checkout}, nil
}

// presentName follows a rename, after which a remote keeps the old name, as do the runs that are no longer read.
func (c *Core) presentName(ctx context.Context, runs []feedback.Run, remote string) (string, error) {
	if slices.ContainsFunc(where(runs, feedback.Run.Watched), place{Checkout: worktree.Checkout{Remotes: []string{remote}}}.holds) {
		return remote, nil
	}
	for _, run := range runs {
		switch key, err := c.Store.FindRun(ctx, feedback.Ref{Repo: remote, Number: run.PR.Number}); {
		case err == nil && key == run.Key && !strings.EqualFold(run.PR.Repo, remote):
			return run.PR.Repo, nil
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return "", err
		}
	}
	return remote, nil
}

func within(dir, top string) bool {
	dir, dirErr := filepath.EvalSymlinks(dir)
	top, topErr := filepath.EvalSymlinks(top)
	return dirErr == nil && topErr == nil && strings.HasPrefix(dir+"/", top+"/")
}
