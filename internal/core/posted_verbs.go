package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

// apply gives an order from GitHub the effect of its command, and closes one that leaves nothing to do. After an error the state must not be saved.
func (c *Core) apply(state *feedback.State, usage feedback.Usage, order *feedback.PostedOrder) error {
	order.Taken, order.Earlier = true, len(state.Dispatches)
	switch order.Verb {
	case feedback.VerbFix:
		return c.applyFix(state, usage, order)
	case feedback.VerbPublish, feedback.VerbDiscard:
		return c.applyToWaiting(state, *order)
	case feedback.VerbStop:
		if d := state.Unsettled(); d != nil {
			order.Dispatch = d.ID
		}
		return c.stop(state)
	case feedback.VerbUndo:
		if err := checkUndo(state, order.Dispatch); err != nil || order.Dispatch != "" {
			return err
		}
		return errors.New("no fix had been pushed when you wrote it; write it again to undo the one since")
	case feedback.VerbIgnore:
		defer state.Run.Orders.Close(order.Number)
		return c.applyIgnore(state, *order)
	}
	defer state.Run.Orders.Close(order.Number)
	return applyPause(state, *order)
}

func applyPause(state *feedback.State, order feedback.PostedOrder) error {
	if set := state.Run.Orders.PauseSetAt; set.After(order.SeenAt) || !set.Before(order.WrittenAt.Add(time.Second)) {
		return errors.New("you have paused or resumed this run since, and that stands")
	}
	if state.Run.Pause = (feedback.Pause{}); order.Verb == feedback.VerbPause {
		state.Run.Pause = usersPause
	}
	return nil
}

func (c *Core) applyToWaiting(state *feedback.State, order feedback.PostedOrder) error {
	d := state.Unsettled()
	switch err := checkAwaiting(state.Run, d, ""); {
	case err != nil:
		return err
	case order.Work != state.Work():
		return errors.New("the work that waits now did not when you wrote it; look at it, and write the order again")
	case order.Verb == feedback.VerbDiscard:
		return discard(state, order.Dispatch)
	case d.NeedsTerminal():
		return fmt.Errorf("%s, which no comment can overrule; run: %s", d.WhyWaiting(), c.Choices(state.Run, d)[0])
	}
	return (&Leave{Dispatch: order.Dispatch}).release(state)
}

func (c *Core) applyIgnore(state *feedback.State, order feedback.PostedOrder) error {
	if order.ThreadID == "" {
		return fmt.Errorf("it names no item; write it in the thread to ignore, or see: reviewloop review list %s", state.Run.ID())
	}
	ignored := false
	for _, text := range order.Above {
		item := state.ItemWith(text)
		if item == nil || item.Key == order.Comment || item.Notice != "" || item.Status == feedback.Addressed || item.Status == feedback.Answered {
			continue
		}
		if err := state.Dismiss(item, c.Now()); err != nil {
			return err
		}
		ignored = true
	}
	if !ignored {
		return errors.New("its thread has no open item that stood there, as it is now, when you wrote it")
	}
	return nil
}

// applyFix notes in the order which items it is to send.
func (c *Core) applyFix(state *feedback.State, usage feedback.Usage, order *feedback.PostedOrder) error {
	note := order.Note
	if state.ItemOf(order.Comment) == nil { // The policy takes no feedback from there.
		note = strings.TrimSpace(order.Beside + "\n\n" + note)
	}
	if err := checkTyped("the note", note); note != "" && err != nil {
		return err
	}
	if err := c.Dispatcher.CheckAgent(state.Run); err != nil {
		return err
	}
	items, err := c.itemsToFix(state, usage, *order, note)
	for _, item := range items {
		order.Batch = append(order.Batch, feedback.Text{Key: item.Key, Revision: item.Revision})
	}
	return err
}

func (c *Core) itemsToFix(state *feedback.State, usage feedback.Usage, order feedback.PostedOrder, note string) ([]*feedback.Item, error) {
	typed := note
	if order.Place != "" {
		typed = "On " + order.Place + ": " + note
	}
	inBatch := order.ThreadID == "" || slices.ContainsFunc(state.With(feedback.Queued), func(item *feedback.Item) bool { return item.ThreadID == order.ThreadID })
	if d := state.Unsettled(); note != "" && inBatch && state.Work() != "" && !d.Released {
		items, err := c.sendBack(state, usage, "", typed)
		if own := state.ItemOf(order.Comment); err == nil && own != nil && own.Status == feedback.New {
			items = append(items, own)
		}
		return items, err
	}
	// Work that was released is as good as at work, and the fix waits for it.
	if refusal := c.gateOrder(state, usage); refusal != nil && !refusal.Transient() && (refusal.Cause != decide.AwaitsPublish || !state.Unsettled().Released) {
		return nil, refusal
	}
	screening := screen.For(c.Policy(), state, c.Now())
	state.Screen(screening.Judge, c.Now())
	items, nothing := state.With(feedback.New), "no feedback is new; add a note, or write it in the thread of a held item"
	if order.ThreadID != "" {
		items, nothing = meantInThread(state, order, screening.Trusts), "its thread has no item that a comment can approve; add a note, or see: reviewloop review list "+state.Run.ID()
		for _, item := range items {
			if err := state.Approve(item, note, c.Now()); err != nil {
				return nil, err
			}
		}
	}
	if note != "" && (order.ThreadID == "" || len(items) == 0) {
		items = append(items, state.Type(typed, c.Now()))
	}
	if len(items) == 0 {
		return nil, errors.New(nothing)
	}
	return items, nil
}

// meantInThread returns the items that a fix in their thread approves: the open ones of trusted authors. Without any, it can
// only mean a stranger's, if the page showed all of that and it was never edited, or else those that were set aside.
func meantInThread(state *feedback.State, order feedback.PostedOrder, trusts func(feedback.Actor) bool) []*feedback.Item {
	var own, trusted, strangers, setAside []*feedback.Item
	for _, text := range order.Above {
		item := state.ItemWith(text)
		if item == nil || item.Deleted || item.Minimized || item.Oversize != "" || item.Notice != "" && item.Status == feedback.Ignored {
			continue
		}
		stranger := !trusts(item.Author) || slices.ContainsFunc(item.Answers, func(a feedback.Actor) bool { return !trusts(a) })
		switch open := item.Status == feedback.New || item.Status == feedback.Held; {
		case item.Status == feedback.Queued, item.Status == feedback.Addressed, item.Status == feedback.Answered:
		case item.Key == order.Comment:
			own = append(own, item)
		case stranger && (text.Edited || safetext.Hides(item.Body)):
		case !open && (!stranger || item.SourceID == item.ThreadRoot):
			setAside = append(setAside, item)
		case open && stranger:
			strangers = append(strangers, item)
		case open:
			trusted = append(trusted, item)
		}
	}
	for _, items := range [][]*feedback.Item{trusted, strangers, setAside} {
		if len(items) > 0 {
			return append(items, own...)
		}
	}
	return own
}
