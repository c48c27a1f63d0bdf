package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// maxLost keeps a job that brings its workers down from doing so to one after another.
const maxLost = 3

const unverified = "this worker's policy has no agent.verify for the repository, so nothing checks the fix before it is pushed"

// try is this worker's go at one job.
type try struct {
	*worker
	shipment runner.Shipment
	tree     worktree.Tree
	hidden   []string
	log      tail

	mu   sync.Mutex
	beat runner.Beat
}

func (w *worker) take(shipment runner.Shipment, last runner.Beat) runner.Try {
	t := &try{worker: w, shipment: shipment}
	// The same job may come back here, and must not find the files of its earlier try.
	t.beat = runner.Beat{Worker: w.name, Try: shipment.Errand.ID + "-" + strings.ToLower(rand.Text()[:4]), Lost: last.Lost, Obstacle: last.Obstacle}
	if last.Try != "" && last.Obstacle == nil {
		t.beat.Lost++
	}
	return t
}

func (t *try) Run(ctx context.Context) (runner.Delivery, error) {
	errand := t.shipment.Errand
	t.hidden, t.tree = t.secrets(), t.worker.tree(errand.PR, agent.CommitAs(t.Env, t.shipment.Author.Name, t.shipment.Author.Email))
	t.log.secrets = t.hidden
	log := t.Log.With("run", errand.Run(), "job", t.beat.Try)
	log.Info("took a dispatch")
	delivery, err := t.work(ctx)
	switch unfit, refused := errors.AsType[*worktree.Unfit](err); {
	case refused:
		delivery.Result.Failure, delivery.Result.Stale = unfit.Reason, unfit.Stale
	case err != nil && errors.Is(context.Cause(ctx), runner.ErrCancelled):
		delivery.Result = feedback.Result{Stopped: true, Failure: runner.ErrCancelled.Error()}
	case err != nil:
		log.Warn("could not do a dispatch, which goes back to the queue", "error", err)
		return runner.Delivery{}, t.giveBack(err)
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, runner.ErrCancelled) {
		log.Warn("gave up a dispatch", "why", cause)
		return runner.Delivery{}, cause
	}
	if delivery.Result, err = safetext.RedactFields(delivery.Result, t.hidden...); err != nil {
		return runner.Delivery{}, err
	}
	delivery.Last = t.Beat()
	if delivery.Last.Question, delivery.Last.Obstacle = nil, nil; !runner.Fits(delivery) {
		delivery.Bundle, delivery.Result.Report = nil, nil
		delivery.Result.Failure = "the agent's report and commits are larger than the 2 MB that can be sent back" + t.keptHere()
	}
	log.Info("finished a dispatch", "outcome", cmp.Or(delivery.Result.Failure, "done"))
	return delivery, nil
}

