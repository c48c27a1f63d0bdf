package dispatch

import (
	"context"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/conversation"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

// overtaken keeps a fix from being pushed for feedback that has changed. The next dispatch carries on
// from it after an edit, but not after a withdrawal, since part of it is no longer wanted.
func (s *settling) overtaken(ctx context.Context, meanwhile conversation.Meanwhile) error {
	if s.dispatch.Stage == feedback.Publishing || s.dispatch.GitHubAccess {
		if proved, err := s.endIfOnRemote(ctx); proved || err != nil {
			return err
		}
	}
	outcome := feedback.Revised
	if len(meanwhile.Withdrawn) > 0 {
		outcome = feedback.Withdrawn
		err := s.change(ctx, func(state *feedback.State, _ *feedback.Dispatch) {
			for _, item := range meanwhile.Withdrawn {
				state.Item(item.ID).Withdraw()
			}
		})
		if err != nil {
			return err
		}
	}
	return s.end(ctx, feedback.Ending{Outcome: outcome, Reason: "not pushed, since " + s.oneLine(meanwhile.Reason)})
}

func isQueued(item *feedback.Item) bool { return item.Status == feedback.Queued }

// takeOut leaves items out of the dispatch, so that they get no reply.
func (s *settling) takeOut(ctx context.Context, items []*feedback.Item) error {
	p := s.Policy()
	return s.change(ctx, func(state *feedback.State, _ *feedback.Dispatch) {
		for _, item := range items {
			state.Item(item.ID).Withdraw()
			state.TakeOut(state.Item(item.ID), s.Now())
		}
		screen.Apply(p, state, s.Now())
	})
}
