package view

import (
	"cmp"
	"context"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Overview is Status with what the page adds. The JSON names are those of GET /api/overview.
type Overview struct {
	Status
	Runs  []RunOverview `json:"runs"`
	Held  []ItemDetail  `json:"held"`
	Fixes []store.Fix   `json:"fixes"`
}

// RunOverview is RunStatus with the checks and mergeability of its pull request.
type RunOverview struct {
	RunStatus
	Draft         bool     `json:"draft"`
	Checks        string   `json:"checks"`
	FailingChecks []string `json:"failing_checks"`
	Mergeable     string   `json:"mergeable"`
	// Stage is that of the unsettled dispatch, if there is one.
	Stage feedback.Stage `json:"stage"`
	// Need is what the run wants of a person besides verdicts: NeedPublish, an intent, or nothing.
	Need string `json:"need"`
}

// NeedPublish is the Need of a run whose work waits to be published or discarded.
const NeedPublish = "publish"

const recentFixes = 30

// ReadOverview reads all that is shown of the home as a whole, from the store alone.
func ReadOverview(ctx context.Context, c *core.Core) (Overview, error) {
	status, statusErr := ReadStatus(ctx, c)
	states, statesErr := c.Store.Watched(ctx)
	fixes, fixesErr := c.Store.Fixes(ctx, recentFixes)
	if err := cmp.Or(statusErr, statesErr, fixesErr); err != nil {
		return Overview{}, err
	}
	overview := Overview{Status: status, Runs: make([]RunOverview, len(status.Runs)), Held: []ItemDetail{}, Fixes: fixes}
	watched := make(map[string]*feedback.State, len(states))
	for _, state := range states {
		watched[state.Run.ID()] = state
	}
	for i, run := range status.Runs {
		state := watched[run.ID]
		if state == nil { // It is no longer watched, and its dispatch has yet to settle.
			var err error
			if state, err = c.FindRun(ctx, run.ID); err != nil {
				return Overview{}, err
			}
		}
		overview.Runs[i] = runOverview(c, run, state)
		for _, item := range state.With(feedback.Held) {
			overview.Held = append(overview.Held, itemDetail(state, item))
		}
	}
	return overview, nil
}

func runOverview(c *core.Core, status RunStatus, state *feedback.State) RunOverview {
	// Facts about items are the costly ones, and none is needed here.
	pr := screen.For(c.Policy(), &feedback.State{Run: state.Run, Dispatches: state.Dispatches}, c.Now()).Facts().PR
	run := RunOverview{
		RunStatus: status, Draft: pr.Draft, Checks: pr.Checks, FailingChecks: append([]string{}, pr.FailingChecks...), Mergeable: pr.Mergeable,
	}
	if dispatch := state.Unsettled(); dispatch != nil {
		run.Stage = dispatch.Stage
	}
	switch intent := intents.Intent(status.Intent); {
	case run.Stage == feedback.Awaiting:
		run.Need = NeedPublish
	case !state.Run.Watched() || !status.NeedsYou || intent == intents.Noop:
	case intent == intents.EscalateGuidance && status.Feedback[feedback.Held] > 0:
	case intent == intents.EscalateBlocked || state.Decision.Gate == "":
		run.Need = status.Intent
	}
	return run
}
