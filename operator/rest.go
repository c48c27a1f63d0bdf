package operator

import (
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
)

// rest leaves the runs on which this pass found nothing to do out of later ones, and out of memory, until they are due.
func (p *pass) rest() { p.core.Store.Release(p.agenda.Rest(p.round, p.hasWork)) }

// hasWork must know the work of every step that goes through pass.states, or what fails there is not tried again.
func (p *pass) hasWork(state *feedback.State) bool {
	return classify.Wanted(p.round.Policy, state) || len(state.FixesToCheck()) > 0 ||
		len(state.Run.Orders.Open) > 0 || state.WaitsUnnoted()
}
