package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

// verify passes only if the worktree held the commit to be pushed both before and after the checks.
func (w *work) verify(ctx context.Context, commit string) error {
	if len(w.Job.Verify) == 0 {
		return nil
	}
	before, err := w.checkoutState(ctx)
	if err != nil {
		return err
	}
	if before.Head != commit {
		return fmt.Errorf("cannot verify %.12s, since the worktree has moved to %.12s", commit, before.Head)
	}
	// What setup did to tracked files is left out of every commit, and a fresh checkout would get it again.
	if edited := changedFiles(worktree.CheckoutState{}, before); edited != "" {
		if w.Job.Agent == nil && len(w.Job.Setup) == 0 {
			return fmt.Errorf("cannot verify, since changes to %s are not in the commit", edited)
		}
		fmt.Fprintf(w.log, "Checking with setup's changes to %s, which are not in the commit.\n", edited)
	}
	err = w.shell(ctx, stepVerify, w.Job.Verify)
	_ = w.tree().FinishVerify(context.WithoutCancel(ctx)) // Without it, the user's checkout is only left alone.
	if err != nil {
		return checksFailed{err}
	}
	after, err := w.checkoutState(ctx)
	if err != nil {
		return err
	}
	if after.Head != commit {
		return fmt.Errorf("verify moved HEAD from %.12s to %.12s: agent.verify must only check, and not commit or switch branch", commit, after.Head)
	}
	if changed := changedFiles(before, after); changed != "" {
		w.state.Result.Output = printable(fmt.Sprintf("The checks passed but rewrote %s. Run them before you finish, and keep what they change.\n", changed))
		return checksFailed{fmt.Errorf("verify changed %s, so what passed is not what would be pushed: make agent.verify only check, or have the agent run it first", changed)}
	}
	return nil
}

func (w *work) checkoutState(ctx context.Context) (worktree.CheckoutState, error) {
	if err := checkWorktree(w.Job.Worktree); err != nil {
		return worktree.CheckoutState{}, err
	}
	return w.tree().State(ctx)
}

// changedFiles names the first few files that differ between two states, or is empty.
func changedFiles(before, after worktree.CheckoutState) string {
	const shown = 3
	paths := slices.Sorted(maps.Keys(after.Changed))
	paths = slices.DeleteFunc(paths, func(path string) bool { return after.Changed[path] == before.Changed[path] })
	if len(paths) > shown {
		return fmt.Sprintf("%.200s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return fmt.Sprintf("%.200s", strings.Join(paths, ", "))
}
