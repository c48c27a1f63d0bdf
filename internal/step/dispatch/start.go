package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// Order is a person's order to dispatch. It says which of the run's new items they mean.
type Order func(*feedback.Item) bool

// ErrNothingToSend means that the run, read again, has nothing for an agent after all.
var ErrNothingToSend = errors.New("no feedback is waiting")

// Start is the one way to start a dispatch: automatic when order is nil. It reads
// the pull request again, and passes the gate in the transaction that claims the
// batch. A no from the gate is a *decide.Refusal.
func (d *Dispatcher) Start(ctx context.Context, key int64, order Order) (*feedback.Dispatch, error) {
	lock, err := d.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	state, _, err := d.admit(ctx, key, order)
	if err != nil {
		return nil, err
	}
	if queue := QueueFor(d.Policy(), state.Run); queue != "" && !d.DryRun {
		if err := d.Workers(ctx, queue); err != nil {
			return nil, d.obstructed(ctx, key, err)
		}
	}
	snapshot, err := d.Refresh(ctx, state.Run)
	if err != nil {
		return nil, err
	}
	dispatch, err := d.begin(ctx, key, order, snapshot)
	if errors.Is(err, errOtherAgent) {
		return d.begin(ctx, key, order, snapshot)
	}
	return dispatch, err
}

// errOtherAgent means that a pause or a comment came while the worktree was readied for the agent that was chosen before.
var errOtherAgent = fmt.Errorf("%w, and is now for another agent", feedback.ErrBatchChanged)

func (d *Dispatcher) begin(ctx context.Context, key int64, order Order, snapshot feedback.Snapshot) (*feedback.Dispatch, error) {
	state, choice, err := d.admit(ctx, key, order)
	if err != nil {
		return nil, err
	}
	for _, failure := range choice.Failures() {
		d.Log.Warn("the condition of an agent failed, and was passed over", "run", state.Run.ID(), "agent", failure.Rule, "error", failure.Error)
	}
	target, err := d.prepare(ctx, state, choice.Agent)
	if err != nil {
		return nil, d.obstructed(ctx, key, err)
	}
	dispatch, job, err := d.claim(ctx, key, order, target, d.Purpose(ctx, snapshot))
	if err != nil {
		return nil, err
	}
	return dispatch, d.launch(context.WithoutCancel(ctx), key, dispatch, job, target)
}

// admit asks the gate ahead of the claim, to spare GitHub and git a dispatch that would be refused.
func (d *Dispatcher) admit(ctx context.Context, key int64, order Order) (state *feedback.State, choice decide.Choice, err error) {
	p, now := d.Policy(), d.Now()
	if state, err = d.Store.State(ctx, key); err != nil {
		return nil, choice, err
	}
	usage, err := d.Store.Usage(ctx, decide.Horizon(p, now))
	if err != nil {
		return nil, choice, err
	}
	_, choice, err = d.choose(p, state, decide.NewLedger(p, usage, now), order)
	return state, choice, err
}

// choose returns the items to send and their agent, if the gate allows any.
func (d *Dispatcher) choose(p *policy.Policy, state *feedback.State, ledger *decide.Ledger, order Order) ([]*feedback.Item, decide.Choice, error) {
	now := d.Now()
	screen.Apply(p, state, now)
	run := decide.For(p, state, now)
	var items []*feedback.Item
	var refusal *decide.Refusal
	if order != nil {
		items = slices.DeleteFunc(state.With(feedback.New), func(item *feedback.Item) bool { return !order(item) })
		run.Choice = run.Choose(items, ledger)
		refusal = cmp.Or(run.AdmitOrder(ledger), run.Choice.Refusal)
	} else if run.Evaluate(ledger).Wants && d.switchedOff(state) == nil {
		items, refusal = run.Due(), run.Admit(ledger)
	}
	switch {
	case len(items) == 0:
		return nil, run.Choice, ErrNothingToSend
	case refusal != nil:
		return nil, run.Choice, refusal
	}
	return items, run.Choice, nil
}

