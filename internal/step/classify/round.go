package classify

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/policy"
)

const maxReasonRunes = 300

// Model is what is remembered of the model between rounds. The zero value is ready.
type Model struct {
	// Meter, if set, is told what each answered request cost.
	Meter func(intents.Usage)

	mu sync.Mutex
	// classifier is kept for as long as its policy, since it learns what the server accepts.
	classifier *intents.Classifier
	builtFor   *policy.Policy
	// refusal stands for the model's answer until restUntil, when its server has asked for a rest.
	refusal   error
	restUntil time.Time
	// weights are the built-in model's, as read from weightsFile. That is nil for the shipped ones.
	weights     *linear.Weights
	weightsFile fs.FileInfo
}

// Round is the requests that it takes to label the waiting items of one run.
type Round struct {
	model  *Model
	getenv func(string) string
	now    func() time.Time
	// doubted holds the items whose label waits for a request of their own.
	doubted map[int64]bool
}

// Round begins a round.
func (m *Model) Round(getenv func(string) string, now func() time.Time) *Round {
	return &Round{model: m, getenv: getenv, now: now, doubted: map[int64]bool{}}
}

// Next makes one request and returns the labels that it settled, failures among them.
// Call it with the items that are left until there are none.
func (r *Round) Next(ctx context.Context, p *policy.Policy, waiting intents.Request) (map[int64]feedback.Label, error) {
	if p.Operator.LLM.BuiltIn() {
		return r.labelBuiltIn(p.Operator.LLM, waiting.Items)
	}
	request := r.pick(waiting)
	answers, err := r.ask(ctx, p, request)
	failure := "its answer had no valid entry for this item"
	if err != nil {
		failure = safetext.Line(err.Error(), maxReasonRunes)
		if !errors.Is(err, intents.ErrBadAnswer) {
			request = waiting // The rest fall back at once, instead of each waiting for a timeout.
		}
	}
	labels := map[int64]feedback.Label{}
	for _, item := range request.Items {
		labels[item.ID] = feedback.Label{Failure: failure}
		if label, ok := answers[item.ID]; ok {
			labels[item.ID] = stored(label)
		}
	}
	for _, id := range doubts(answers, p.Operator.LLM.MinConfidence) {
		r.doubted[id] = true
		delete(labels, id)
	}
	return labels, err
}

func stored(label intents.Label) feedback.Label {
	return feedback.Label{Intent: string(label.Intent), Confidence: label.Confidence, Reason: safetext.Line(label.Reason, maxReasonRunes)}
}

// pick gives a doubted item a request that holds nobody else's words.
func (r *Round) pick(waiting intents.Request) intents.Request {
	if i := slices.IndexFunc(waiting.Items, func(item intents.Item) bool { return r.doubted[item.ID] }); i >= 0 {
		item := waiting.Items[i]
		item.Path, item.Thread = "", nil
		return intents.Request{Items: []intents.Item{item}}
	}
	waiting.Items, _ = intents.Batch(waiting.Items)
	return waiting
}

// doubts returns the items that one answer would drop, if they are several:
// that is how an answer looks when a comment has steered it.
func doubts(answers map[int64]intents.Label, minConfidence float64) (dropped []int64) {
	for id, label := range answers {
		if label.Intent == intents.Noop && label.Confidence >= minConfidence {
			dropped = append(dropped, id)
		}
	}
	if len(dropped) < 2 {
		return nil
	}
	return dropped
}

func (r *Round) ask(ctx context.Context, p *policy.Policy, request intents.Request) (map[int64]intents.Label, error) {
	m := r.model
	m.mu.Lock()
	if llm := p.Operator.LLM; m.builtFor != p {
		m.builtFor, m.restUntil, m.classifier = p, time.Time{}, intents.NewClassifier(intents.Config{
			BaseURL: llm.BaseURL, Model: llm.Model, APIKey: r.getenv(llm.APIKeyEnv),
			Guidance: llm.Guidance, Allowed: llm.AllowedIntents, Timeout: llm.Timeout, Meter: m.Meter,
		})
	}
	classifier, refusal, resting := m.classifier, m.refusal, r.now().Before(m.restUntil)
	m.mu.Unlock()
	if resting {
		return nil, refusal
	}
	labels, err := classifier.Classify(ctx, request)
	if server := (*intents.ServerError)(nil); errors.As(err, &server) && server.RetryAfter > 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.refusal, m.restUntil = err, r.now().Add(server.RetryAfter)
	}
	return labels, err
}
