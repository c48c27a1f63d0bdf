package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// maxLost keeps a job that brings its workers down from doing so to one after another.
const maxLost = 3

const unverified = "this worker's policy has no agent.verify for the repository, so nothing checks the fix before it is pushed"

// try is this worker's go at one job.
type try struct {
	*worker
	request runner.JobRequest
	tree    worktree.Tree
	hidden  []string
	log     tail

	mu        sync.Mutex
	heartbeat runner.Heartbeat
}

func (w *worker) take(request runner.JobRequest, last runner.Heartbeat) runner.Try {
	t := &try{worker: w, request: request}
	// The same job may come back here, and must not find the files of its earlier try.
	t.heartbeat = runner.Heartbeat{Worker: w.name, Try: request.JobSpec.ID + "-" + strings.ToLower(rand.Text()[:4]), Lost: last.Lost, Obstacle: last.Obstacle}
	if last.Try != "" && last.Obstacle == nil {
		t.heartbeat.Lost++
	}
	return t
}

func (t *try) Run(ctx context.Context) (runner.JobResponse, error) {
	spec := t.request.JobSpec
	t.hidden, t.tree = t.secrets(), t.worker.tree(spec.PR, agent.CommitAs(t.Env, t.request.Author.Name, t.request.Author.Email))
	t.log.secrets = t.hidden
	log := t.Log.With("run", spec.Run(), "job", t.heartbeat.Try)
	log.Info("took a dispatch")
	response, err := t.work(ctx)
	switch unfit, refused := errors.AsType[*worktree.Unfit](err); {
	case refused:
		response.Result.Failure, response.Result.Stale = unfit.Reason, unfit.Stale
	case err != nil && errors.Is(context.Cause(ctx), runner.ErrCancelled):
		response.Result = feedback.Result{Stopped: true, Failure: runner.ErrCancelled.Error()}
	case err != nil:
		log.Warn("could not do a dispatch, which goes back to the queue", "error", err)
		return runner.JobResponse{}, t.giveBack(err)
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, runner.ErrCancelled) {
		log.Warn("gave up a dispatch", "why", cause)
		return runner.JobResponse{}, cause
	}
	if response.Result, err = safetext.RedactFields(response.Result, t.hidden...); err != nil {
		return runner.JobResponse{}, err
	}
	response.Last = t.Heartbeat()
	response.Last.Question, response.Last.Obstacle = nil, nil
	if err := whyUnsendable(t.request, response); err != nil {
		response.Bundle, response.Result.Report = nil, nil
		t.keepHere(&response.Result, err)
	}
	log.Info("finished a dispatch", "outcome", cmp.Or(response.Result.Failure, "done"))
	return response, nil
}