// obstructed notes why a dispatch could not start. That costs neither an attempt nor a place under the cap.
func (d *Dispatcher) obstructed(ctx context.Context, key int64, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	refusal := &decide.Refusal{Limit: decide.Obstacle, Reason: d.oneLine(cause.Error())}
	err := d.Store.Update(ctx, key, func(state *feedback.State) error {
		state.Run.Obstacle, state.Run.RetryAt = feedback.ObstacleOf(cause, refusal.Reason), d.Now().Add(d.Policy().GitPR.ReviewFeedback.DispatchInterval)
		return nil
	})
	return errors.Join(refusal, err)
}

// oneLine makes other programs' words fit to be stored as a reason.
func (d *Dispatcher) oneLine(text string) string {
	return safetext.RedactedLine(text, 1000, d.Secrets()...)
}

func (d *Dispatcher) claim(ctx context.Context, key int64, order Order, target target, purpose feedback.Purpose) (dispatch *feedback.Dispatch, job feedback.Job, err error) {
	p, secrets := d.Policy(), d.Secrets()
	err = d.Store.UpdateWithUsage(ctx, key, decide.Horizon(p, d.Now()), func(state *feedback.State, usage feedback.Usage) error {
		now := d.Now()
		ledger := decide.NewLedger(p, usage, now)
		items, choice, err := d.choose(p, state, ledger, order)
		if err != nil {
			return err
		}
		if choice.Agent != target.agent {
			return errOtherAgent
		}
		screened := screen.For(p, state, now)
		entries, draft := target.batch(screened, state, items)
		if len(entries) == 0 {
			return ErrNothingToSend
		}
		dispatch = &feedback.Dispatch{
			ID: newID(now), Ordered: order != nil, Agent: target.agent, AgentKind: target.config.Agent.Kind,
			Worktree: target.tree.UserDir, TaskQueue: target.queue, Base: target.head,
		}
		for _, entry := range entries {
			dispatch.Batch = append(dispatch.Batch, feedback.BatchItem{Item: entry.Item.ID, Revision: entry.Item.Revision})
		}
		if err := state.Claim(dispatch, now); err != nil {
			return err
		}
		spec := specOf(state)
		if spec.Brief, err = briefOf(p, state, entries, now); err != nil {
			return err
		}
		spec.Brief.Description, spec.Brief.Stack = descriptionOf(screened, purpose, secrets), stackOf(screened, purpose.Stack)
		spec.Brief.BudgetUSD, _ = ledger.BudgetLeft(p)
		spec.Brief.Subjects, spec.Brief.Draft = prompt.Subjects(target.subjects, secrets), draft
		if conflict := conflictIn(state, dispatch); conflict != nil {
			spec.Brief.Merge, spec.Brief.MergeItem = target.base, conflict.ID
		}
		if job, err = target.job(spec); err != nil {
			return err
		}
		if job.Agent != nil { // Unlike the prompt, this may be pushed, in the ticket document.
			job.Agent.Feedback = safetext.Redact(job.Agent.Feedback, secrets...)
		}
		dispatch.Intent, dispatch.GitHubAccess = string(intentOf(state, dispatch)), job.Agent != nil && job.Agent.GitHubAccess
		if d.DryRun {
			dispatch.Stage, dispatch.Outcome = feedback.Settled, feedback.Completed
		}
		return nil
	})
	return dispatch, job, err
}

func (d *Dispatcher) launch(ctx context.Context, key int64, dispatch *feedback.Dispatch, job feedback.Job, target target) error {
	event := feedback.Event{Time: d.Now(), Kind: feedback.EventDispatch, Run: job.Run, Intent: dispatch.Intent}
	items := feedback.Count(len(dispatch.Batch), "item")
	if d.DryRun {
		event.Message, event.Preview = "would send "+items+" to "+decide.TheAgent(dispatch.Agent), target.preview(job)
		d.Report(event)
		return nil
	}
	if err := d.Runner.Start(ctx, job); err != nil {
		// Settling finds out whether anything was started, and puts the items back if not.
		_, settleErr := d.advance(ctx, key)
		return errors.Join(d.obstructed(ctx, key, fmt.Errorf("cannot start the agent: %w", err)), settleErr)
	}
	event.Message = "sent " + items + " to " + decide.TheAgent(dispatch.Agent)
	d.Report(event)
	return nil
}
