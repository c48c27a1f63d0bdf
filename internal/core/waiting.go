package core

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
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
	if err := c.instruct(ctx, run, leave.release); err != nil {
		return err
	}
	return c.failureToPush(ctx, run, leave.Dispatch)
}

// PostWithheld posts the replies that assist mode holds back on a run. It pushes nothing.
func (c *Core) PostWithheld(ctx context.Context, run feedback.Run) error {
	waiting, err := c.Store.Waiting(ctx, store.GitHub)
	if err != nil {
		return err
	}
	err = c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		if !c.Writes.Release(state, waiting) {
			return feedback.Advice{Err: fmt.Errorf("assist mode holds back no reply on %s", run.ID()), Command: "`reviewloop status` shows what waits"}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.finishOrders(ctx)
}

// release gives the leave, and notes which dispatch got it.
func (l *Leave) release(state *feedback.State) error {
	d := state.Unsettled()
	if err := checkAwaiting(state.Run, d, l.Dispatch); err != nil {
		return err
	}
	var waived []feedback.Cause
	if l.TokenShapes {
		waived = append(waived, feedback.CauseTokenShape)
	}
	if l.Unchecked {
		waived = append(waived, feedback.CauseUnchecked)
	}
	l.Dispatch = d.ID
	d.Release(waived...)
	return nil
}

// failureToPush is failureOf for an order to push, which has also failed if the work waits.
func (c *Core) failureToPush(ctx context.Context, run feedback.Run, id string) error {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	switch d := state.Dispatch(id); {
	case d.Stage == feedback.Awaiting:
		return feedback.Advice{
			Err:     fmt.Errorf("nothing was pushed: %s", d.WhyWaiting()),
			Command: "go on with: " + c.Choices(run, d)[0], Control: "the choices are under its diff",
		}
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
	return c.instruct(ctx, run, func(state *feedback.State) error { return discard(state, id) })
}

func discard(state *feedback.State, id string) error {
	err := checkAwaiting(state.Run, state.Unsettled(), id)
	if err == nil {
		state.Unsettled().Cancel = feedback.Discarded
	}
	return err
}

// RestoreWork undoes Discard: the same work waits again. The id, if set, is that of the dispatch that the person saw.
func (c *Core) RestoreWork(ctx context.Context, run feedback.Run, id string) error {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	if d := state.Unsettled(); d != nil && d.Cancel == feedback.Discarded { // It is under way, or was cut short.
		if _, err := c.Dispatcher.Advance(ctx, run.Key); err != nil {
			return err
		}
	}
	if err := c.Dispatcher.Restore(ctx, run.Key, id); err != nil {
		return err
	}
	return c.finishOrders(ctx)
}

// Revise sends the work that waits back to the agent, which carries on from it with the note, and waits for the result.
func (c *Core) Revise(ctx context.Context, run feedback.Run, id, note string) error {
	if err := c.checkSending(run, "the note", note); err != nil {
		return err
	}
	_, err := c.chooseAndSend(ctx, run, func(state *feedback.State, usage feedback.Usage) ([]*feedback.Item, error) {
		return c.sendBack(state, usage, id, note)
	})
	return err
}

// sendBack has the work that waits end as revised, and returns the items to send again, with the note as one more.
func (c *Core) sendBack(state *feedback.State, usage feedback.Usage, id, note string) ([]*feedback.Item, error) {
	d := state.Unsettled()
	if err := checkAwaiting(state.Run, d, id); err != nil {
		return nil, err
	}
	if d.Undoes != "" {
		return nil, fmt.Errorf("what waits on %s is a revert, which no agent made; publish or discard it", state.Run.ID())
	}
	if refusal := c.gateOrder(state, usage); refusal.Cause != decide.AwaitsPublish {
		return nil, refusal
	}
	d.Cancel = feedback.Revised
	return append(state.With(feedback.Queued), state.Type(strings.TrimSpace(note), c.Now())), nil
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
	if err := checkUndo(state, id); err != nil {
		return err
	}
	undo, err := c.Dispatcher.Undo(ctx, run.Key)
	if err != nil {
		return err
	}
	if err := errors.Join(c.seeThrough(ctx, run.Key, undo.ID), c.finishOrders(ctx)); err != nil {
		return err
	}
	return c.failureToPush(ctx, run, undo.ID)
}

func checkUndo(state *feedback.State, id string) error {
	fix, err := state.FixToUndo()
	if err == nil && id != "" && id != fix.ID {
		err = fmt.Errorf("the last fix on %s is %s, and not the one that you saw, so nothing was undone", state.Run.ID(), feedback.ShortCommit(fix.Commit))
	}
	return err
}

func checkAwaiting(run feedback.Run, d *feedback.Dispatch, id string) error {
	switch {
	case d == nil:
		return feedback.Advice{
			Err:     fmt.Errorf("nothing waits to be published on %s", run.ID()),
			Command: "`reviewloop status` shows what does", Control: "its dispatches show what became of the work",
		}
	case d.Stage != feedback.Awaiting:
		return StillAtWork(run)
	case d.Cancel != "":
		return feedback.Advice{Err: fmt.Errorf("the work on %s is being %s already", run.ID(), d.Cancel), Command: "`reviewloop review sync` finishes that"}
	case id != "" && id != d.ID:
		return feedback.Advice{
			Err:     fmt.Errorf("other work waits on %s than the one that you saw", run.ID()),
			Command: "look again with: reviewloop diff " + run.ID(), Control: "read its diff first",
		}
	}
	return nil
}

// StillAtWork is the error for a run whose dispatch has nothing to show yet.
func StillAtWork(run feedback.Run) error {
	return feedback.Advice{
		Err:     fmt.Errorf("the dispatch on %s is still at work", run.ID()),
		Command: "follow it with: reviewloop logs -f " + run.ID(), Control: "its log is on the run's page",
	}
}

// NoSuchDispatch is the error for an id that names none of a run's dispatches.
func NoSuchDispatch(state *feedback.State, id string) error {
	known := "it has had none"
	if n := len(state.Dispatches); n > 0 {
		var ids []string
		for _, d := range state.Dispatches[max(n-5, 0):] {
			ids = append(ids, d.ID)
		}
		known = "the latest are " + strings.Join(ids, ", ")
	}
	return Unknown{fmt.Errorf("%s has no dispatch %q; %s", state.Run.ID(), id, known)}
}