// giveBack notes an obstacle. The cause names no worker, so that all who meet it cause one alert.
func (t *try) giveBack(cause error) error {
	obstacle := &feedback.Outage{
		Cause:  feedback.CauseUnfitWorker.About(t.request.JobSpec.PR.Repo),
		Reason: "a worker cannot work on " + t.request.JobSpec.PR.Repo + "; mend or stop it",
		Detail: t.name + ": " + safetext.Line(safetext.Redact(cause.Error(), t.hidden...), 500),
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heartbeat.Obstacle = obstacle
	return obstacle
}

func (t *try) work(ctx context.Context) (response runner.JobResponse, err error) {
	if t.request.Format != runner.WireFormat {
		return response, errors.New("it cannot read this operator's dispatches; run the same release on both")
	}
	if t.heartbeat.Lost >= maxLost {
		return response, &worktree.Unfit{Reason: fmt.Sprintf("%d workers in a row went silent on this dispatch; see their logs, and whether it uses up their memory", maxLost)}
	}
	leave, err := t.occupy(ctx, t.tree)
	if err != nil {
		return response, err
	}
	defer leave()
	job, err := t.prepare(ctx)
	if err != nil {
		return response, err
	}
	if job.Agent == nil && len(job.Verify) == 0 {
		return response, nil
	}
	if len(job.Verify) == 0 {
		t.Log.Warn(unverified, "run", job.Run)
		fmt.Fprintf(&t.log, "Warning: %s.\n", unverified)
	}
	if response.Result, err = t.supervise(ctx, job); err != nil || response.Result.Commit == "" {
		return response, err
	}
	// The agent has been paid for, so from here on nothing sends the job back to the queue.
	response.Bundle, err = t.tree.Pack(context.WithoutCancel(ctx), response.Result.Commit, t.request.BaseCommits(), t.hidden)
	if err != nil {
		t.keepHere(&response.Result, err)
	}
	return response, nil
}

// whyUnsendable returns an *Unfit for a response that cannot reach the operator that made the request.
func whyUnsendable(request runner.JobRequest, response runner.JobResponse) error {
	switch rest, pieces := response.Split(); {
	case !runner.Fits(rest):
		return &worktree.Unfit{Reason: "the agent's report is larger than the 2 MB that can be sent back; ask for shorter replies"}
	case len(pieces) > 0 && !request.TakesPieces:
		return &worktree.Unfit{Reason: "the work is larger than the 1 MiB that an older release can take; upgrade the operator and all workers"}
	}
	return nil
}

// keepHere fails a job whose work was not sent back. What is unfit would be so again, and strands the work.
func (t *try) keepHere(result *feedback.Result, why error) {
	result.Stranded = errors.As(why, new(*worktree.Unfit))
	result.Failure = strings.TrimPrefix(result.Failure+"; "+why.Error(), "; ")
	if result.Commit != "" {
		result.Failure += fmt.Sprintf("; the work is kept on the worker %s as refs/reviewloop/backup/%s in %s", t.name, t.heartbeat.Try, t.tree.GitDir())
	}
}

func (t *try) prepare(ctx context.Context) (job feedback.Job, err error) {
	spec := t.request.JobSpec
	config, err := t.agentConfig(spec.PR.Repo, spec.Agent)
	if err != nil {
		return job, err
	}
	// Who commits is for the operator to say, and the key is there.
	if config.Agent.Commit = (policy.Commit{Signoff: feedback.SignoffNever}); t.request.SignsOff {
		config.Agent.Commit.Signoff = feedback.SignoffAlways
	}
	if spec.Brief == nil && len(config.Agent.Verify) == 0 {
		return job, nil
	}
	if err := config.CheckSandbox(t.Env); err != nil {
		return job, err
	}
	if err := t.noteUse(spec.PR, t.tree); err != nil {
		return job, err
	}
	if err := t.tree.PrepareAt(ctx, t.request.BaseCommits(), t.request.Upstream(), t.request.Bundle); err != nil {
		return job, err
	}
	if spec.Brief != nil {
		if err := cmp.Or(config.Check(t.Env), config.ReadConventions(ctx, t.tree, spec.PR)); err != nil {
			return job, err
		}
	}
	if t.request.Draft != nil {
		if err := t.tree.TakeDraft(ctx, t.request.Draft, spec.Base); err != nil {
			return job, err
		}
	}
	spec.ID = t.heartbeat.Try
	job, err = config.Job(spec, t.tree.Dir())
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
	t.heartbeat.Obstacle = nil
	t.mu.Unlock()
	_ = local.Follow(toTheEnd, job.ID, &t.log, true) // A log that cannot be read fails no job.
	if err := local.Await(toTheEnd, job.ID); err != nil {
		return feedback.Result{}, err
	}
	_, result, err := local.Status(toTheEnd, job.ID)
	return result, err
}

func (t *try) Heartbeat() runner.Heartbeat {
	t.mu.Lock()
	heartbeat := t.heartbeat
	t.mu.Unlock()
	heartbeat.Log, heartbeat.Logged = t.log.read()
	if heartbeat.Question = t.questions.Oldest(t.request.JobSpec.Run()); heartbeat.Question != nil && !runner.Fits(heartbeat) {
		t.Answer(heartbeat.Question.ID, questions.Reply{Failure: "the question is too large to be sent from a worker; ask a shorter one"})
		heartbeat.Question = nil
	}
	return heartbeat
}

func (t *try) Answer(question string, reply questions.Reply) { t.questions.Relay(question, reply) }
