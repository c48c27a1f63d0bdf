package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (r *repository) prepareOurs(ctx context.Context) (string, error) {
	head, err := r.fetch(ctx, r.URL, r.Branch, "head")
	if err != nil {
		return "", err
	}
	w, err := r.moveOurs(ctx, head)
	if err != nil {
		return "", err
	}
	return head, w.admitJob(ctx)
}

// admitJob makes the last checks before a job, and forgets the one before.
func (w *workspace) admitJob(ctx context.Context) error {
	if err := w.checkIdentity(ctx); err != nil {
		return err
	}
	if err := w.checkFeedbackPath(ctx); err != nil {
		return err
	}
	if err := w.run(ctx, "update-ref", "--create-reflog", "-m", jobStart, "HEAD", w.state.Head, w.state.Head); err != nil {
		return err
	}
	if w.state.Ours {
		if err := w.noteIgnored(ctx); err != nil {
			return err
		}
	}
	w.state.Job, w.state.Replayed = position{}, replayed{}
	w.state.Captured, w.state.Merging, w.state.Foreign, w.state.Pulled = "", "", nil, nil
	return w.saveState()
}

// moveOurs leaves our worktree clean at target, after saving what is not in target or safe.
func (r *repository) moveOurs(ctx context.Context, target string, safe ...string) (*workspace, error) {
	safe = append(safe, target)
	w, s, err := r.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if s != nil {
		err = w.saveStrays(ctx, r.Name, *s, append(safe, w.state.Head)...)
	} else if err = r.discard(ctx, w, safe...); err == nil {
		w, err = r.create(target)
	}
	if err != nil {
		return nil, err
	}
	ready := s != nil && s.Head == target && w.state.Head == target && w.untouched(*s) && w.setupIntact(*s) && w.state.URL == r.URL
	r.follow(w)
	if !ready {
		if err = r.fetchLFS(ctx, w, target); err == nil {
			err = w.reset(ctx, s, target, r.online)
		}
	}
	if err != nil {
		return nil, err
	}
	return w, w.renew(ctx)
}

// follow puts the next of the job's repositories on a branch that has the name of the pull request's.
func (r *repository) follow(w *workspace) {
	w.state.URL, w.state.Follows, w.state.Branch, w.branch = r.URL, r.Branch, r.Branch, r.Branch
}

// reset forces our worktree from s (nil if it is empty) to target. Ignored files and setup's stay.
func (w *workspace) reset(ctx context.Context, s *snapshot, target string, online func(git) git) error {
	if err := w.forgetUnfinished(); err != nil {
		return err
	}
	if s != nil {
		// With exactly the snapshot in the index, the checkout removes those files and no others.
		if err := w.run(ctx, "read-tree", "--reset", s.Tree); err != nil {
			return err
		}
		if err := w.cleanSubmodules(ctx, *s); err != nil {
			return err
		}
	}
	if err := w.run(ctx, "checkout", "--quiet", "--force", "--detach", target, "--"); err != nil {
		return err
	}
	w.branch = w.state.Branch
	if err := w.updateSubmodules(ctx, online); err != nil {
		return err
	}
	if err := w.restoreSetup(ctx, target); err != nil {
		return err
	}
	// What is untracked now is nobody's fix: setup made it, or only the old .gitignore hid it.
	// The list is made anew because a folder of setup's may have become part of the branch.
	st, err := w.status(ctx, "normal")
	if err != nil {
		return err
	}
	w.state.Kept = leftBehind(st)
	w.state.Head = target
	if err := os.RemoveAll(filepath.Join(w.gitDir, fillingFile)); err != nil {
		return err
	}
	return w.saveState()
}

// Remove deletes our worktree, after backing up unsaved work, and frees the objects that only this run needed.
// The user's checkout loses only the refs that we fetched into.
func (t Tree) Remove(ctx context.Context) error {
	if !exists(t.GitDir()) && (t.UserDir != "" || !exists(t.Dir())) {
		return nil
	}
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	if r.user != nil {
		return r.deleteRefs(ctx, t.runRef("head"), t.runRef("base"))
	}
	if err := r.removeWorktree(ctx); err != nil {
		return err
	}
	if err := r.forgetRun(ctx); err != nil {
		return err
	}
	_ = r.collect(ctx) // The next run that is removed tries again.
	return nil
}

func (r *repository) deleteRefs(ctx context.Context, refs ...string) error {
	for _, ref := range refs {
		clearRefLock(r.common, ref)
		if err := r.git.run(ctx, "update-ref", "-d", ref); err != nil {
			return err
		}
	}
	return nil
}

func (r *repository) removeWorktree(ctx context.Context) error {
	w, s, err := r.inspect(ctx)
	if err != nil {
		return err
	}
	if s == nil {
		return r.discard(ctx, w, r.runRef("head"))
	}
	if err := errors.Join(w.saveStrays(ctx, r.Name, *s, w.state.Head, r.runRef("head")), w.saveJobsRefs(ctx),
		r.dropPrivateBranch(ctx, s.Head, w.state.Head), w.link(string(w.job))); err != nil {
		return err
	}
	// No ref can hold a repository that someone made inside the worktree.
	for _, path := range slices.Concat(s.status.untracked, w.state.Kept) {
		if dir := filepath.Join(w.dir, path); strings.HasSuffix(path, "/") && filepath.IsLocal(path) && exists(filepath.Join(dir, ".git", "HEAD")) {
			err = errors.Join(err, r.setAside(dir))
		}
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(w.dir); err != nil {
		return err
	}
	return r.throwAway(string(w.job), w.gitDir)
}
