package core

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// Notices turns "I have just commented" into dispatches. For each review task,
// one goroutine looks for the comments and another sends what it found. They are
// apart so that an order covers only what was there at the time, however long it waits.
type Notices struct {
	core       *Core
	wake       func()
	background func(func(context.Context))

	mu   sync.Mutex
	runs map[int64]*noticed
}

// NewNotices returns Notices whose work runs in background. Wake asks the operator for a tick.
func (c *Core) NewNotices(wake func(), background func(func(context.Context))) *Notices {
	return &Notices{core: c, wake: wake, background: background, runs: map[int64]*noticed{}}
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
	state, err := n.core.findTask(ctx, name)
	if err != nil {
		return Receipt{}, err
	}
	refusal, err := n.core.refusalOfOrder(ctx, state)
	if err != nil {
		return Receipt{}, err
	}
	if refusal != nil && refusal.Limit == decide.Unwatched {
		return Receipt{}, Unfit{refusal}
	}
	run := state.Run
	receipt := Receipt{Run: run.ID()}
	var typed *feedback.Item
	if strings.TrimSpace(prompt) != "" {
		if typed, err = n.core.keepPrompt(ctx, run, prompt); err != nil {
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
	case refusal != nil && !transient(refusal):
		receipt.Message = "new feedback is kept, but cannot be sent: " + refusal.Error()
	default:
		receipt.Ordered, receipt.Message = true, "new feedback goes to the agent"
	}
	task := n.of(run.Key)
	task.notice(typed, func(task *noticed) {
		n.background(func(ctx context.Context) { n.keepLooking(ctx, run, task) })
	})
	n.save(ctx, run, task)
	return receipt, nil
}

func (c *Core) keepPrompt(ctx context.Context, run feedback.Run, text string) (*feedback.Item, error) {
	if err := checkTyped("the prompt", text); err != nil {
		return nil, err
	}
	var item *feedback.Item
	err := c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		item = state.Type(strings.TrimSpace(text), c.Now())
		return nil
	})
	return item, err
}

func (n *Notices) of(key int64) *noticed {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runs[key] == nil {
		n.runs[key] = newNoticed()
	}
	return n.runs[key]
}

// keepLooking reads the pull request at once and three times more, since GitHub may show a comment late.
func (n *Notices) keepLooking(ctx context.Context, run feedback.Run, task *noticed) {
	pauses := [...]time.Duration{time.Second, 2 * time.Second, 4 * time.Second}
	for looks := 0; ; looks++ {
		err := n.look(ctx, run, task)
		if ctx.Err() != nil {
			return
		}
		if looks == len(pauses) {
			if err != nil {
				n.complain(ctx, run, task, err)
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

func (n *Notices) look(ctx context.Context, run feedback.Run, task *noticed) error {
	err := n.core.Ingest.SyncRun(ctx, run)
	var state *feedback.State
	if err == nil {
		state, err = n.core.Store.State(ctx, run.Key)
	}
	if task.setFailure(n.core.inWords(err), n.core.Now()); err != nil {
		return err
	}
	n.send(ctx, run, task, state.With(feedback.New))
	return nil
}

// send adds the items to the task's order.
func (n *Notices) send(ctx context.Context, run feedback.Run, task *noticed, items []*feedback.Item) {
	start := task.order(items)
	if n.save(ctx, run, task); start {
		n.background(func(ctx context.Context) { n.keepSending(ctx, run, task) })
	}
}

// keepSending dispatches until nothing that was ordered is left, or the gate says no.
func (n *Notices) keepSending(ctx context.Context, run feedback.Run, task *noticed) {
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
			if err = n.core.follow(ctx, run.Key); err != nil && ctx.Err() == nil {
				n.core.Log.Warn("could not settle a dispatch", "run", run.ID(), "error", err)
			}
			n.heedStop(ctx, run, task)
			n.wake()
			continue
		case refused && transient(refusal):
			if err = n.core.makeRoom(ctx); err != nil {
				waitFor(ctx, 2*time.Second) // The operator reports a dispatch that cannot be settled. The order outwaits it.
			}
			if refusal.Limit == decide.Busy {
				n.heedStop(ctx, run, task)
			}
			continue
		case refused:
			n.complain(ctx, run, task, n.core.suggesting(refusal))
		case !errors.Is(err, dispatch.ErrNothingToSend):
			task.setFailure(n.core.inWords(err), n.core.Now())
			n.complain(ctx, run, task, err)
		}
		if ctx.Err() == nil && task.endSending() {
			n.save(ctx, run, task)
			return
		}
	}
}

// heedStop drops the order if a person has stopped the dispatch that it waited for: they want no agent now.
func (n *Notices) heedStop(ctx context.Context, run feedback.Run, task *noticed) {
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
		n.complain(ctx, run, task, errors.New("you stopped the agent"))
	}
}

// complain alerts that an order came to nothing, once for each cause: nobody is waiting at a terminal to be told.
func (n *Notices) complain(ctx context.Context, run feedback.Run, task *noticed, cause error) {
	c := n.core
	reason := c.inWords(cause)
	if ctx.Err() != nil || !task.isNews(reason) {
		return
	}
	err := c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		state.Announce(feedback.Alert{
			Time: c.Now(), Intent: string(intents.EscalateBlocked),
			Message: "what you sent from the browser has not reached the agent: " + reason,
			Next:    "reviewloop review sync --dispatch --run-id " + run.ID(),
		}, nil)
		return nil
	})
	if err != nil {
		c.Log.Warn("feedback was not sent: "+reason, "run", run.ID(), "error", err)
	}
	n.wake()
}

func (c *Core) inWords(err error) string {
	if err == nil {
		return ""
	}
	const maxRunes = 1000
	return safetext.Line(safetext.Redact(err.Error(), c.Secrets()...), maxRunes)
}
