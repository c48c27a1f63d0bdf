package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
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

// order carries out an action that may outlast its request.
func (p *page) order(run *feedback.Run, name, text, message string, do func(context.Context) error) (any, error) {
	asked := order{Run: run.ID(), Action: name, Text: text}
	return p.orders.start(asked, message, func(ctx context.Context) ending {
		err := do(ctx)
		state, readErr := p.core.Store.State(ctx, run.Key)
		if readErr != nil {
			return ending{p.words(cmp.Or(err, readErr)), &failure{onlyCopy: true}}
		}
		unfinished, _ := errors.AsType[core.Unfinished](err)
		switch work := state.Unsettled(); {
		case err == nil, unfinished.Outcome == feedback.Stopped: // The person knows that they stopped it.
			return ending{words: "Done."}
		case errors.Is(err, core.ErrGoesOn) && work != nil && work.Stuck.Reason != "": // The run's page says so for as long as it lasts.
			return ending{words: safetext.Sentence(work.Doing())}
		}
		return ending{p.words(err), failureOf(asked, err, state)}
	})
}

// sending is the answer to an order for the agent, which may have to wait its turn.
func (p *page) sending(ctx context.Context, run *feedback.Run, what string) (string, error) {
	state, err := p.core.Store.State(ctx, run.Key)
	if err != nil {
		return "", err
	}
	refusal, err := p.core.RefusalOfOrder(ctx, state)
	if refusal != nil && refusal.Transient() {
		return "Waiting to send " + what + ", since " + refusal.Reason + ".", err
	}
	return "Sending " + what + " to the agent.", err
}

func (p *page) dispatch(ctx context.Context, run *feedback.Run, _ input) (any, error) {
	message, err := p.sending(ctx, run, "it")
	if err != nil {
		return nil, err
	}
	return p.order(run, "dispatch", "", message, func(ctx context.Context) error {
		ordered, err := p.core.Dispatch(ctx, []feedback.Run{*run})
		if ordered == 0 && err == nil {
			err = fmt.Errorf("%s has no new feedback to send; approve an item, or write to the agent yourself", run.ID())
		}
		return err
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

func (p *page) iterate(ctx context.Context, run *feedback.Run, in input) (any, error) {
	message, err := p.sending(ctx, run, "your words")
	if err := cmp.Or(checkWords(in.Text), err); err != nil {
		return nil, err
	}
	return p.order(run, "iterate", in.Text, message, func(ctx context.Context) error { return p.core.Iterate(ctx, core.Name(run.ID()), in.Text) })
}

func (p *page) stop(ctx context.Context, run *feedback.Run, _ input) (any, error) {
	state, err := p.core.Store.State(ctx, run.Key)
	if err != nil {
		return nil, err
	}
	answer, err := p.order(run, "stop", "", "Stopping.", func(ctx context.Context) error { return p.core.Stop(ctx, *run) })
	if said, ok := answer.(done); ok && view.UpNext(p.core, state) != "" {
		said.Message += " " + safetext.Sentence(view.UpNext(p.core, state)) + "."
		return said, nil
	}
	return answer, err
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
