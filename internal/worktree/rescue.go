package worktree

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// Rescue saves all that the checkout holds beyond base under refs/reviewloop/backup/<id>, and
// puts the checkout back at base. It returns that ref, or "" if there was never anything to save.
//
// The user's checkout is put back only if it is exactly as Capture, Replay or WriteFeedback left it.
func (t Tree) Rescue(ctx context.Context, id, base string) (ref string, err error) {
	ref, err = backupRef(id)
	if err := errors.Join(err, checkCommits(base)); err != nil {
		return "", err
	}
	if t.UserDir != "" && !exists(filepath.Join(t.UserDir, ".git")) {
		return "", nil
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if r.user != nil {
		err = r.rescueUsers(ctx, ref, base)
	} else {
		err = r.rescueOurs(ctx, ref, base)
	}
	saved, lookErr := r.git.resolve(ctx, ref)
	if saved == "" {
		ref = ""
	}
	return ref, errors.Join(err, lookErr)
}

func (r *repository) rescueOurs(ctx context.Context, ref, base string) error {
	if known, err := r.git.resolve(ctx, base); known == "" { // The clone is new: the job's is gone.
		return err
	}
	w, s, err := r.inspect(ctx)
	if err != nil {
		return err
	}
	if s == nil { // Only commits can be saved. The next Prepare makes the worktree anew.
		tips, err := r.tips(ctx)
		for _, tip := range tips {
			if tip != base {
				err = errors.Join(err, keep(ctx, r.git, r.common, ref, tip))
			}
		}
		return err
	}
	if err := w.saveBeyond(ctx, ref, base, *s); err != nil {
		return err
	}
	if s.Head != base {
		// Setup's files may be in the agent's commits, and must stay on disk.
		if s.Tree, _, err = w.strip(ctx, base, s.Tree); err != nil {
			return err
		}
	}
	if s.Tree, err = w.withoutIgnored(ctx, base, s.Tree); err != nil {
		return err
	}
	r.follow(w)
	if err := w.reset(ctx, s, base, r.online); err != nil {
		return err
	}
	return w.renew(ctx)
}

func (r *repository) rescueUsers(ctx context.Context, ref, base string) error {
	w := r.user
	if w.state.Run != "" && w.state.Run != r.Name { // Another run has had the checkout since, which was clean then.
		return nil
	}
	s, err := w.snapshot(ctx, base)
	if err != nil {
		return err
	}
	if err := w.saveBeyond(ctx, ref, base, s); err != nil {
		return err
	}
	baseTree, err := w.treeOf(ctx, base)
	if err != nil {
		return err
	}
	atReplay := w.state.Replayed.visited(s.Head)
	// A rollback that was killed has put the files back, but not the branch.
	halfBack := s.Tree == baseTree && s.Staged == "" && s.Head != base && (atReplay || s.Head == w.state.Job.Head)
	jobs := s.position == w.state.Job || (atReplay && w.untouched(s)) || halfBack
	if !jobs || s.Branch != w.state.Branch {
		return nil
	}
	if err := w.rollBack(ctx, s, base); err != nil {
		return err
	}
	w.state.Job, w.state.Replayed = position{}, replayed{}
	if err := w.saveState(); err != nil || !atReplay {
		return err
	}
	return w.updateSubmodules(ctx, r.online)
}

// saveBeyond saves s unless it is base with, at most, our own feedback documents.
func (w *workspace) saveBeyond(ctx context.Context, ref, base string, s snapshot) error {
	if s.Head == base && s.Branch == w.state.Branch && s.Staged == "" && len(w.changedSubmodules(s)) == 0 {
		changes, err := w.changes(ctx, base, s.Tree)
		if err != nil || !slices.ContainsFunc(changes, func(c change) bool { return !isFeedback(c.Path) }) {
			return err
		}
	}
	return w.save(ctx, ref, s)
}

// StandsAt reports whether the user's checkout is at commit, with nothing in it but what verify left.
func (t Tree) StandsAt(ctx context.Context, commit string) bool {
	r, err := t.look(ctx)
	if err != nil || r.user == nil {
		return false
	}
	st, err := r.checkUsers(ctx, r.user.state.spared()...)
	return err == nil && st.head == commit
}

// DropBackup deletes the backup of a job whose commit was published, unless it holds more than that commit.
func (t Tree) DropBackup(ctx context.Context, id, commit string) error {
	ref, err := backupRef(id)
	if err := errors.Join(err, checkCommits(commit)); err != nil {
		return err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	if saved, err := r.git.resolve(ctx, ref); saved != commit {
		return err
	}
	return r.git.run(ctx, "update-ref", "-d", ref, commit)
}
