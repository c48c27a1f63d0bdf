package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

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
	if err != nil {
		return err
	} else if found != "" { // It may be here for another run.
		return r.pin(ctx, commit)
	}
	if _, err := r.fetch(ctx, url, branch, kind); err != nil && !errors.Is(err, ErrBranchGone) {
		return err
	}
	if found, err = r.git.resolve(ctx, commit); found == "" {
		return refusedUnless(err, &Unfit{fmt.Sprintf("the branch %s was rewritten or deleted, and no longer holds %.12s", branch, commit), true})
	}
	return nil
}

// Adopt takes in a worker's commits, and keeps them under the backup ref as Capture does. Those that are not
// as publishable makes them are made anew. It returns the last one, and fails with *Unfit for a bad bundle or key.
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
	tip, signErr := r.git.restyle(ctx, bases.Base, bundle.Commit, foreign)
	if err := keep(ctx, r.git, r.common, ref, cmp.Or(tip, bundle.Commit)); err != nil {
		return "", err
	}
	if w := r.ours(); w.job.exists() {
		w.git = r.git
		_ = w.showRefs(ctx) // It is for a person who takes over.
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

// restyle returns the new tip after remaking those of the job's own commits that are not in the user's style.
func (g git) restyle(ctx context.Context, base, tip string, foreign []string) (string, error) {
	style, styleErr := g.styleOn(ctx, base)
	commits, err := g.commits(ctx, tip, "^"+base)
	if err := errors.Join(styleErr, err); err != nil {
		return "", err
	}
	own := slices.DeleteFunc(commits, func(c commit) bool { return slices.Contains(foreign, c.id) })
	return g.remake(ctx, own, tip, func(c *commit) (bool, error) { return style.allows(*c), nil })
}
