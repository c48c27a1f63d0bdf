package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// An order that was posted on GitHub is stored by a reading, taken in one transaction with its effect
// and its reaction, and then finished in steps that start from what is stored.

// TakeOrders takes a run's orders as they were written, until one has to wait. It starts nothing slow.
func (c *Core) TakeOrders(ctx context.Context, state *feedback.State) error {
	return errors.Join(c.noteWaiting(ctx, state), c.takeOrders(ctx, state.Run.Key))
}

// refreshAndTakeOrders is the reading before a start or a push, which a stop, a pause or an ignore must still prevent.
func (c *Core) refreshAndTakeOrders(ctx context.Context, run feedback.Run) (feedback.Snapshot, error) {
	snapshot, err := c.Ingest.Refresh(ctx, run)
	if err != nil || c.DryRun {
		return snapshot, err
	}
	return snapshot, c.takeOrders(ctx, run.Key)
}

// noteWaiting reads the pull request once when work begins to wait. That tells an order from just before from one just after, which GitHub's times cannot.
func (c *Core) noteWaiting(ctx context.Context, state *feedback.State) error {
	if !state.WaitsUnnoted() {
		return nil
	}
	err := c.Store.Update(ctx, state.Run.Key, func(state *feedback.State) error {
		state.NoteWaiting(c.Now())
		return nil
	})
	if err == nil {
		if err := c.Ingest.RefreshFeedback(ctx, state.Run); err != nil {
			c.Log.Debug("could not read a pull request whose work waits", "run", state.Run.ID(), "error", err)
		}
	}
	return err
}

func (c *Core) takeOrders(ctx context.Context, key int64) error {
	for {
		state, err := c.Store.State(ctx, key)
		if err != nil {
			return err
		}
		order := state.Run.Orders.Next()
		if order == nil || state.MustWait(*order) {
			return nil
		}
		if err := c.takeOrder(ctx, state.Run, *order); err != nil {
			return fmt.Errorf("taking the order “%s” on %s: %w", order.Text, state.Run.ID(), err)
		}
	}
}

func (c *Core) takeOrder(ctx context.Context, run feedback.Run, order feedback.PostedOrder) error {
	// Another process may get there first.
	update := func(change func(*feedback.State, feedback.Usage) error) error {
		return c.Store.UpdateWithUsage(ctx, run.Key, decide.Horizon(c.Policy(), c.Now()), func(state *feedback.State, usage feedback.Usage) error {
			if next := state.Run.Orders.Next(); next == nil || next.Number != order.Number {
				return nil
			}
			return change(state, usage)
		})
	}
	moot, err := c.isMoot(ctx, run, order)
	if err == nil && !moot && order.Refusal == "" {
		order.Refusal, err = c.distrustOf(ctx, run, order)
	}
	if err != nil {
		return err
	}
	var refusal error
	if !moot && order.Refusal == "" {
		err := update(func(state *feedback.State, usage feedback.Usage) error {
			if refusal = c.apply(state, usage, state.Run.Orders.Next()); refusal == nil {
				state.Acknowledge(order, feedback.Accepted, c.Now())
			}
			return refusal
		})
		if refusal == nil {
			return err
		}
		order.Refusal = refusal.Error()
	}
	return update(func(state *feedback.State, _ feedback.Usage) error {
		if state.Run.Orders.Close(order.Number); !moot {
			c.announceOrder(state, order, "was not carried out: "+order.Refusal)
		}
		if refusal != nil {
			state.Acknowledge(order, feedback.Refused, c.Now())
		}
		return nil
	})
}

