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
	return c.screened(ctx, c.Store.Watched)
}

// Due returns the sorted keys of the watched runs that an agenda has due.
func (c *Core) Due(ctx context.Context, agenda *decide.Agenda) ([]int64, error) {
	p, now := c.Policy(), c.Now()
	versions, err := c.Store.WatchedVersions(ctx)
	if err != nil {
		return nil, err
	}
	pauses, err := c.Store.Usage(ctx, now)
	if err != nil {
		return nil, err
	}
	return agenda.Due(p, versions, pauses, now), nil
}

// ScreenedAmong is Screened for some keys, which must be sorted.
func (c *Core) ScreenedAmong(ctx context.Context, keys []int64) ([]*feedback.State, error) {
	return c.screened(ctx, func(ctx context.Context) ([]*feedback.State, error) { return c.Store.WatchedAmong(ctx, keys) })
}

func (c *Core) screened(ctx context.Context, read func(context.Context) ([]*feedback.State, error)) ([]*feedback.State, error) {
	states, err := read(ctx)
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
	return read(ctx)
}

// recordAtOnce bounds a transaction, so that other processes are not kept waiting.
const recordAtOnce = 200

// ApplyRules gives the screened runs their intents under the present policy.
func (c *Core) ApplyRules(ctx context.Context, states []*feedback.State) (*decide.Round, error) {
	p, now := c.Policy(), c.Now()
	usage, err := c.Store.Usage(ctx, decide.Horizon(p, now))
	return decide.ApplyRules(p, states, usage, now), err
}

// Record stores the decisions of a round that changed. With alert, which is for the operator alone, it also raises the alerts that are news.
func (c *Core) Record(ctx context.Context, round *decide.Round, alert bool) (err error) {
	p, now := round.Policy, round.Now
	var changed []int64
	refusals := map[int64]*decide.Refusal{}
	for _, run := range round.Runs {
		if key := run.State.Run.Key; run.Changed() || alert && run.HasNews() {
			changed, refusals[key] = append(changed, key), run.Refusal
		}
	}
	if len(changed) == 0 {
		return nil
	}
	if err := c.Store.PutRules(ctx, p.RuleSet().Fingerprint(), decide.BookOf(p.RuleSet())); err != nil {
		return err
	}
	ledger := decide.NewLedger(p, round.Usage, now)
	for keys := range slices.Chunk(changed, recordAtOnce) {
		// The run may have changed since it was read, so what is stored is decided on what is stored.
		err = errors.Join(err, c.Store.UpdateAll(ctx, keys, func(state *feedback.State) error {
			run := decide.For(p, state, now).Evaluate(ledger)
			if run.Wants {
				run.Refusal = refusals[state.Run.Key]
			}
			if alert {
				run.Announce()
			}
			return run.Store()
		}))
	}
	// History grows only here, so an idle tick has nothing to trim. Failing to must not hold up a dispatch.
	if err := c.Store.TrimHistory(ctx, store.DefaultRetention, now); err != nil && ctx.Err() == nil {
		c.Log.Warn("could not remove old decisions", "error", err)
	}
	return err
}

// Reconsider brings the stored decisions up to date after a person has changed something.
func (c *Core) Reconsider(ctx context.Context) error {
	if c.Policies == nil {
		return nil
	}
	states, err := c.Screened(ctx)
	if err != nil {
		return err
	}
	return c.redecide(ctx, states)
}

// reconsiderRun is Reconsider for a run whose dispatch has just begun. If that fails, the next tick makes up for it.
func (c *Core) reconsiderRun(ctx context.Context, key int64) {
	if c.DryRun {
		return
	}
	states, err := c.ScreenedAmong(ctx, []int64{key})
	if err == nil {
		err = c.redecide(ctx, states)
	}
	if err != nil && ctx.Err() == nil {
		c.Log.Warn("could not bring the run's decision up to date", "error", err)
	}
}

func (c *Core) redecide(ctx context.Context, states []*feedback.State) error {
	round, err := c.ApplyRules(ctx, states)
	if err != nil {
		return err
	}
	return c.Record(ctx, round.Gate(nil, nil), false)
}
