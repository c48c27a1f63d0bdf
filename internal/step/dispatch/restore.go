package dispatch

import (
	"context"
	"fmt"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Restore has discarded work wait for a person again. The id, if set, is that of the dispatch that they saw.
func (d *Dispatcher) Restore(ctx context.Context, key int64, id string) error {
	lock, err := d.lock(ctx, key)
	if err != nil {
		return err
	}
	defer lock.Close()
	state, err := d.Store.State(ctx, key)
	if err != nil {
		return err
	}
	work, err := state.WorkToRestore(id)
	if err != nil {
		return err
	}
	tree, p := d.AgentTree(state.Run, work.Worktree, work.Agent), d.Policy()
	if work.HasFix() && tree.Lost(ctx, work.Commit) {
		return Gone(tree, work.Commit)
	}
	err = d.Store.Update(ctx, key, func(state *feedback.State) error {
		if err := state.RestoreWork(work.ID, d.Now()); err != nil {
			return err
		}
		state.Run.HasFiles = true // They may have been pruned, and publishing makes them anew.
		screen.Apply(p, state, d.Now())
		return nil
	})
	// A revert and a worker's fix were never checked out here, and a secret was taken out again.
	if err != nil || !work.HasFix() || work.Undoes != "" || work.TaskQueue != "" || tree.UserDir != "" && work.HeldFor(feedback.CauseSecret) {
		return err
	}
	// This comes last: publishing needs only the commit, but a crash must not leave discarded work on the user's branch.
	if err := d.online(state.Run, tree).Reinstate(ctx, work.Base, work.Commit); err != nil {
		d.Log.Warn("could not check the restored work out again", "run", state.Run.ID(), "error", err)
	}
	return nil
}

// Gone is the error for a commit that the tree has lost.
func Gone(tree worktree.Tree, commit string) error {
	return fmt.Errorf("the agent's commit %s is gone, since %s was deleted or replaced", feedback.ShortCommit(commit), tree.GitDir())
}
