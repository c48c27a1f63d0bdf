package page

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/rules"
)

// action is done to a run or, where that makes sense, with a nil run to all.
type action func(ctx context.Context, run *feedback.Run, in input) (any, error)

func (p *page) find(r *http.Request) (*feedback.State, error) {
	return p.core.FindRun(r.Context(), r.PathValue("owner")+"/"+r.PathValue("repo")+"#"+r.PathValue("number"))
}

func (p *page) onRun(do action) route {
	return func(r *http.Request) (any, error) {
		in, err := read(r)
		if err != nil {
			return nil, err
		}
		state, err := p.find(r)
		if err != nil {
			return nil, err
		}
		return do(r.Context(), &state.Run, in)
	}
}

func onAll(do action) route {
	return func(r *http.Request) (any, error) {
		in, err := read(r)
		if err != nil {
			return nil, err
		}
		return do(r.Context(), nil, in)
	}
}

func (p *page) order(run *feedback.Run, name, text, message string, do func(context.Context) error) (any, error) {
	return p.orders.start(order{Run: run.ID(), Action: name, Text: text}, message, func(ctx context.Context) string {
		if err := do(ctx); err != nil {
			return p.words(err)
		}
		return ""
	})
}

// unlessStopped drops the failure of an order whose agent the person stopped, since that is no news to them.
func (p *page) unlessStopped(ctx context.Context, run *feedback.Run, do func() error) error {
	began := p.core.Now().Truncate(time.Millisecond)
	err := do()
	if state, readErr := p.core.Store.State(ctx, run.Key); err != nil && readErr == nil {
		if last := state.LastDispatch(); last != nil && last.Outcome == feedback.Stopped && !last.StartedAt.Before(began) {
			err = nil
		}
	}
	return err
}

func (p *page) dispatch(_ context.Context, run *feedback.Run, _ input) (any, error) {
	return p.order(run, "dispatch", "", "Sending it to the agent.", func(ctx context.Context) error {
		return p.unlessStopped(ctx, run, func() error {
			ordered, err := p.core.Dispatch(ctx, []feedback.Run{*run})
			if ordered == 0 && err == nil {
				err = fmt.Errorf("%s has no new feedback to send; approve an item, or write to the agent yourself", run.ID())
			}
			return err
		})
	})
}

// checkWords refuses words for the agent before they become an order.
func checkWords(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return refuse(http.StatusBadRequest, "the text is empty; say what the agent should do")
	case len(text) > core.MaxTyped:
		return refuse(http.StatusBadRequest, "say what the agent should do, in at most %d bytes of text", core.MaxTyped)
	}
	return nil
}

func (p *page) iterate(_ context.Context, run *feedback.Run, in input) (any, error) {
	if err := checkWords(in.Text); err != nil {
		return nil, err
	}
	return p.order(run, "iterate", in.Text, "Sending your words to the agent.", func(ctx context.Context) error {
		return p.unlessStopped(ctx, run, func() error { return p.core.Iterate(ctx, core.Name(run.ID()), in.Text) })
	})
}

func (p *page) stop(_ context.Context, run *feedback.Run, _ input) (any, error) {
	return p.order(run, "stop", "", "Stopping the agent.", func(ctx context.Context) error { return p.core.Stop(ctx, *run) })
}

func (p *page) pause(ctx context.Context, run *feedback.Run, in input) (any, error) {
	duration, err := rules.ParseDuration(in.For)
	if in.For != "" && (err != nil || duration <= 0) {
		return nil, refuse(http.StatusBadRequest, `"for" must be a duration such as 30m or 2h, or be left out`)
	}
	_, err = p.core.Pause(ctx, run, duration)
	return done{Message: "Paused. An agent that is at work goes on."}, err
}

func (p *page) resume(ctx context.Context, run *feedback.Run, _ input) (any, error) {
	return done{Message: "Resumed."}, p.core.Resume(ctx, run)
}

func (p *page) answer(r *http.Request) (any, error) {
	in, err := read(r)
	if err != nil {
		return nil, err
	}
	err = p.questions.Answer(r.Context(), r.PathValue("id"), questions.Answer{Text: in.Text, Approved: in.Approved})
	if errors.Is(err, questions.ErrTooLate) || errors.Is(err, questions.ErrNoOperator) {
		err = refusal{fmt.Errorf("your answer was not delivered: %w", err), http.StatusConflict, in.Text}
	}
	return done{Message: "The agent has your answer."}, err
}

func (p *page) dismiss(r *http.Request) (any, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "an order's id is a number")
	}
	p.orders.dismiss(id)
	return done{Message: "Dismissed."}, nil
}
