package inspect

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// applyGuards returns a hold for each guard that keeps the fix back, and a GuardRecord as JSON. It does no I/O.
func applyGuards(p *policy.Policy, state *feedback.State, dispatch *feedback.Dispatch, files []rules.File, now time.Time) (holds []feedback.Hold, record string) {
	guards, facts := p.GuardsFor(state.Run.PR.Repo), screen.For(p, state, now).GuardFacts(dispatch, files)
	trace := guards.Judge(facts, now)
	for _, step := range trace {
		if !step.Holds() {
			continue
		}
		hold := feedback.Hold{Cause: feedback.CauseGuard.About(step.Name), Reason: step.Why()}
		if step.Result == rules.Matched {
			hold.Files, hold.More = guards.Blame(step.Name, facts, files, now)
		}
		holds = append(holds, hold)
	}
	return holds, recordGuards(*facts, trace, now)
}
