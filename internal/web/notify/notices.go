// Package notify turns a browser's "I have just commented" into a dispatch, and tells the extension how a task stands.
package notify

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// Notices takes the notices of all tasks. For each review task,
// one goroutine looks for the comments and another sends what it found. They are
// apart so that an order covers only what was there at the time, however long it waits.
type Notices struct {
	core       *core.Core
	wake       func()
	background func(func(context.Context))

	mu   sync.Mutex
	runs map[int64]*taskOrder
}

// New returns Notices whose work runs in background. Wake asks the operator for a tick.
func New(c *core.Core, wake func(), background func(func(context.Context))) *Notices {
	return &Notices{core: c, wake: wake, background: background, runs: map[int64]*taskOrder{}}
}

// Receipt is the answer to a notice.
type Receipt struct {
	Run string `json:"run"`
	// Ordered is set on a review task, unless the gate would refuse at present.
	Ordered bool `json:"ordered"`
	// Item is the item that holds the prompt, if there was one.
	Item    int64  `json:"item,omitempty"`
	Message string `json:"message"`
}

// Notify takes a notice for a task, and returns without waiting for GitHub or an agent.
// By then the prompt is stored, so neither a refusal nor a crash loses it.
func (n *Notices) Notify(ctx context.Context, name, prompt string) (Receipt, error) {
	state, err := n.findTask(ctx, name)
	if err != nil {
		return Receipt{}, err
	}
	refusal, err := n.core.RefusalOfOrder(ctx, state)
	if err != nil {
		return Receipt{}, err
	}
	if refusal != nil && refusal.Limit == decide.Unwatched {
		return Receipt{}, core.Unfit{Err: refusal}
	}
	run := state.Run
	receipt := Receipt{Run: run.ID()}
	var typed *feedback.Item
	if strings.TrimSpace(prompt) != "" {
		if typed, err = n.core.KeepPrompt(ctx, run, prompt); err != nil {
			return Receipt{}, err
		}
		receipt.Item = typed.ID
	}
	switch {
	case run.TaskType != feedback.TaskReview:
		n.wake()
		receipt.Message = "this is no review task, so the operator ticks now and its mode decides about new feedback"
		if receipt.Item != 0 {
			receipt.Message += ", your prompt included"
		}
		return receipt, nil
	case refusal != nil && !refusal.Transient():
		receipt.Message = "new feedback is kept, but cannot be sent: " + refusal.Error()
	default:
		receipt.Ordered, receipt.Message = true, "new feedback goes to the agent"
	}
	task := n.of(run.Key)
	task.notice(typed, func(task *taskOrder) {
		n.background(func(ctx context.Context) { n.keepLooking(ctx, run, task) })
	})
	n.save(ctx, run, task)
	return receipt, nil
}

func (n *Notices) of(key int64) *taskOrder {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runs[key] == nil {
		n.runs[key] = newTaskOrder()
	}
	return n.runs[key]
}

// keepLooking reads the pull request at once and three times more, since GitHub may show a comment late.
func (n *Notices) keepLooking(ctx context.Context, run feedback.Run, task *taskOrder) {
	pauses := [...]time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	for looks := 0; ; looks++ {
		err := n.look(ctx, run, task)
		if ctx.Err() != nil {
			return
		}
		if looks == len(pauses) {
			if err != nil {
				n.alertUnsent(ctx, run, task, err)
			}
			if task.endLooking() {
				n.save(ctx, run, task)
				n.wake()
				return
			}
			<-task.again
			looks = -1
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-task.again:
			looks = -1
		case <-time.After(pauses[looks]):
		}
	}
}

func (n *Notices) look(ctx context.Context, run feedback.Run, task *taskOrder) error {
	err := n.core.Ingest.SyncRun(ctx, run)
	var state *feedback.State
	if err == nil {
		state, err = n.core.Store.State(ctx, run.Key)
	}
	if task.setFailure(n.inWords(err), n.core.Now()); err != nil {
		return err
	}
	n.send(ctx, run, task, state.With(feedback.New))
	return nil
}

// send adds the items to the task's order.
func (n *Notices) send(ctx context.Context, run feedback.Run, task *taskOrder, items []*feedback.Item) {
	start := task.order(items)
	if n.save(ctx, run, task); start {
		n.background(func(ctx context.Context) { n.keepSending(ctx, run, task) })
	}
}

// keepSending dispatches until nothing that was ordered is left, or the gate says no.
func (n *Notices) keepSending(ctx context.Context, run feedback.Run, task *taskOrder) {
	defer n.wake()
	for ctx.Err() == nil {
		task.beginTry()
		started, err := n.core.Dispatcher.Start(ctx, run.Key, task.wants)
		refusal, refused := errors.AsType[*decide.Refusal](err)
		switch {
		case err == nil:
			task.markSent(started.Batch)
			n.save(ctx, run, task)
			n.wake()
			if err = n.core.Follow(ctx, run.Key); err != nil && ctx.Err() == nil {
				n.core.Log.Warn("could not settle a dispatch", "run", run.ID(), "error", err)
			}
			n.heedStop(ctx, run, task)
			n.wake()
			continue
		case refused && refusal.Transient():
			if err = n.core.MakeRoom(ctx); err != nil {
				_ = clock.Sleep(ctx, 2*time.Second) // The operator reports a dispatch that cannot be settled. The order outwaits it.
			}
			if refusal.Limit == decide.Busy {
				n.heedStop(ctx, run, task)
			}
			continue
		case refused:
			n.alertUnsent(ctx, run, task, n.core.Suggesting(refusal))
		case !errors.Is(err, dispatch.ErrNothingToSend):
			task.setFailure(n.inWords(err), n.core.Now())
			n.alertUnsent(ctx, run, task, err)
		}
		if ctx.Err() == nil && task.endSending() {
			n.save(ctx, run, task)
			return
		}
	}
}

// heedStop drops the order if a person has stopped the dispatch that it waited for: they want no agent now.
func (n *Notices) heedStop(ctx context.Context, run feedback.Run, task *taskOrder) {
	state, err := n.core.Store.State(ctx, run.Key)
	if err != nil || state.LastDispatch() == nil || state.LastDispatch().Cancel != feedback.Stopped {
		return
	}
	var dropped []feedback.BatchItem
	for _, item := range state.With(feedback.New) {
		if task.wants(item) {
			dropped = append(dropped, feedback.BatchItem{Item: item.ID, Revision: item.Revision})
		}
	}
	if len(dropped) > 0 {
		task.markSent(dropped)
		n.save(ctx, run, task)
		n.alertUnsent(ctx, run, task, errors.New("you stopped the agent"))
	}
}

// alertUnsent alerts that an order came to nothing, once for each cause: nobody is waiting at a terminal to be told.
func (n *Notices) alertUnsent(ctx context.Context, run feedback.Run, task *taskOrder, cause error) {
	c := n.core
	reason := n.inWords(cause)
	if ctx.Err() != nil || !task.isNews(reason) {
		return
	}
	err := c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		state.Announce(feedback.Alert{
			Time: c.Now(), Intent: string(intents.EscalateBlocked),
			Message: "what you sent from the browser has not reached the agent: " + reason,
			Next:    "reviewloop fix " + run.ID(),
		}, nil)
		return nil
	})
	if err != nil {
		c.Log.Warn("feedback was not sent: "+reason, "run", run.ID(), "error", err)
	}
	n.wake()
}

func (n *Notices) inWords(err error) string {
	if err == nil {
		return ""
	}
	return safetext.RedactedLine(err.Error(), 1000, n.core.Secrets()...)
}
