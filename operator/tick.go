package operator

import (
	"context"
	"errors"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
)

// tick is one turn of the loop.
var tick = []step{
	(*pass).settle,   // push, prove and answer what agents have finished
	(*pass).sync,     // read the pull requests that changed, and store their feedback as items
	(*pass).screen,   // hold or ignore what no model or agent may see
	(*pass).orders,   // carry out what the user has ordered on GitHub
	(*pass).prove,    // check that the fixes are still on the branches that moved
	(*pass).classify, // have the model label what is new
	(*pass).rules,    // give each run its intent
	(*pass).gate,     // admit or refuse the dispatches that the rules want
	(*pass).act,      // alert, and start the dispatches that were admitted
}

// Between ticks the loop repeats some of those steps.
var (
	// afterProgress goes on from a label or a start. Dispatches begin only in a tick's wake, so that the schedule governs them.
	afterProgress = []step{(*pass).screen, (*pass).orders, (*pass).classify, (*pass).rules, (*pass).gate, (*pass).act}
	onlyAlert     = []step{(*pass).screen, (*pass).orders, (*pass).rules, (*pass).gate, (*pass).alert}
	// Once settles in its own time, and takes the rest of the tick as it is.
	onlySettle, afterSettle = tick[:1], tick[1:]
)

// step returns an error only if the steps after it cannot go on.
type step func(*pass, context.Context) error

// pass is what the steps of one sequence hand to each other.
type pass struct {
	*Operator
	// failures are those after which the later steps go on with what is stored.
	failures error
	// beingLabelled and beingStarted hold the runs with such work beside the loop.
	beingLabelled, beingStarted map[int64]bool
	states                      []*feedback.State
	round                       *decide.Round
}

func (o *Operator) run(ctx context.Context, steps []step) error {
	p := &pass{Operator: o}
	for _, step := range steps {
		if err := step(p, ctx); err != nil {
			return errors.Join(p.failures, err)
		}
	}
	return p.failures
}

// runTick allows another try at what failed. Within a tick nothing is tried twice, or a lasting fault would spin.
func (o *Operator) runTick(ctx context.Context, steps []step) error {
	clear(o.tried)
	for _, work := range o.allTasks() {
		work.forgive()
	}
	return errors.Join(o.core.Declare(ctx), o.run(ctx, steps))
}

// settle follows every unsettled dispatch to its end, each beside the loop.
func (p *pass) settle(ctx context.Context) error {
	if p.core.DryRun {
		return nil
	}
	keys, err := p.core.Store.Unsettled(ctx)
	for _, key := range keys {
		p.following.start(key, func() error {
			return p.logged(ctx, "could not settle a dispatch, and will try again", p.core.Dispatcher.Follow(ctx, key))
		})
	}
	p.failures = errors.Join(p.failures, err)
	return nil
}

func (p *pass) sync(ctx context.Context) error {
	outcome, err := p.core.Ingest.Sync(ctx, false)
	if outcome.Deferred != "" {
		p.core.Log.Debug("part of the sync is put off", "why", outcome.Deferred)
	}
	if !errors.Is(err, ingest.ErrSwitchedOff) {
		p.failures = errors.Join(p.failures, err)
	}
	return nil
}

// screen picks the runs that are due. The steps after it see no others.
func (p *pass) screen(ctx context.Context) error {
	// Read before the states are: a task that ends in between must not look as if it had never run.
	p.beingLabelled, p.beingStarted = p.labelling.running(), p.starting.running()
	return p.loadDue(ctx)
}

func (p *pass) classify(ctx context.Context) error {
	policy := p.core.Policy()
	for _, state := range p.states {
		if key := state.Run.Key; !p.beingLabelled[key] && classify.Wanted(policy, state) {
			p.labelling.start(key, func() error { return p.logged(ctx, "could not store the model's labels", p.label(ctx, key)) })
		}
	}
	return nil
}

func (p *pass) rules(ctx context.Context) (err error) {
	p.round, err = p.core.ApplyRules(ctx, p.states)
	return err
}

func (p *pass) gate(context.Context) error {
	p.round.Gate(p.beingStarted, p.tried)
	return nil
}

func (p *pass) act(ctx context.Context) error {
	if err := p.alert(ctx); err != nil {
		return err
	}
	for _, run := range p.round.Runs {
		if key := run.State.Run.Key; run.Admitted() && !p.tried[key] && !p.beingStarted[key] {
			p.tried[key] = true
			p.starting.start(key, func() error { return p.dispatch(ctx, run.State.Run) })
		}
	}
	return nil
}

// alert stores the decisions with their alerts, which the outbox then delivers.
func (p *pass) alert(ctx context.Context) error {
	if err := p.core.Record(ctx, p.round, true); err != nil {
		return err
	}
	p.rest(p.round)
	p.failures = errors.Join(p.failures, p.escalateShared(ctx, p.round.Runs), p.escalateOutages(ctx, p.round.Runs))
	return nil
}

func (o *Operator) dispatch(ctx context.Context, run feedback.Run) error {
	_, err := o.core.Dispatcher.Start(ctx, run.Key, nil)
	if errors.Is(err, dispatch.ErrNothingToSend) || errors.As(err, new(*decide.Refusal)) {
		return nil // The next decision says why.
	}
	return o.logged(ctx, "could not start a dispatch on "+run.ID()+", and will try again", err)
}
