package dispatch

import (
	"context"
	"errors"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Prove asks the remote what has become of a run's fixes, if its head has moved since they were last checked.
// A check that fails changes no item.
func (d *Dispatcher) Prove(ctx context.Context, key int64) error {
	if d.DryRun {
		return nil
	}
	lock, err := d.lock(ctx, key)
	if err != nil {
		return err
	}
	defer lock.Close()
	state, err := d.Store.State(ctx, key)
	if err != nil {
		return err
	}
	run, fixes := state.Run, state.FixesToCheck()
	if len(fixes) == 0 {
		return nil
	}
	found, failure := d.survival(ctx, run, fixes)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(failure, d.Store.Update(ctx, key, func(state *feedback.State) error {
		for i, fix := range fixes {
			fix = state.Dispatch(fix.ID)
			if fix.TriedToProve(run.PR.Head); failure == nil {
				state.Prove(fix, found[i], d.Now())
			}
		}
		screen.Apply(d.Policy(), state, d.Now())
		return nil
	}))
}

func (d *Dispatcher) survival(ctx context.Context, run feedback.Run, fixes []*feedback.Dispatch) ([]feedback.Survival, error) {
	if err := d.expectFiles(ctx, run); err != nil {
		return nil, err
	}
	pushed := make([]worktree.PushedFix, len(fixes))
	for i, fix := range fixes {
		pushed[i] = worktree.PushedFix{Base: fix.Base, Commit: fix.Commit, Own: ownCommits(fix), Since: fix.ProvedAt()}
	}
	return d.OnlineTree(run, run.Worktree).Survival(ctx, pushed...)
}

func ownCommits(fix *feedback.Dispatch) []string {
	if fix.Inspection == nil || fix.Inspection.Commit != fix.Commit || fix.GitHubAccess { // Once an agent has pushed, the remote cannot tell its commits from those it pulled.
		return nil
	}
	return fix.Inspection.Own
}
