package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Reopen undoes Capture's commit and what verify has done since, so that the agent can carry on
// and the next Capture makes one commit of it all. The backup ref keeps the commit until then.
//
// It returns the files that verify had made, which it has removed. In the user's checkout it
// changes no file: FinishVerify has set new ones aside, and any other change is an error.
func (l Local) Reopen(ctx context.Context, base string) (leftovers []string, err error) {
	w, err := l.open(ctx, base)
	if err != nil {
		return nil, err
	}
	defer w.close(ctx, &err)
	s, err := w.snapshot(ctx, base)
	if err != nil {
		return nil, err
	}
	if s.Head != w.state.Captured || s.Branch != w.state.Branch || s.Unfinished != "" {
		return nil, errors.New("the worktree has left the agent's commit")
	}
	back, err := w.changes(ctx, s.Tree, s.Head)
	if err != nil {
		return nil, err
	}
	var stuck []string
	for _, c := range back {
		setups := slices.ContainsFunc(w.state.SetupEdits, func(e change) bool { return e.Path == c.Path })
		if !w.state.Ours || setups || c.Old.Mode == modeGitlink || c.New.Mode == modeGitlink {
			stuck = append(stuck, c.Path)
		} else if c.New.absent() {
			leftovers = append(leftovers, c.Path)
		}
	}
	if len(stuck) > 0 {
		return nil, fmt.Errorf("%s changed during verify, and cannot be put back", nameFiles(stuck))
	}
	if len(back) > 0 {
		if err := errors.Join(w.apply(ctx, back), w.run(ctx, "reset", "--quiet", "--")); err != nil {
			return nil, err
		}
	}
	// The index stays at the commit, or an ignored file that the agent added would drop out of the next.
	return leftovers, w.run(ctx, "update-ref", "-m", "reviewloop: back to the agent", "HEAD", w.state.Uncaptured, s.Head)
}

// Sweep removes the leftovers that Reopen named, where they were made again and the agent has not added them.
func (l Local) Sweep(ctx context.Context, leftovers []string) (err error) {
	if len(leftovers) == 0 {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // As in Capture, which follows.
	w, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer w.close(ctx, &err)
	st, err := w.status(ctx, "all")
	leftovers = slices.Sorted(slices.Values(leftovers))
	for _, path := range st.untracked {
		if _, found := slices.BinarySearch(leftovers, path); found {
			err = errors.Join(err, os.Remove(filepath.Join(l.Dir, path)))
		}
	}
	return err
}
