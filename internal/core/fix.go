package core

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// Fixed says how far an order to fix came, also if it failed.
type Fixed struct {
	// Run is the zero value if none was found.
	Run feedback.Run
	// Ordered is set if there was something to send. A note is then stored as an item.
	Ordered bool
}

// Fix reads a run, dispatches its new items with the note if there is one, and waits for the result.
// As on GitHub, a note sends work that waits back to the agent.
func (c *Core) Fix(ctx context.Context, name Name, note string) (Fixed, error) {
	if err := checkTyped("the note", note); note != "" && err != nil {
		return Fixed{}, err
	}
	runs, syncErr := c.SyncNow(ctx, Selection{Run: name})
	if len(runs) == 0 {
		return Fixed{}, syncErr
	}
	run := runs[0]
	if note == "" {
		ordered, err := c.sendNew(ctx, run)
		return Fixed{run, ordered}, errors.Join(syncErr, err)
	}
	if err := c.Dispatcher.CheckAgent(run); err != nil {
		return Fixed{Run: run}, errors.Join(syncErr, err)
	}
	chosen, err := c.chooseAndSend(ctx, run, func(state *feedback.State, usage feedback.Usage) ([]*feedback.Item, error) {
		return c.itemsToFix(state, usage, feedback.PostedOrder{}, strings.TrimSpace(note))
	})
	if chosen && !c.DryRun && errors.As(err, new(*decide.Refusal)) {
		err = fmt.Errorf("%w\nYour note is kept; send it with: %s", err, c.WithPolicy("reviewloop fix "+run.ID()))
	}
	return Fixed{run, chosen}, errors.Join(syncErr, err)
}

// sendNew sends a run's new items and waits for the result, also for those that the operator has sent already.
func (c *Core) sendNew(ctx context.Context, run feedback.Run) (bool, error) {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return false, err
	}
	items := state.With(feedback.New)
	if atWork(state.Unsettled()) && !c.DryRun {
		items = append(items, state.With(feedback.Queued)...)
	}
	return len(items) > 0, c.send(ctx, run, items)
}

// chooseAndSend stores a choice of items, and then sends them and waits for the result. It reports whether the choice was stored.
func (c *Core) chooseAndSend(ctx context.Context, run feedback.Run, choose func(*feedback.State, feedback.Usage) ([]*feedback.Item, error)) (bool, error) {
	var items []*feedback.Item
	var sentBack bool
	err := c.Store.UpdateWithUsage(ctx, run.Key, decide.Horizon(c.Policy(), c.Now()), func(state *feedback.State, usage feedback.Usage) (err error) {
		items, err = choose(state, usage)
		sentBack = state.Unsettled() != nil && state.Unsettled().Cancel == feedback.Revised
		return err
	})
	switch {
	case err != nil:
		return false, err
	case sentBack && c.DryRun:
		c.Report(feedback.Event{Time: c.Now(), Kind: feedback.EventDispatch, Run: run.ID(), Message: "would send the work that waits back to the agent, with your note"})
		return true, nil
	case sentBack:
		if _, err := c.Dispatcher.Advance(ctx, run.Key); err != nil {
			return true, fmt.Errorf("%w\nYour note is kept; send it with: %s", err, c.WithPolicy("reviewloop fix "+run.ID()))
		}
	}
	return true, c.send(ctx, run, items)
}

func (c *Core) send(ctx context.Context, run feedback.Run, items []*feedback.Item) error {
	var ids []int64
	for _, item := range items {
		ids = append(ids, item.ID)
	}
	return errors.Join(c.order(ctx, run, ids, anyItem), c.finishOrders(ctx))
}
