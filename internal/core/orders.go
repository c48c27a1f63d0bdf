package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// MaxTyped is the most bytes of typed feedback, or of a note.
const MaxTyped = 100_000

func checkTyped(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return BadInput{fmt.Errorf("%s is empty; say what the agent should do", what)}
	case len(text) > MaxTyped:
		return BadInput{fmt.Errorf("%s is longer than %d bytes; shorten it, or put it in a file on the branch and name that", what, MaxTyped)}
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return BadInput{fmt.Errorf("%s is not text; save it as UTF-8", what)}
	}
	return nil
}

// checkSending says why the user's words could plainly not be dispatched, before anything is changed for them.
func (c *Core) checkSending(run feedback.Run, what, text string) error {
	err := cmp.Or(checkTyped(what, text), c.Dispatcher.CheckAgent(run))
	if err == nil {
		_, err = c.GitHub.Token()
	}
	return err
}

// Iterate dispatches the user's own words on a run, and waits for the result.
func (c *Core) Iterate(ctx context.Context, name Name, text string) error {
	if err := checkTyped("the feedback", text); err != nil {
		return err
	}
	state, err := c.Discover(ctx, name)
	if err != nil {
		return err
	}
	id, err := c.Type(ctx, state.Run, text)
	if err != nil {
		return err
	}
	err = c.order(ctx, state.Run, []int64{id}, anyItem)
	if errors.As(err, new(*decide.Refusal)) {
		kept := fmt.Errorf("%w\nYour feedback is kept as item %d", err, id)
		err = feedback.Advice{Err: kept, Command: "send it with: " + c.WithPolicy("reviewloop fix "+state.Run.ID()), Control: "Dispatch sends it"}
	}
	return errors.Join(err, c.finishOrders(ctx))
}

// Type stores the user's words as an item of the run, unless it is plain that they could not be dispatched.
func (c *Core) Type(ctx context.Context, run feedback.Run, text string) (id int64, err error) {
	if err := c.checkSending(run, "the feedback", text); err != nil {
		return 0, err
	}
	p, now := c.Policy(), c.Now()
	var item *feedback.Item
	err = c.Store.UpdateWithUsage(ctx, run.Key, decide.Horizon(p, now), func(state *feedback.State, usage feedback.Usage) error {
		if refusal := c.gateOrder(state, usage); refusal != nil && !refusal.Transient() {
			return refusal
		}
		item = state.Type(strings.TrimSpace(text), now)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return item.ID, nil
}

// KeepPrompt stores the user's words as an item of the run, whatever the gate would say.
func (c *Core) KeepPrompt(ctx context.Context, run feedback.Run, text string) (item *feedback.Item, err error) {
	if err := checkTyped("the prompt", text); err != nil {
		return nil, err
	}
	err = c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		item = state.Type(strings.TrimSpace(text), c.Now())
		return nil
	})
	return item, err
}

// Dispatch sends the new items of the runs to their agents on a person's order,
// and waits for the results. It returns how many runs had any.
func (c *Core) Dispatch(ctx context.Context, runs []feedback.Run) (int, error) {
	return c.dispatch(ctx, runs, anyItem)
}

func anyItem(*feedback.Item) bool { return true }

// DispatchItems is Dispatch for those of the given items that are new, and have not been edited.
func (c *Core) DispatchItems(ctx context.Context, seen []Seen) error {
	runs, err := c.WatchedRuns(ctx)
	if err == nil {
		_, err = c.dispatch(ctx, runs, func(item *feedback.Item) bool { return slices.Contains(seen, Seen{item.ID, item.Version}) })
	}
	return err
}

func (c *Core) dispatch(ctx context.Context, runs []feedback.Run, wanted dispatch.Order) (int, error) {
	var work sync.WaitGroup
	places := make(chan struct{}, max(c.Policy().Agent.MaxConcurrent, 1))
	errs := make([]error, len(runs))
	ordered := 0
	for i, run := range runs {
		state, err := c.Store.State(ctx, run.Key)
		if errs[i] = err; err != nil {
			break
		}
		var ids []int64
		for _, item := range state.With(feedback.New) {
			if wanted(item) {
				ids = append(ids, item.ID)
			}
		}
		if len(ids) == 0 {
			continue
		}
		ordered++
		places <- struct{}{}
		work.Go(func() {
			defer func() { <-places }()
			errs[i] = c.order(ctx, run, ids, wanted)
		})
	}
	work.Wait()
	return ordered, errors.Join(append(errs, c.finishOrders(ctx))...)
}

