// Package classify asks the model about a run's new items, once per text, and stores what it says.
package classify

import (
	"context"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// Store holds the items and saves their labels.
type Store interface {
	State(ctx context.Context, key int64) (*feedback.State, error)
	Update(ctx context.Context, key int64, change func(*feedback.State) error) error
}

// Step is the classify step of a tick.
type Step struct {
	Store  Store
	Policy func() *policy.Policy
	Getenv func(string) string
	Now    func() time.Time

	model Model
}

// Wanted reports whether the model has something to label on the run.
func Wanted(p *policy.Policy, state *feedback.State) bool {
	return p.Operator.LLM.Mode != policy.Off && state.Run.Watched() && slices.ContainsFunc(state.Items, screen.NeedsLabel) && p.For(state.Run.PR.Repo).ReviewFeedback.Enabled
}

// ModelError is a model's failure. The items have their fallback recorded.
type ModelError struct{ error }

func (e ModelError) Unwrap() error { return e.error }

// Label labels the run's new items, as a rule in one request. It reports whether the model was asked at all.
func (s *Step) Label(ctx context.Context, key int64) (asked bool, err error) {
	round := s.model.Round(s.Getenv, s.Now)
	var failure error
	for ; ; asked = true {
		// Read afresh for each request: while it waited its turn, an item may have been held or the model switched off.
		p := s.Policy()
		state, err := s.Store.State(ctx, key)
		if err != nil {
			return asked, err
		}
		if screen.Apply(p, state, s.Now()); !Wanted(p, state) {
			return asked, failure
		}
		labels, modelErr := round.Next(ctx, p, RequestFor(p, state, s.Now(), screen.NeedsLabel))
		if ctx.Err() != nil {
			return true, ctx.Err() // Our own shutdown says nothing about the model.
		}
		if modelErr != nil {
			failure = ModelError{modelErr}
		}
		if err := s.record(ctx, state, labels); err != nil {
			return true, err
		}
	}
}

// RequestFor returns the chosen items of a run as the model gets them. The title and the
// names of files are the words of the pull request's author, so a stranger's are left out.
func RequestFor(p *policy.Policy, state *feedback.State, now time.Time, chosen func(*feedback.Item) bool) (request intents.Request) {
	screened := screen.For(p, state, now)
	trusted := screened.Trusts(state.Run.PR.Author)
	if trusted {
		request.Title = state.Run.PR.Title
	}
	for _, item := range state.Items {
		if !chosen(item) {
			continue
		}
		question := intents.Item{ID: item.ID, Author: item.Author.Login, Bot: item.Author.Bot, Body: item.Body, Kind: kindOf(item)}
		if trusted {
			question.Path = item.Path
		}
		for _, other := range screened.Review.Others(item) {
			if other.ID < item.ID && screened.Quotable(other) {
				question.Thread = append(question.Thread, other.Body)
			}
		}
		request.Items = append(request.Items, question)
	}
	return request
}

func kindOf(item *feedback.Item) intents.Kind {
	switch {
	case item.Source == feedback.Conversation, item.Source == feedback.Review && item.Path == "":
		return intents.Conversation
	case item.Source == feedback.Inline && item.ThreadRoot != "" && item.ThreadRoot != item.SourceID:
		return intents.Reply
	}
	return intents.Inline
}

func (s *Step) record(ctx context.Context, asked *feedback.State, labels map[int64]feedback.Label) error {
	return s.Store.Update(ctx, asked.Run.Key, func(state *feedback.State) error {
		for id, label := range labels {
			if item := state.Item(id); item.Revision == asked.Item(id).Revision {
				item.Label = label
			}
		}
		judge := screen.For(s.Policy(), state, s.Now()).Judge
		state.Screen(judge, s.Now())
		for id := range labels {
			// Screening leaves alone the reason of an item that stays new, so it would not tell of the veto.
			if item := state.Item(id); item.Status == feedback.New && item.Attempts == 0 && item.Label.Intent == string(intents.Noop) {
				item.Reason = judge(item).Reason
			}
		}
		return nil
	})
}

// FailureCause names the active alert of a model that fails. Only an answer ends it.
const FailureCause = "model"
