package page

import (
	"context"
	"fmt"
	"net/http"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

var errNoDispatch = refuse(http.StatusBadRequest, `give as "dispatch" the id of the work that you looked at`)

// onWork guards a ruling on the work that waits. The core checks the same as it acts, but its refusals name commands.
func (p *page) onWork(do action) route {
	return p.onRun(func(ctx context.Context, run *feedback.Run, in input) (any, error) {
		if in.Dispatch == "" {
			return nil, errNoDispatch
		}
		switch work, err := p.awaiting(ctx, run); {
		case err != nil:
			return nil, err
		case work == nil:
			return nil, fmt.Errorf("nothing waits to be published on %s; its dispatches show what became of the work", run.ID())
		case work.ID != in.Dispatch:
			return nil, fmt.Errorf("other work waits on %s than the one that you saw; read its diff first", run.ID())
		}
		return do(ctx, run, in)
	})
}

// awaiting returns the dispatch that waits for a person, or nil.
func (p *page) awaiting(ctx context.Context, run *feedback.Run) (*feedback.Dispatch, error) {
	state, err := p.core.Store.State(ctx, run.Key)
	if err != nil {
		return nil, err
	}
	if d := state.Unsettled(); d != nil && d.Stage == feedback.Awaiting {
		return d, nil
	}
	return nil, nil
}

// push carries out an order to push. If work then waits, the failure leaves its remedy to the run's page.
func (p *page) push(run *feedback.Run, name, message string, do func(context.Context) error) (any, error) {
	return p.order(run, name, "", message, func(ctx context.Context) error {
		err := do(ctx)
		if work, _ := p.awaiting(ctx, run); err != nil && work != nil && !work.Released && work.Cancel == "" {
			return fmt.Errorf("nothing was pushed: %s. The choices are under its diff", work.WhyWaiting())
		}
		return err
	})
}

func (p *page) publish(_ context.Context, run *feedback.Run, in input) (any, error) {
	p.orders.dismissAll(run.ID(), "undo") // A revert whose push was refused is tried again from here.
	return p.push(run, "publish", "Publishing.", func(ctx context.Context) error {
		return p.core.Publish(ctx, *run, core.Leave{Dispatch: in.Dispatch, TokenShapes: in.AllowTokenShapes, Unchecked: in.AllowUnchecked})
	})
}

func (p *page) discard(_ context.Context, run *feedback.Run, in input) (any, error) {
	p.orders.dismissAll(run.ID(), "publish", "undo")
	return p.order(run, "discard", "", "Discarding.", func(ctx context.Context) error { return p.core.Discard(ctx, *run, in.Dispatch) })
}

func (p *page) revise(_ context.Context, run *feedback.Run, in input) (any, error) {
	if err := checkWords(in.Note); err != nil {
		return nil, err
	}
	p.orders.dismissAll(run.ID(), "publish")
	return p.order(run, "revise", in.Note, "Sending the work back to the agent.", func(ctx context.Context) error {
		return p.unlessStopped(ctx, run, func() error { return p.core.Revise(ctx, *run, in.Dispatch, in.Note) })
	})
}

func (p *page) reword(ctx context.Context, run *feedback.Run, in input) (any, error) {
	if in.Item < 1 {
		return nil, refuse(http.StatusBadRequest, `give as "item" the id of the item whose reply this is`)
	}
	return done{Message: "Saved. It is posted when you publish."}, p.core.Reword(ctx, *run, in.Dispatch, in.Item, in.Text)
}

func (p *page) undo(_ context.Context, run *feedback.Run, in input) (any, error) {
	if in.Dispatch == "" {
		return nil, errNoDispatch
	}
	return p.push(run, "undo", "Reverting the fix.", func(ctx context.Context) error { return p.core.Undo(ctx, *run, in.Dispatch) })
}
