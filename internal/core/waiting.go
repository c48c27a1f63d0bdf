package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// Leave is a person's word on work that waits.
type Leave struct {
	// Dispatch, if set, is the one that they saw.
	Dispatch string
	// TokenShapes publishes over what only looks like a credential, and Unchecked over a fix that could not be read whole.
	TokenShapes, Unchecked bool
}

// Publish pushes and answers the work that waits for a person, over the guards that hold it.
func (c *Core) Publish(ctx context.Context, run feedback.Run, leave Leave) error {
	var waived []feedback.Cause
	if leave.TokenShapes {
		waived = append(waived, feedback.CauseTokenShape)
	}
	if leave.Unchecked {
		waived = append(waived, feedback.CauseUnchecked)
	}
	err := c.instruct(ctx, run, func(d *feedback.Dispatch) error {
		if err := checkAwaiting(run, d, leave.Dispatch); err != nil {
			return err
		}
		leave.Dispatch = d.ID
		d.Release(waived...)
		return nil
	})
	if err != nil {
		return err
	}
	return c.failureToPush(ctx, run, leave.Dispatch)
}

// failureToPush is failureOf for an order to push, which has also failed if the work waits.
func (c *Core) failureToPush(ctx context.Context, run feedback.Run, id string) error {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	switch d := state.Dispatch(id); {
	case d.Stage == feedback.Awaiting:
		return fmt.Errorf("nothing was pushed: %s\nNext: %s", d.WhyWaiting(), c.Choices(run, d)[0])
	case d.Undoes != "" && !d.Pushed():
		return fmt.Errorf("the fix on %s was not undone: %s", run.ID(), d.Reason)
	}
	return c.failureOf(ctx, run.Key, id)
}

// Choices returns the commands that end a dispatch's waiting.
func (c *Core) Choices(run feedback.Run, d *feedback.Dispatch) (commands []string) {
	if publish := "reviewloop publish " + run.ID(); !d.HeldFor(feedback.CauseSecret) {
		if d.HeldFor(feedback.CauseTokenShape) {
			publish += " --allow-token-shapes"
		}
		if d.HeldFor(feedback.CauseUnchecked) {
			publish += " --allow-unchecked"
		}
		commands = append(commands, c.WithPolicy(publish))
	}
	if d.Undoes == "" {
		commands = append(commands, c.WithPolicy("reviewloop revise "+run.ID()+" --note TEXT"))
	}
	return append(commands, c.WithPolicy("reviewloop discard "+run.ID()))
}

// Discard drops the work that waits for a person. It is kept under a backup ref, and its items are held.
func (c *Core) Discard(ctx context.Context, run feedback.Run, id string) error {
	return c.instruct(ctx, run, func(d *feedback.Dispatch) error {
		if err := checkAwaiting(run, d, id); err != nil {
			return err
		}
		d.Cancel = feedback.Discarded
		return nil
	})
}

// Revise sends the work that waits back to the agent, which carries on from it with the note, and waits for the result.
func (c *Core) Revise(ctx context.Context, run feedback.Run, id, note string) error {
	if err := cmp.Or(checkTyped("the note", note), c.Dispatcher.CheckAgent(run)); err != nil {
		return err
	}
	p, now := c.Policy(), c.Now()
	var items []int64
	var typed *feedback.Item
	err := c.Store.UpdateWithUsage(ctx, run.Key, decide.Horizon(p, now), func(state *feedback.State, usage feedback.Usage) error {
		d := state.Unsettled()
		if err := checkAwaiting(run, d, id); err != nil {
			return err
		}
		if d.Undoes != "" {
			return fmt.Errorf("what waits on %s is a revert, which no agent made; publish or discard it", run.ID())
		}
		if refusal := decide.For(p, state, now).AdmitOrder(decide.NewLedger(p, usage, now)); refusal.Cause != decide.AwaitsPublish {
			return c.Suggesting(refusal)
		}
		for _, item := range state.With(feedback.Queued) {
			items = append(items, item.ID)
		}
		d.Cancel, typed = feedback.Revised, state.Type(strings.TrimSpace(note), now)
		return nil
	})
	if err == nil {
		err = c.Follow(ctx, run.Key)
	}
	if err != nil {
		return err
	}
	return errors.Join(c.order(ctx, run, append(items, typed.ID), anyItem), c.finishOrders(ctx))
}

// Reword replaces the agent's reply to an item of the work that waits. An empty text leaves only reviewloop's own line.
func (c *Core) Reword(ctx context.Context, run feedback.Run, id string, item int64, text string) error {
	switch text = strings.TrimSpace(text); {
	case len(text) > safetext.MaxReply:
		return BadInput{fmt.Errorf("the reply is longer than %d bytes; shorten it", safetext.MaxReply)}
	case text != "":
		if err := checkTyped("the reply", text); err != nil {
			return err
		}
	}
	text = safetext.Redact(text, c.Secrets()...)
	return c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		if err := checkAwaiting(run, state.Unsettled(), id); err != nil {
			return err
		}
		return state.Reword(item, text)
	})
}

// Undo pushes a revert of the run's last fix, takes back what was said about it, and holds its items.
// The id, if set, is that of the dispatch whose fix the person saw.
func (c *Core) Undo(ctx context.Context, run feedback.Run, id string) error {
	if err := c.Ingest.RefreshFeedback(ctx, run); err != nil {
		return err
	}
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	switch fix, err := state.FixToUndo(); {
	case err != nil:
		return err
	case id != "" && id != fix.ID:
		return fmt.Errorf("the last fix on %s is %s, and not the one that you saw, so nothing was undone", run.ID(), feedback.ShortCommit(fix.Commit))
	}
	undo, err := c.Dispatcher.Undo(ctx, run.Key)
	if err != nil {
		return err
	}
	if err := errors.Join(c.Follow(ctx, run.Key), c.finishOrders(ctx)); err != nil {
		return err
	}
	return c.failureToPush(ctx, run, undo.ID)
}

func checkAwaiting(run feedback.Run, d *feedback.Dispatch, id string) error {
	switch {
	case d == nil:
		return fmt.Errorf("nothing waits to be published on %s; `reviewloop status` shows what does", run.ID())
	case d.Stage != feedback.Awaiting:
		return StillAtWork(run)
	case d.Cancel != "":
		return fmt.Errorf("the work on %s is being %s already; `reviewloop review sync` finishes that", run.ID(), d.Cancel)
	case id != "" && id != d.ID:
		return fmt.Errorf("other work waits on %s than the one that you saw; look again with: reviewloop diff %[1]s", run.ID())
	}
	return nil
}

// StillAtWork is the error for a run whose dispatch has nothing to show yet.
func StillAtWork(run feedback.Run) error {
	return fmt.Errorf("the dispatch on %s is still at work; follow it with: reviewloop logs -f %[1]s", run.ID())
}
