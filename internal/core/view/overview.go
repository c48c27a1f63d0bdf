package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Overview is Status with what the page adds. The JSON names are those of GET /api/overview.
type Overview struct {
	Status
	Runs  []RunOverview `json:"runs"`
	Held  []ItemDetail  `json:"held"`
	Fixes []store.Fix   `json:"fixes"`
	// AtWork holds the items of the agents that ask a question.
	AtWork []ItemDetail `json:"-"`
}

// RunOverview is RunStatus with the checks and mergeability of its pull request.
type RunOverview struct {
	RunStatus
	Draft         bool     `json:"draft"`
	Checks        string   `json:"checks"`
	FailingChecks []string `json:"failing_checks"`
	Mergeable     string   `json:"mergeable"`
	// Stage is that of the unsettled dispatch, if there is one, and Work the dispatch.
	Stage feedback.Stage     `json:"stage"`
	Work  *feedback.Dispatch `json:"-"`
	// Need is the kind of the most urgent of Needs that is no question or held item, or empty.
	Need string `json:"need"`
	// Refusal is why an order to dispatch would not start now, or nil if it would.
	Refusal *decide.Refusal `json:"-"`
}

// TakesOrders reports whether an order to dispatch would be carried out, now or once an agent is free.
func (r RunOverview) TakesOrders() bool { return r.Refusal == nil || r.Refusal.Transient() }

const recentFixes = 30

// ReadOverview reads all that is shown of the home as a whole, from the store alone.
func ReadOverview(ctx context.Context, c *core.Core) (Overview, error) {
	r, err := newReading(ctx, c)
	if err != nil {
		return Overview{}, err
	}
	status, summaries, statusErr := r.status(ctx)
	fixes, fixesErr := c.Store.Fixes(ctx, recentFixes)
	if err := cmp.Or(statusErr, fixesErr); err != nil {
		return Overview{}, err
	}
	overview := Overview{Status: status, Runs: make([]RunOverview, len(summaries)), Held: []ItemDetail{}, Fixes: fixes}
	var keys []int64 // Only these runs' items are shown, and reading texts is the costly part.
	dispatches := map[int64][]*feedback.Dispatch{}
	for i, summary := range summaries {
		overview.Runs[i] = r.runOverview(status.Runs[i], summary.State)
		if slices.ContainsFunc(status.Runs[i].Needs, func(need Need) bool { return need.Kind == NeedVerdict || need.Kind == NeedAnswer }) {
			keys, dispatches[summary.Run.Key] = append(keys, summary.Run.Key), summary.Dispatches
		}
	}
	states, err := c.Store.Items(ctx, keys)
	for _, state := range states {
		state.Dispatches = dispatches[state.Run.Key]
		for _, item := range state.With(feedback.Held) {
			overview.Held = append(overview.Held, itemDetail(state, item))
		}
		for _, item := range state.With(feedback.Queued) {
			overview.AtWork = append(overview.AtWork, itemDetail(state, item))
		}
	}
	return overview, err
}

func (r *reading) runOverview(status RunStatus, state *feedback.State) RunOverview {
	// Facts about items are the costly ones, and none is needed here.
	decided := decide.For(r.policy, &feedback.State{Run: state.Run, Dispatches: state.Dispatches}, r.now)
	pr := decided.PR()
	run := RunOverview{
		RunStatus: status, Draft: pr.Draft, Checks: pr.Checks, FailingChecks: append([]string{}, pr.FailingChecks...), Mergeable: pr.Mergeable,
		Work: state.Unsettled(), Refusal: r.refusalOfOrder(state.Run, decided.AdmitOrder(r.ledger)),
	}
	if run.Work != nil {
		run.Stage = run.Work.Stage
	}
	if at := slices.IndexFunc(status.Needs, func(need Need) bool { return need.Kind != NeedAnswer && need.Kind != NeedVerdict }); at >= 0 {
		run.Need = status.Needs[at].Kind
	}
	return run
}