// isMoot reports whether an order's comment is gone, or another machine of the user's has accepted it.
func (c *Core) isMoot(ctx context.Context, run feedback.Run, order feedback.PostedOrder) (bool, error) {
	if order.Claimed {
		return false, nil
	}
	_, found, err := c.GitHub.FindPosted(ctx, run.PR, feedback.Write{Kind: feedback.WriteReact, Subject: order.Comment, Reaction: feedback.Accepted})
	switch {
	case errors.Is(err, feedback.ErrGone):
		return true, nil
	case err == nil:
		// An edit of an order that we accepted is still news.
		if found = found && !order.Edited; found {
			c.Log.Info("left out an order that has your reaction already", "run", run.ID(), "order", order.Text)
		}
		return found, nil
	case errors.Is(err, feedback.ErrPermanent), order.Refusal != "", order.Verb == feedback.VerbStop, order.Verb == feedback.VerbPause: // Repeating these does no harm.
		return false, ctx.Err()
	}
	return false, err
}

// distrustOf says why an order must not run, as far as that depends on the policy and on other runs.
func (c *Core) distrustOf(ctx context.Context, run feedback.Run, order feedback.PostedOrder) (string, error) {
	if age := c.Policy().For(run.PR.Repo).ReviewFeedback.BacklogAge; age > 0 && c.Now().Sub(order.WrittenAt) > age {
		return "it is older than backlog_age; write it again if it still holds", nil
	}
	states, err := c.Store.Watched(ctx)
	// What this run's own agent posted was read before its access counted as over.
	if slices.ContainsFunc(states, func(other *feedback.State) bool {
		return other.Run.Key != run.Key && other.AgentCouldPost(order.WrittenAt)
	}) {
		return feedback.RefusalMayBeTheAgents, nil
	}
	return "", err
}

func (c *Core) announceOrder(state *feedback.State, order feedback.PostedOrder, outcome string) {
	message := safetext.RedactedLine("your comment “"+order.Text+"” "+outcome, 2000, c.Secrets()...)
	state.Announce(feedback.Alert{Time: c.Now(), Intent: string(intents.EscalateBlocked), Message: message}, nil)
}

// FinishOrder sees an order that was taken to its end, and alerts if that is a failure. After an error it is still open.
func (c *Core) FinishOrder(ctx context.Context, key, number int64) error {
	state, order, err := c.openOrder(ctx, key, number)
	if order == nil {
		return err
	}
	if d := state.Unsettled(); d != nil && (d.ID == order.Dispatch || order.Verb == feedback.VerbFix || order.Verb == feedback.VerbUndo) {
		if err := c.Dispatcher.Follow(ctx, key); err != nil {
			return err
		}
		if state, order, err = c.openOrder(ctx, key, number); order == nil {
			return err
		}
	}
	failure := c.finish(ctx, state, *order)
	return c.Store.Update(ctx, key, func(state *feedback.State) error {
		switch d := state.Unsettled(); {
		case state.Run.Orders.Order(number) == nil: // It was called off.
		case failure != nil && atWork(d) && slices.Contains(state.Begun(*order), d): // Settling is tried again.
			return failure
		case failure != nil:
			c.announceOrder(state, *order, "failed: "+failure.Error())
		}
		state.Run.Orders.Close(number)
		return nil
	})
}

func (c *Core) openOrder(ctx context.Context, key, number int64) (*feedback.State, *feedback.PostedOrder, error) {
	state, err := c.Store.State(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	return state, state.Run.Orders.Order(number), nil
}

// finish does what no dispatch has begun of an order, and returns how all of it went.
func (c *Core) finish(ctx context.Context, state *feedback.State, order feedback.PostedOrder) (failure error) {
	run, begun := state.Run, state.Begun(order)
	switch {
	case order.Verb == feedback.VerbPublish:
		return c.failureToPush(ctx, run, order.Dispatch)
	case order.Verb == feedback.VerbUndo && len(begun) > 0:
		return c.failureToPush(ctx, run, begun[0].ID)
	case order.Verb == feedback.VerbUndo:
		return c.Undo(ctx, run, order.Dispatch)
	}
	for _, d := range begun {
		failure = errors.Join(failure, c.failureOf(ctx, run.Key, d.ID))
	}
	return errors.Join(failure, c.order(ctx, run, state.Unsent(order), order.Sends))
}
