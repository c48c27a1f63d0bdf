package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Identity is who commits. The JSON names are a wire format.
type Identity struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Identity returns the name under which git commits here. It fails with *Blocked if there is none.
func (t Tree) Identity(ctx context.Context) (Identity, error) {
	r, err := t.look(ctx)
	if err != nil {
		return Identity{}, err
	}
	ident, err := r.git.identity(ctx, "GIT_AUTHOR_IDENT")
	name, rest, _ := strings.Cut(ident, " <")
	email, _, _ := strings.Cut(rest, ">")
	return Identity{name, email}, err
}

// Upstream is the branch that a pull request is to be merged into.
type Upstream struct{ URL, Branch string }

// PrepareAt is Prepare for a worker: it checks out the base commit, or the bundle's commit if there
// is one, wherever the branch is by now. It fails with *Unfit if the remote no longer has those base commits.
func (t Tree) PrepareAt(ctx context.Context, bases BaseCommits, upstream Upstream, bundle *Bundle) error {
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	if err := r.fetchBaseCommits(ctx, bases, upstream); err != nil {
		return err
	}
	target := bases.Base
	if bundle != nil {
		if err := r.unpack(ctx, bundle, bases); err != nil {
			return err
		}
		target = bundle.Commit
	}
	w, err := r.moveOurs(ctx, target)
	if err != nil {
		return err
	}
	if bases.Merge != "" {
		r.URL = upstream.URL
		err = r.fetchLFS(ctx, w, bases.Merge)
	}
	return cmp.Or(err, w.admitJob(ctx))
}

func (r *repository) fetchBaseCommits(ctx context.Context, bases BaseCommits, upstream Upstream) error {
	if err := r.obtain(ctx, bases.Base, r.URL, r.Branch, "head"); err != nil || bases.Merge == "" {
		return err
	}
	return r.obtain(ctx, bases.Merge, upstream.URL, upstream.Branch, "base")
}

// obtain fetches a branch, unless the commit that is wanted of it is here already.
func (r *repository) obtain(ctx context.Context, commit, url, branch, kind string) error {
	if err := checkCommits(commit); err != nil {
		return unfit("%v", err)
	}
	found, err := r.git.resolve(ctx, commit)
	if found != "" || err != nil {
		return err
	}
	if _, err := r.fetch(ctx, url, branch, kind); err != nil && !errors.Is(err, ErrBranchGone) {
		return err
	}
	if found, err = r.git.resolve(ctx, commit); found == "" {
		return refusedUnless(err, &Unfit{fmt.Sprintf("the branch %s was rewritten or deleted, and no longer holds %.12s", branch, commit), true})
	}
	return nil
}

// Adopt takes in a worker's commits, and keeps them under the backup ref as Capture does. If the user signs
// their commits, it makes them anew, signed. It returns the last one, and fails with *Unfit for a bad bundle or key.
func (t Tree) Adopt(ctx context.Context, id string, bundle *Bundle, bases BaseCommits, upstream Upstream) (string, error) {
	ref, err := backupRef(id)
	if err != nil {
		return "", err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if err := r.fetchBaseCommits(ctx, bases, upstream); err != nil {
		return "", err
	}
	if err := r.unpack(ctx, bundle, bases); err != nil {
		return "", err
	}
	foreign := bundle.Pulled
	if bases.Merge != "" {
		merged, err := r.git.commitIDs(ctx, bases.Merge, "^"+bases.Base)
		if err != nil {
			return "", err
		}
		foreign = slices.Concat(foreign, merged)
	}
	tip, signErr := r.git.sign(ctx, bases.Base, bundle.Commit, foreign)
	if err := keep(ctx, r.git, r.common, ref, cmp.Or(tip, bundle.Commit)); err != nil {
		return "", err
	}
	if signErr != nil {
		return "", unfit("%v", signErr)
	}
	// A checkout is slow and holds the clone's lock. Only a replay's list of others' commits, and the check of submodules, need one.
	submodules, err := r.git.lookup(ctx, "rev-parse", "--quiet", "--verify", tip+":.gitmodules")
	if err != nil || submodules == "" && len(foreign) == 0 {
		return tip, err
	}
	w, err := r.moveOurs(ctx, tip)
	if err != nil {
		return "", fmt.Errorf("checking out the worker's commit, which is kept as %s: %w", ref, err)
	}
	w.state.Captured, w.state.Foreign, w.state.Replayed = tip, foreign, replayed{}
	return tip, w.saveState()
}

// sign returns the new tip after signing the job's own commits, if the user signs theirs.
func (g git) sign(ctx context.Context, base, tip string, foreign []string) (string, error) {
	if signs, err := g.signs(ctx); !signs {
		return tip, err
	}
	commits, err := g.commits(ctx, tip, "^"+base)
	if err != nil {
		return "", err
	}
	signed := map[string]string{}
	for _, c := range commits {
		if slices.Contains(foreign, c.id) {
			continue
		}
		for i, parent := range c.parents {
			c.parents[i] = cmp.Or(signed[parent], parent)
		}
		if signed[c.id], err = g.publishable(ctx, c); err != nil {
			return "", err
		}
	}
	return cmp.Or(signed[tip], tip), nil
}
