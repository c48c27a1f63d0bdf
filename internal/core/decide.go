package core

import (
	"context"
	"errors"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Screened returns the watched runs, screened under the present policy. The states are shared, and must not be changed.
func (c *Core) Screened(ctx context.Context) ([]*feedback.State, error) {
	states, err := c.Store.Watched(ctx)
	p, now := c.Policy(), c.Now()
	var stale []int64
	for _, state := range states {
		if state.NeedsScreening(screen.For(p, state, now).Judge) {
			stale = append(stale, state.Run.Key)
		}
	}
	if err != nil || len(stale) == 0 {
		return states, err
	}
	err = c.Store.UpdateAll(ctx, stale, func(state *feedback.State) error {
		screen.Apply(p, state, now)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.Store.Watched(ctx)
}

// Round is what the operator brings to a decision. A command brings nothing, and raises no alert.
type Round struct {
	Announce bool
	// Starting and Tried are as for decide.All.
	Starting, Tried map[int64]bool
}

// recordAtOnce bounds a transaction, so that other processes are not kept waiting.
const recordAtOnce = 200

// Decide applies the rules and the gate to screened runs, and stores the decisions that changed.
func (c *Core) Decide(ctx context.Context, states []*feedback.State, round Round) ([]*decide.Run, error) {
	p, now := c.Policy(), c.Now()
	usage, err := c.Store.Usage(ctx, decide.Horizon(p, now))
	if err != nil {
		return nil, err
	}
	runs := decide.All(p, states, usage, round.Starting, round.Tried, now)
	var changed []int64
	refusals := map[int64]*decide.Refusal{}
	for _, run := range runs {
		if key := run.State.Run.Key; run.Changed() || round.Announce && run.HasNews() {
			changed, refusals[key] = append(changed, key), run.Refusal
		}
	}
	if len(changed) == 0 {
		return runs, nil
	}
	if err := c.Store.PutRules(ctx, p.RuleSet().Fingerprint(), decide.BookOf(p.RuleSet())); err != nil {
		return runs, err
	}
	ledger := decide.NewLedger(p, usage, now)
	for keys := range slices.Chunk(changed, recordAtOnce) {
		// The run may have changed since it was read, so what is stored is decided on what is stored.
		err = errors.Join(err, c.Store.UpdateAll(ctx, keys, func(state *feedback.State) error {
			run := decide.For(p, state, now).Evaluate(ledger)
			if run.Wants {
				run.Refusal = refusals[state.Run.Key]
			}
			if round.Announce {
				run.Announce()
			}
			return run.Store()
		}))
	}
	// History grows only here, so an idle tick has nothing to trim. Failing to must not hold up a dispatch.
	if err := c.Store.TrimHistory(ctx, store.DefaultRetention, now); err != nil && ctx.Err() == nil {
		c.Log.Warn("could not remove old decisions", "error", err)
	}
	return runs, err
}

// Reconsider brings the stored decisions up to date after a person has changed something.
func (c *Core) Reconsider(ctx context.Context) error {
	if c.Policies == nil {
		return nil
	}
	states, err := c.Screened(ctx)
	if err == nil {
		_, err = c.Decide(ctx, states, Round{})
	}
	return err
}
