package worktree

import (
	"context"
	"errors"
)

// Reinstate undoes Rescue's rollback: it takes the checkout from base to the job's commit again.
// A checkout in which anybody has worked since is left as it is.
func (t Tree) Reinstate(ctx context.Context, base, commit string) error {
	if err := checkCommits(base, commit); err != nil {
		return err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	if r.user != nil {
		return r.reinstateUsers(ctx, base, commit)
	}
	w, s, err := r.inspect(ctx)
	if err == nil && s != nil && s.Head == base && w.untouched(*s) {
		_, err = r.moveOurs(ctx, commit)
	}
	return err
}

func (r *repository) reinstateUsers(ctx context.Context, base, commit string) error {
	w := r.user
	st, err := r.checkUsers(ctx, w.state.spared()...)
	if errors.As(err, new(*Blocked)) {
		return nil
	}
	if err != nil || st.head != base || st.branch != w.state.Branch || w.state.Run != r.Name {
		return err
	}
	// As after a replay, Rescue and Replay then know that it was we who moved the checkout.
	w.state.Replayed = replayed{Commit: commit, Result: commit, From: base}
	if err := w.saveState(); err != nil {
		return err
	}
	return r.moveUsers(ctx, st, commit)
}
