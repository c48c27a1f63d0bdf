// Package classify asks the model about a run's new items, once per text, and stores what it says.
package classify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/screen"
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

	mu sync.Mutex
	// classifier is kept for as long as its policy, since it learns what the server accepts.
	classifier *intents.Classifier
	builtFor   *policy.Policy
	// refusal stands for the model's answer until restUntil, when its server has asked for a rest.
	refusal   error
	restUntil time.Time
}

func (s *Step) ask(ctx context.Context, p *policy.Policy, request intents.Request) (map[int64]intents.Label, error) {
	s.mu.Lock()
	if llm := p.Operator.LLM; s.builtFor != p {
		s.builtFor, s.restUntil, s.classifier = p, time.Time{}, intents.NewClassifier(intents.Config{
			BaseURL: llm.BaseURL, Model: llm.Model, APIKey: s.Getenv(llm.APIKeyEnv),
			Guidance: llm.Guidance, Allowed: llm.AllowedIntents, Timeout: llm.Timeout,
		})
	}
	classifier, refusal, resting := s.classifier, s.refusal, s.Now().Before(s.restUntil)
	s.mu.Unlock()
	if resting {
		return nil, refusal
	}
	labels, err := classifier.Classify(ctx, request)
	if server := (*intents.ServerError)(nil); errors.As(err, &server) && server.RetryAfter > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.refusal, s.restUntil = err, s.Now().Add(server.RetryAfter)
	}
	return labels, err
}

// Wanted reports whether the model has something to label on the run.
func Wanted(p *policy.Policy, state *feedback.State) bool {
	return p.Operator.LLM.Mode != policy.Off && state.Run.Watched() && slices.ContainsFunc(state.Items, screen.NeedsLabel) && p.For(state.Run.PR.Repo).ReviewFeedback.Enabled
}

// ModelError is a model's failure. The items have their fallback recorded.
type ModelError struct{ error }

func (e ModelError) Unwrap() error { return e.error }

// Label labels the run's new items. It takes one request unless they are too many for one.
// It reports whether the model was asked at all.
func (s *Step) Label(ctx context.Context, key int64) (asked bool, err error) {
	for ; ; asked = true {
		// Read afresh for each request: while it waited its turn, an item may have been held or the model switched off.
		p := s.Policy()
		state, err := s.Store.State(ctx, key)
		if err != nil {
			return asked, err
		}
		if screen.Apply(p, state, s.Now()); !Wanted(p, state) {
			return asked, nil
		}
		request := requestFor(p, state, s.Now())
		waiting := request.Items
		request.Items = waiting[:intents.Fit(waiting)]
		labels, modelErr := s.ask(ctx, p, request)
		if ctx.Err() != nil {
			return true, ctx.Err() // Our own shutdown says nothing about the model.
		}
		if modelErr != nil { // The rest fall back at once, instead of each waiting for a timeout.
			return true, cmp.Or(s.record(ctx, state, waiting, labels, modelErr), error(ModelError{modelErr}))
		}
		if err := s.record(ctx, state, request.Items, labels, nil); err != nil {
			return true, err
		}
	}
}

// requestFor returns all that the model has yet to label. The title and the names
// of files are the words of the pull request's author, so a stranger's are left out.
func requestFor(p *policy.Policy, state *feedback.State, now time.Time) (request intents.Request) {
	screened := screen.For(p, state, now)
	trusted := screened.Trusts(state.Run.PR.Author)
	if trusted {
		request.Title = state.Run.PR.Title
	}
	for _, item := range state.Items {
		if !screen.NeedsLabel(item) {
			continue
		}
		question := intents.Item{ID: item.ID, Author: item.Author.Login, Bot: item.Author.Bot, Body: item.Body}
		if trusted {
			question.Path = item.Path
		}
		for _, other := range screened.Thread(item) {
			if other.ID < item.ID && screened.Quotable(other) {
				question.Thread = append(question.Thread, other.Body)
			}
		}
		request.Items = append(request.Items, question)
	}
	return request
}

const maxReasonRunes = 300

func (s *Step) record(ctx context.Context, asked *feedback.State, items []intents.Item, labels map[int64]intents.Label, modelErr error) error {
	failure := "its answer had no valid entry for this item"
	if modelErr != nil {
		failure = safetext.Line(modelErr.Error(), maxReasonRunes)
	}
	return s.Store.Update(ctx, asked.Run.Key, func(state *feedback.State) error {
		for _, question := range items {
			item := state.Item(question.ID)
			if item.Revision != asked.Item(question.ID).Revision {
				continue
			}
			item.Label = feedback.Label{Failure: failure}
			if label, ok := labels[item.ID]; ok {
				item.Label = feedback.Label{Intent: string(label.Intent), Confidence: label.Confidence, Reason: safetext.Line(label.Reason, maxReasonRunes)}
			}
		}
		screen.Apply(s.Policy(), state, s.Now())
		return nil
	})
}
