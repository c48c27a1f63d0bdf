package page

import (
	"context"
	"net/http"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// onWork insists on a dispatch, so that a ruling is on the work that was shown.
func (p *page) onWork(do action) route {
	return p.onRun(func(ctx context.Context, run *feedback.Run, in input) (any, error) {
		if in.Dispatch == "" {
			return nil, refuse(http.StatusBadRequest, `give as "dispatch" the id of the work that you looked at`)
		}
		return do(ctx, run, in)
	})
}

func (p *page) publish(_ context.Context, run *feedback.Run, in input) (any, error) {
	return p.order(run, "publish", "", "Publishing.", func(ctx context.Context) error {
		return p.core.Publish(ctx, *run, core.Leave{Dispatch: in.Dispatch, TokenShapes: in.AllowTokenShapes, Unchecked: in.AllowUnchecked})
	})
}

func (p *page) postWithheld(_ context.Context, run *feedback.Run, _ input) (any, error) {
	return p.order(run, "posting", "", "Posting the replies.", func(ctx context.Context) error { return p.core.PostWithheld(ctx, *run) })
}

func (p *page) discard(_ context.Context, run *feedback.Run, in input) (any, error) {
	answer, err := p.order(run, "discard", "", "Discarding.", func(ctx context.Context) error { return p.core.Discard(ctx, *run, in.Dispatch) })
	result, _ := answer.(done)
	if result.Order == 0 {
		result.Message = "Discarded. Nothing was pushed."
	}
	result.Undo = &request{Path: "/api" + runPath(run.ID()) + "/restore", Body: map[string]any{"dispatch": in.Dispatch}}
	return result, err
}

func (p *page) restoreWork(_ context.Context, run *feedback.Run, in input) (any, error) {
	return p.order(run, "restore", "", "Restoring the work.", func(ctx context.Context) error { return p.core.RestoreWork(ctx, *run, in.Dispatch) })
}

func (p *page) revise(_ context.Context, run *feedback.Run, in input) (any, error) {
	if err := checkWords(in.Note); err != nil {
		return nil, err
	}
	return p.order(run, "revise", in.Note, "Sending the work back to the agent.", func(ctx context.Context) error {
		return p.core.Revise(ctx, *run, in.Dispatch, in.Note)
	})
}

func (p *page) reword(ctx context.Context, run *feedback.Run, in input) (any, error) {
	if in.Item < 1 {
		return nil, refuse(http.StatusBadRequest, `give as "item" the id of the item whose reply this is`)
	}
	return done{Message: "Saved. It is posted when you publish."}, p.core.Reword(ctx, *run, in.Dispatch, in.Item, in.Text)
}

func (p *page) undo(_ context.Context, run *feedback.Run, in input) (any, error) {
	return p.order(run, "undo", "", "Reverting the fix.", func(ctx context.Context) error { return p.core.Undo(ctx, *run, in.Dispatch) })
}