// giveBack notes an obstacle. The reason names no worker, so that all who meet it cause one alert.
func (t *try) giveBack(cause error) error {
	obstacle := &feedback.Outage{
		Reason: feedback.UnfitWorker + t.shipment.Errand.PR.Repo + "; mend or stop it",
		Detail: t.name + ": " + safetext.Line(safetext.Redact(cause.Error(), t.hidden...), 500),
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.beat.Obstacle = obstacle
	return obstacle
}

func (t *try) work(ctx context.Context) (delivery runner.Delivery, err error) {
	if t.shipment.Format != runner.WireFormat {
		return delivery, errors.New("it cannot read this operator's dispatches; run the same release on both")
	}
	if t.beat.Lost >= maxLost {
		return delivery, &worktree.Unfit{Reason: fmt.Sprintf("%d workers in a row went silent on this dispatch; see their logs, and whether it uses up their memory", maxLost)}
	}
	leave, err := t.occupy(ctx, t.tree)
	if err != nil {
		return delivery, err
	}
	defer leave()
	job, err := t.prepare(ctx)
	if err != nil {
		return delivery, err
	}
	if job.Agent == nil && len(job.Verify) == 0 {
		return delivery, nil
	}
	if len(job.Verify) == 0 {
		t.Log.Warn(unverified, "run", job.Run)
		fmt.Fprintf(&t.log, "Warning: %s.\n", unverified)
	}
	if delivery.Result, err = t.supervise(ctx, job); err != nil || delivery.Result.Commit == "" {
		return delivery, err
	}
	// The agent has been paid for, so from here on nothing sends the job back to the queue.
	delivery.Bundle, err = t.tree.Pack(context.WithoutCancel(ctx), delivery.Result.Commit, t.shipment.Ground(), t.searchable())
	if err != nil {
		delivery.Result.Failure = strings.TrimPrefix(delivery.Result.Failure+"; "+err.Error(), "; ") + t.keptHere()
	}
	return delivery, nil
}

func (t *try) keptHere() string {
	return fmt.Sprintf("; the work is kept on the worker %s as refs/reviewloop/backup/%s in %s", t.name, t.beat.Try, t.tree.GitDir())
}

// searchable leaves out the secrets that are short enough to be in any code by chance.
func (t *try) searchable() []string {
	const shortest = 12
	return slices.DeleteFunc(slices.Clone(t.hidden), func(secret string) bool { return len(secret) < shortest })
}

func (t *try) prepare(ctx context.Context) (job feedback.Job, err error) {
	errand := t.shipment.Errand
	kit := dispatch.KitFor(t.Policies.Current(), errand.PR.Repo, t.Executable)
	// An agent that could push might do so after its dispatch has moved on.
	kit.Agent.GitHubAccess = false
	if errand.Brief == nil && len(kit.Agent.Verify) == 0 {
		return job, nil
	}
	if err := t.noteUse(errand.PR, t.tree); err != nil {
		return job, err
	}
	if err := t.tree.PrepareAt(ctx, t.shipment.Ground(), t.shipment.Upstream(), t.shipment.Bundle); err != nil {
		return job, err
	}
	if errand.Brief != nil {
		if err := cmp.Or(kit.Check(t.Env), kit.ReadConventions(ctx, t.tree, errand.PR)); err != nil {
			return job, err
		}
	}
	errand.ID = t.beat.Try
	job, err = kit.Job(errand, t.tree.Dir())
	job.Tethered = true
	return job, err
}

// supervise runs the job as the local runner does, and returns when none of its processes is left.
func (t *try) supervise(ctx context.Context, job feedback.Job) (feedback.Result, error) {
	if job.Agent != nil {
		t.waits.Store(job.Run, job.Agent.QuestionWait)
		defer t.waits.Delete(job.Run)
	}
	local, toTheEnd := t.local(t.tree.Env), context.WithoutCancel(ctx)
	if err := ctx.Err(); err != nil {
		return feedback.Result{}, err
	}
	if err := local.Start(toTheEnd, job); err != nil {
		return feedback.Result{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = local.Stop(toTheEnd, job.ID) })()
	t.mu.Lock()
	t.beat.Obstacle = nil
	t.mu.Unlock()
	_ = local.Follow(toTheEnd, job.ID, &t.log, true) // A log that cannot be read fails no job.
	if err := local.Await(toTheEnd, job.ID); err != nil {
		return feedback.Result{}, err
	}
	_, result, err := local.Inspect(toTheEnd, job.ID)
	return result, err
}

func (t *try) Beat() runner.Beat {
	t.mu.Lock()
	beat := t.beat
	t.mu.Unlock()
	beat.Log, beat.Logged = t.log.read()
	if beat.Question = t.questions.Oldest(t.shipment.Errand.Run()); beat.Question != nil && !runner.Fits(beat) {
		t.Answer(beat.Question.ID, questions.Reply{Failure: "the question is too large to be sent from a worker; ask a shorter one"})
		beat.Question = nil
	}
	return beat
}

func (t *try) Answer(question string, reply questions.Reply) { t.questions.Relay(question, reply) }
