package dispatch

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Undo begins a dispatch that reverts the run's last fix. Advance pushes and proves it as it does a fix.
func (d *Dispatcher) Undo(ctx context.Context, key int64) (undo *feedback.Dispatch, err error) {
	lock, err := d.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	state, err := d.Store.State(ctx, key)
	if err != nil {
		return nil, err
	}
	fix, err := state.FixToUndo()
	if err == nil {
		err = d.expectFiles(ctx, state.Run)
	}
	if err != nil {
		return nil, err
	}
	tree := d.online(state.Run, d.AgentTree(state.Run, state.Run.Worktree, fix.Agent))
	head, err := tree.RemoteHead(ctx)
	if err != nil {
		return nil, err
	}
	commit, err := d.revert(ctx, tree, fix, head)
	if err != nil {
		return nil, err
	}
	err = d.Store.Update(ctx, key, func(state *feedback.State) error {
		undo = state.BeginUndo(newID(d.Now()), fix, head, commit, d.Now())
		return nil
	})
	return undo, err
}

func (d *Dispatcher) revert(ctx context.Context, tree worktree.Tree, fix *feedback.Dispatch, head string) (string, error) {
	commit, err := tree.Revert(ctx, fix.Base, fix.Commit, ownCommits(fix), head, func(message string) string { return safetext.CommitMessage(message, d.Secrets()...) + "\n" })
	if err != nil {
		return "", fmt.Errorf("cannot undo the fix %s: %w; revert it by hand if need be", feedback.ShortCommit(fix.Commit), err)
	}
	return commit, nil
}

func newID(now time.Time) string {
	return now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}
