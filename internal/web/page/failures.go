package page

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// failure is how a run stood when an order on it failed. Once it has moved on, the failure is no news any more.
type failure struct {
	// refusal is set if the gate said no.
	refusal *decide.Refusal
	// dispatch and stage are those of the last dispatch, and open holds the items that waited.
	dispatch string
	stage    feedback.Stage
	open     []int64
	// onlyCopy is set if the order's text was not stored, so that only the person may drop it.
	onlyCopy bool
}

func failureOf(asked order, cause error, state *feedback.State) *failure {
	var f failure
	f.refusal, _ = errors.AsType[*decide.Refusal](cause)
	if last := state.LastDispatch(); last != nil {
		f.dispatch, f.stage = last.ID, last.Stage
	}
	for _, item := range state.Items {
		if asked.needsAgent() && isOpen(item) {
			f.open = append(f.open, item.ID)
		}
	}
	text := strings.TrimSpace(asked.Text)
	f.onlyCopy = text != "" && !slices.ContainsFunc(state.Items, func(item *feedback.Item) bool { return item.Source == feedback.Typed && item.Body == text })
	return &f
}

func isOpen(item *feedback.Item) bool {
	return item.Status == feedback.New || item.Status == feedback.Held
}

// stands reports whether the failure's cause is still there, given what the gate would say to an order now.
func (f failure) stands(state *feedback.State, gate *decide.Refusal) bool {
	now := failureOf(order{}, nil, state)
	switch {
	case f.onlyCopy:
		return true
	case !state.Run.PR.Open, now.dispatch != f.dispatch, now.stage != f.stage:
		return false
	case f.refusal != nil && slices.Contains([]decide.Limit{decide.Paused, decide.Budget, decide.Untrusted, decide.Unwatched}, f.refusal.Limit):
		if gate == nil || gate.Limit != f.refusal.Limit {
			return false
		}
	}
	return len(f.open) == 0 || slices.ContainsFunc(state.Items, func(item *feedback.Item) bool { return isOpen(item) && slices.Contains(f.open, item.ID) })
}

// currentOrders returns the orders of a run, or with an empty run all, after forgetting the failures that no longer stand.
func (p *page) currentOrders(ctx context.Context, run string) ([]order, error) {
	for _, one := range p.orders.list(run) {
		if one.Error == "" {
			continue
		}
		state, err := p.core.FindRun(ctx, one.Run)
		if errors.As(err, &core.Unknown{}) { // Its repository was renamed. The person can dismiss it.
			continue
		} else if err != nil {
			return nil, err
		}
		gate, err := p.core.RefusalOfOrder(ctx, state)
		if err != nil {
			return nil, err
		}
		if !one.failure.stands(state, gate) {
			p.orders.dismiss(one.ID)
		}
	}
	return p.orders.list(run), nil
}
