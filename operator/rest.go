package operator

import (
	"context"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// loadAtOnce bounds the independent runs in memory when many are due, as after a first sync or a change of policy.
const loadAtOnce = 100

// loadDue gives the pass the screened states of the runs that are due.
func (p *pass) loadDue(ctx context.Context) error {
	due, err := p.core.Due(ctx, &p.agenda)
	if err != nil {
		return err
	}
	// Where the rules read the time, every run is due on every tick, and is better kept in memory.
	if len(due) > loadAtOnce && !p.core.Policy().ReadsTime() {
		if due, err = p.decideIndependent(ctx, due); err != nil {
			return err
		}
	}
	p.states, err = p.core.ScreenedAmong(ctx, due)
	return err
}

// decideIndependent finishes, batch by batch, the runs that need only a decision and an alert. It returns the others.
func (p *pass) decideIndependent(ctx context.Context, due []int64) (others []int64, err error) {
	for keys := range slices.Chunk(due, loadAtOnce) {
		states, err := p.core.ScreenedAmong(ctx, keys)
		if err != nil {
			return nil, err
		}
		round, err := p.core.ApplyRules(ctx, states)
		if err != nil {
			return nil, err
		}
		var independent []*decide.Run
		var finished []int64
		for _, run := range round.Runs {
			if key := run.State.Run.Key; run.Independent() && !p.hasWork(run.State) {
				independent, finished = append(independent, run), append(finished, key)
			} else {
				others = append(others, key)
			}
		}
		round.Runs = independent
		if err := p.core.Record(ctx, round, true); err != nil {
			return nil, err
		}
		p.agenda.Rest(round, p.hasWork)
		p.core.Store.Release(finished) // Also those whose new decision makes them due once more.
	}
	return others, nil
}

// rest leaves the runs on which a round found nothing to do out of later passes, and out of memory, until they are due.
func (p *pass) rest(round *decide.Round) { p.core.Store.Release(p.agenda.Rest(round, p.hasWork)) }

// hasWork must know the work of every step that goes through pass.states, or what fails there is not tried again.
func (p *pass) hasWork(state *feedback.State) bool {
	return classify.Wanted(p.core.Policy(), state) || len(state.FixesToCheck()) > 0 ||
		len(state.Run.Orders.Open) > 0 || state.WaitsUnnoted()
}