// order sends each of the items once, in as many dispatches as they need.
func (c *Core) order(ctx context.Context, run feedback.Run, ids []int64, wanted dispatch.Order) error {
	before, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	var failures []error
	limited, past := map[string]bool{}, map[string]bool{}
	for _, d := range before.Dispatches {
		past[d.ID] = d.Stage == feedback.Settled
	}
	for waited := false; len(ids) > 0; {
		started, err := c.Dispatcher.Start(ctx, run.Key, func(item *feedback.Item) bool { return slices.Contains(ids, item.ID) && wanted(item) })
		if err != nil {
			if other := c.takenBy(ctx, run.Key, ids, past); other != nil {
				c.Log.Info("the feedback was sent already; waiting for the result", "run", run.ID())
				started, err = other, nil
			}
		}
		var refusal *decide.Refusal
		switch {
		case errors.Is(err, dispatch.ErrNothingToSend):
			return errors.Join(failures...)
		case errors.As(err, &refusal) && refusal.Transient():
			if !waited {
				c.Log.Info("waiting: "+refusal.Reason, "run", run.ID())
			}
			waited, err = true, c.MakeRoom(ctx)
		case refusal != nil && refusal.Next != "":
			err = c.Suggesting(refusal)
		case err == nil:
			past[started.ID] = true
			c.reconsiderRun(ctx, run.Key)
			if err = c.seeThrough(ctx, run.Key, started.ID); err != nil {
				break
			}
			if !limited[started.Agent] && c.fallsBack(ctx, run.Key, started.ID) {
				limited[started.Agent] = true
				break
			}
			ids = slices.DeleteFunc(ids, func(id int64) bool {
				return slices.ContainsFunc(started.Batch, func(batchItem feedback.BatchItem) bool { return batchItem.Item == id })
			})
			failures = append(failures, c.failureOf(ctx, run.Key, started.ID))
		}
		if err != nil {
			return errors.Join(append(failures, fmt.Errorf("%s: %w", run.ID(), err))...)
		}
	}
	return errors.Join(failures...)
}

// takenBy returns the dispatch, if any, in which the operator or another command has sent one of the items first.
func (c *Core) takenBy(ctx context.Context, key int64, ids []int64, past map[string]bool) *feedback.Dispatch {
	state, err := c.Store.State(ctx, key)
	if err != nil {
		return nil
	}
	for _, d := range slices.Backward(state.Dispatches) {
		if !past[d.ID] && slices.ContainsFunc(d.Batch, func(sent feedback.BatchItem) bool {
			item := state.Item(sent.Item)
			return slices.Contains(ids, sent.Item) && item != nil && item.Revision == sent.Revision && item.Status != feedback.New
		}) {
			return d
		}
	}
	return nil
}

// fallsBack reports whether a dispatch only met a limit, and a fallback is known to be free for its batch.
func (c *Core) fallsBack(ctx context.Context, key int64, id string) bool {
	state, stateErr := c.Store.State(ctx, key)
	usage, usageErr := c.Store.Usage(ctx, c.Now())
	if stateErr != nil || usageErr != nil || state.Dispatch(id).Outcome != feedback.Limited {
		return false
	}
	agent := state.Dispatch(id).Agent
	free, _ := decide.FirstFree(c.Policy().AgentsFor(state.Run.PR.Repo).Chain(agent), usage.AgentPauses, c.Now())
	return free != "" && free != agent
}

// RefusalOfOrder returns what the gate would say to a person's order now: nil if it would admit it.
func (c *Core) RefusalOfOrder(ctx context.Context, state *feedback.State) (*decide.Refusal, error) {
	p, now := c.Policy(), c.Now()
	usage, err := c.Store.Usage(ctx, decide.Horizon(p, now))
	if err != nil {
		return nil, err
	}
	return c.Suggesting(decide.For(p, state, now).RefusalOfOrder(decide.NewLedger(p, usage, now))), nil
}

func (c *Core) gateOrder(state *feedback.State, usage feedback.Usage) *decide.Refusal {
	p, now := c.Policy(), c.Now()
	return c.Suggesting(decide.For(p, state, now).AdmitOrder(decide.NewLedger(p, usage, now)))
}

// Suggesting returns the refusal, which may be nil, with a command that can be typed as it stands.
func (c *Core) Suggesting(refusal *decide.Refusal) *decide.Refusal {
	if refusal == nil {
		return nil
	}
	completed := *refusal
	completed.Next = c.WithPolicy(refusal.Next)
	return &completed
}

// MakeRoom settles what has finished, since there may be no operator to do it, and waits a moment.
func (c *Core) MakeRoom(ctx context.Context) error {
	if c.DryRun {
		return errors.New("an agent is at work, and a real run would wait for it")
	}
	if err := c.SettleFinished(ctx); err != nil {
		return err
	}
	return clock.Sleep(ctx, 250*time.Millisecond)
}

// SettleFinished settles every dispatch whose job has ended, without waiting for the others.
func (c *Core) SettleFinished(ctx context.Context) error {
	if c.DryRun {
		return nil
	}
	keys, err := c.Store.Unsettled(ctx)
	for _, key := range keys {
		_, advanceErr := c.Dispatcher.Advance(ctx, key)
		err = errors.Join(err, advanceErr)
	}
	return err
}

// finishOrders posts the replies and updates the decisions, as the operator would.
func (c *Core) finishOrders(ctx context.Context) error {
	if c.DryRun || ctx.Err() != nil {
		return nil //nolint:nilerr // The order has reported the interruption, and the outbox keeps its entries.
	}
	states, err := c.Store.Watched(ctx)
	for _, state := range states {
		err = errors.Join(err, c.noteWaiting(ctx, state))
	}
	_, flushErr := c.Writes.Flush(ctx)
	return errors.Join(err, flushErr, c.Reconsider(ctx))
}
