package eval

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/policy"
)

const (
	// maxOutages is how many times in a row the server may fail before the rest is given up.
	maxOutages = 3
	maxRest    = 2 * time.Minute
)

// Trial puts cases to the policy's model in the way that the operator does.
type Trial struct {
	Policy *policy.Policy
	// Batch is how many comments arrive together.
	Batch    int
	Getenv   func(string) string
	Now      func() time.Time
	Progress func(done, total int)
	// Sleep waits for as long as the server asked, or until ctx ends.
	Sleep func(context.Context, time.Duration) error
}

// Run scores the cases. When it is cut short it returns the scores so far with the error,
// or nil if there are none.
func (t Trial) Run(ctx context.Context, cases []Case) (*Scores, error) {
	var costs []intents.Usage
	model := &classify.Model{Meter: func(cost intents.Usage) { costs = append(costs, cost) }}
	if t.Policy.Operator.LLM.BuiltIn() {
		t.Batch = 1 // It reads each comment by itself.
	}
	results, err := t.results(ctx, model, cases, func() bool { return len(costs) > 0 })
	if err != nil && !slices.ContainsFunc(results, func(r Result) bool { return r.Intent != "" || len(costs) > 0 }) {
		return nil, err
	}
	if err != nil {
		err = fmt.Errorf("stopped after %d of %d comments: %w", len(results), len(cases), err)
	}
	return summarise(t.Policy.Operator.LLM, results, costs, len(cases)), err
}

// results gives up at once on a server that has never answered, since the fault is then in the policy.
func (t Trial) results(ctx context.Context, model *classify.Model, cases []Case, hasAnswered func() bool) (results []Result, err error) {
	outages := 0
	t.Progress(0, len(cases))
	for left := groups(cases, t.Batch); len(left) > 0; {
		labels, outage := t.label(ctx, model, left[0])
		if outages++; outage == nil {
			outages = 0
		}
		switch rest := restAfter(outage); {
		case ctx.Err() != nil:
			return results, ctx.Err()
		case outages == maxOutages || rest > maxRest:
			return results, outage
		case rest > 0:
			_ = t.Sleep(ctx, rest) // A rate limit says nothing about the model, so these are asked again.
			continue
		case outage != nil && !hasAnswered():
			return results, outage
		}
		for _, c := range left[0] {
			results = append(results, resultOf(c, labels[c.ID]))
		}
		left = left[1:]
		t.Progress(len(results), len(cases))
	}
	return results, nil
}

// label labels one group. Its error is the server's: a bad answer is a result like any other.
func (t Trial) label(ctx context.Context, model *classify.Model, group []Case) (labels map[int64]feedback.Label, outage error) {
	waiting := intents.Request{Title: group[0].Title}
	for _, c := range group {
		if !c.Screened {
			waiting.Items = append(waiting.Items, c.Item)
		}
	}
	labels = map[int64]feedback.Label{}
	for round := model.Round(t.Getenv, t.Now); len(waiting.Items) > 0; {
		settled, err := round.Next(ctx, t.Policy, waiting)
		if err != nil && !errors.Is(err, intents.ErrBadAnswer) {
			outage = err
		}
		maps.Copy(labels, settled)
		waiting.Items = slices.DeleteFunc(waiting.Items, func(item intents.Item) bool { return labels[item.ID].Recorded() })
	}
	return labels, outage
}

func restAfter(err error) time.Duration {
	if server := (*intents.ServerError)(nil); errors.As(err, &server) {
		return server.RetryAfter
	}
	return 0
}
