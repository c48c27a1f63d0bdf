package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// ErrGoesOn marks the error of an order that has not failed, but cannot be seen through at present.
var ErrGoesOn = errors.New("the dispatch goes on")

// Follow sees a run's dispatch through, until it is settled or waits for a person.
func (c *Core) Follow(ctx context.Context, key int64) error {
	if c.DryRun {
		return nil
	}
	if err := c.Dispatcher.Follow(ctx, key); err != nil {
		err = fmt.Errorf("your order is stored and %w, but it cannot finish now: %w", ErrGoesOn, err)
		return feedback.Advice{Err: err, Command: "the operator or `" + c.WithPolicy("reviewloop review sync") + "` will settle it"}
	}
	return nil
}

// seeThrough follows a dispatch, and reports its end even if a running operator was the one to settle it.
func (c *Core) seeThrough(ctx context.Context, key int64, id string) error {
	if err := c.Follow(ctx, key); err != nil {
		return err
	}
	state, err := c.Store.State(ctx, key)
	if err == nil {
		c.Dispatcher.ReportEnd(state, state.Dispatch(id))
	}
	return err
}

// Unfinished is the error of an order whose dispatch ended with its work undone.
type Unfinished struct {
	Outcome feedback.Outcome
	Reason  string
}

func (u Unfinished) Error() string { return u.Reason }

// failureOf returns an error if a dispatch left its work undone.
func (c *Core) failureOf(ctx context.Context, key int64, id string) error {
	state, err := c.Store.State(ctx, key)
	if err != nil {
		return err
	}
	run, done := state.Run.ID(), state.Dispatch(id)
	if done.Stage == feedback.Awaiting {
		c.Report(feedback.Event{Time: c.Now(), Kind: feedback.EventSettle, Run: run, Message: done.WhyWaiting() + "; see: " + c.WithPolicy("reviewloop diff "+run)})
	}
	reason := whyUnfinished(state, done)
	if reason == "" {
		return nil
	}
	err = fmt.Errorf("%s: %w", run, Unfinished{done.Outcome, reason})
	if done.Outcome != feedback.Failed && done.Outcome != feedback.Completed {
		return err
	}
	return feedback.Advice{Err: err, Command: "see: " + c.WithPolicy("reviewloop logs "+run), Control: "the agent's log is on the run's page"}
}

// whyUnfinished is empty unless the dispatch has ended without dealing with all of its items.
func whyUnfinished(state *feedback.State, d *feedback.Dispatch) string {
	switch {
	case d.Stage != feedback.Settled:
		return ""
	case d.Outcome != feedback.Completed:
		return d.Reason
	}
	for _, sent := range d.Batch {
		item := state.Item(sent.Item)
		claim, _ := d.Claim(sent.Item)
		if item.Attempts > 0 && (item.Status == feedback.New || item.Status == feedback.Held) && claim.Outcome != feedback.ClaimNeedsHuman {
			return fmt.Sprintf("item %d is not dealt with: %s", item.ID, item.Reason)
		}
	}
	return ""
}
