package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// Push moves the remote branch from expected to commit, and does nothing else. If the branch is
// not at expected, the error is ErrHeadMoved or ErrBranchGone. If the remote says no, it is *Refused.
func (t Tree) Push(ctx context.Context, commit, expected string) error {
	if err := errors.Join(checkCommits(commit, expected), checkRemote(t.URL, t.Branch)); err != nil {
		return err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	if descends, err := r.git.contains(ctx, commit, expected); err != nil {
		return err
	} else if !descends {
		return fmt.Errorf("not pushing %.12s: it does not descend from %.12s, so it would rewrite the branch", commit, expected)
	}
	if err := r.checkGitlinks(ctx, commit, expected); err != nil {
		return err
	}
	if err := r.pushLFS(ctx, commit, expected); err != nil {
		return explainRefusal(err)
	}
	ref := "refs/heads/" + t.Branch
	err = r.online(r.git).config("advice.pushUpdateRejected=false").run(ctx,
		"push", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--no-force-if-includes",
		"--force-with-lease="+ref+":"+expected, "--", t.URL, commit+":"+ref)
	if err != nil {
		return r.explainPush(ctx, err, commit, expected)
	}
	// Without this ref, pruning the worktree would take the pushed commit for unsaved work.
	_ = r.git.run(ctx, "update-ref", t.runRef("head"), commit)
	r.noteRemoteHead(ctx, commit)
	return nil
}

// Restores reports whether pushing commit onto head would bring back commits that the agent pulled and someone has since removed.
func (t Tree) Restores(ctx context.Context, commit, head string) (bool, error) {
	r, err := t.look(ctx)
	if err := errors.Join(err, checkCommits(commit, head)); err != nil {
		return false, err
	}
	pulled := r.workspace().state.Pulled
	if len(pulled) == 0 {
		return false, nil
	}
	added, err := r.git.commitIDs(ctx, commit, "^"+head)
	return slices.ContainsFunc(added, func(id string) bool { return slices.Contains(pulled, id) }), err
}

// Unreachable reports whether a push failed on the way, and was not refused. It is worth another try.
func Unreachable(err error) bool {
	if says(err, "Internal Server Error", "(failure)", "cannot lock ref") { // The remote rejects, but for a fault of its own.
		return true
	}
	return !says(err, "rejected]", "returned error: 4", "HTTP 4", "Permission", "denied") &&
		says(err, "returned error: 5", "RPC failed", "unable to access", "Could not resolve host", "Connection", "hung up unexpectedly")
}

// explainPush asks the remote what became of the branch. A push can land and lose its answer.
func (r *repository) explainPush(ctx context.Context, failure error, commit, expected string) error {
	head, err := r.fetch(ctx, r.URL, r.Branch, "head")
	switch {
	case errors.Is(err, ErrBranchGone):
		return err
	case err != nil || head == expected:
		return explainRefusal(failure)
	}
	if landed, _ := r.git.contains(ctx, head, commit); landed {
		r.noteRemoteHead(ctx, head)
		return nil
	}
	return fmt.Errorf("%w: %w", ErrHeadMoved, failure)
}

// workspace is the run's checkout. Ours may be gone from disk.
func (r *repository) workspace() *workspace {
	if r.user != nil {
		return r.user
	}
	return r.ours()
}

// checkGitlinks refuses to publish a pointer to a submodule commit that no one else can fetch.
func (r *repository) checkGitlinks(ctx context.Context, tip, expected string) error {
	commits, err := r.git.commits(ctx, tip, "^"+expected)
	if err != nil {
		return err
	}
	w := r.workspace()
	changes, err := r.git.changesBy(ctx, slices.DeleteFunc(commits, func(c commit) bool { return slices.Contains(w.state.Foreign, c.id) }))
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.New.Mode != modeGitlink {
			continue
		}
		// A moved submodule keeps a commit that the branch already named.
		if slices.ContainsFunc(changes, func(gone change) bool { return gone.New.absent() && gone.Old == c.New }) {
			continue
		}
		if published, err := w.published(ctx, c.Path, c.New.ID, r.online); ctx.Err() != nil || Unreachable(err) {
			return cmp.Or(ctx.Err(), err)
		} else if !published {
			return fmt.Errorf("not pushing: the submodule %q points at %.12s, which its remote is not known to have; push that commit first", c.Path, c.New.ID)
		}
	}
	return nil
}
