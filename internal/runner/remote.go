package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Remote is the runner that has workers do the jobs. Like Local it keeps a folder per job and nothing
// in memory. A job has finished once its commits are in the clone here, where a local job leaves them.
type Remote struct {
	Dir   string
	Queue Queue
	// Tree returns the checkout of a pull request on this machine, and Secrets what must not leave it.
	Tree    func(feedback.PullRequest) worktree.Tree
	Secrets func() []string
	// Ask puts an agent's question to the user.
	Ask func(context.Context, questions.Question) (questions.Reply, error)
}

// Start stores the job and submits it. Should the queue not take it now, Status says so and tries again.
func (r *Remote) Start(ctx context.Context, job feedback.Job) error {
	f, err := folderOf(r.Dir, job.ID)
	if err != nil {
		return err
	}
	if err := r.start(ctx, f, *job.Remote); err != nil {
		return fmt.Errorf("start job %s: %w", job.ID, err)
	}
	return nil
}

func (r *Remote) start(ctx context.Context, f folder, remote feedback.RemoteJob) error {
	if f.has(requestFile) || f.claimed() {
		return nil
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	request, err := r.pack(ctx, remote)
	if errors.As(err, new(*worktree.Unfit)) {
		return f.conclude(feedback.Result{Failure: err.Error(), Stranded: true})
	} else if err != nil {
		return err
	}
	if err := f.write(requestFile, request); err != nil {
		return err
	}
	_ = r.Queue.Submit(ctx, request)
	return nil
}

func (r *Remote) pack(ctx context.Context, remote feedback.RemoteJob) (s JobRequest, err error) {
	s = JobRequest{Format: WireFormat, JobSpec: remote.JobSpec, Queue: remote.Queue, Silence: remote.Silence, TakesPieces: true}
	tree, secrets := r.Tree(s.JobSpec.PR), r.Secrets()
	s.JobSpec.PR.Title = safetext.Redact(s.JobSpec.PR.Title, secrets...)
	if s.JobSpec.Brief, err = safetext.RedactFields(s.JobSpec.Brief, secrets...); err != nil {
		return s, err
	}
	if s.Author, err = tree.Identity(ctx); err != nil {
		return s, err
	}
	if s.JobSpec.Brief == nil {
		s.Bundle, err = tree.Pack(ctx, s.JobSpec.Commit, s.BaseCommits(), nil)
	} else if s.SignsOff, err = tree.SignsOff(ctx, s.JobSpec.Base); err == nil {
		err = packDraft(ctx, &s, tree, secrets)
	}
	if err != nil {
		return s, err
	}
	if s.Bundle != nil && len(s.Bundle.Data) > maxWholeBundle {
		return s, &worktree.Unfit{Reason: "the fix is larger than the 1 MiB that a worker can be sent to verify again"}
	}
	if !Fits(s) {
		return s, &worktree.Unfit{Reason: "the feedback is larger than the 2 MB that a worker can be sent; lower max_items_per_sync, or ignore the longest items"}
	}
	return s, nil
}

// Status says how far a job has got, and moves it on: it submits, cancels, and takes in what was delivered.
func (r *Remote) Status(ctx context.Context, id string) (feedback.Progress, feedback.Result, error) {
	f, err := folderOf(r.Dir, id)
	if err != nil {
		return feedback.NotStarted, feedback.Result{}, err
	}
	if !f.has(requestFile) {
		return f.status(ctx, nil)
	}
	if seen, err := r.look(ctx, f); err != nil {
		return feedback.Running, feedback.Result{}, err
	} else if seen.Stage == Unknown || seen.Stage == Waiting {
		return feedback.InQueue, feedback.Result{}, nil
	}
	result, ok, err := f.result()
	return finishedIf(ok), result, err
}

// look takes a job one step on. The status is Ended only once the result is stored.
func (r *Remote) look(ctx context.Context, f folder) (QueueStatus, error) {
	lock, err := f.awaitLock(ctx, recoveryFile)
	if err != nil {
		return QueueStatus{}, err
	}
	defer unlock(lock)
	if _, ok, err := f.result(); ok || err != nil {
		return QueueStatus{Stage: Ended}, err
	}
	seen, err := r.Queue.Look(ctx, f.id())
	if ctx.Err() != nil {
		return seen, ctx.Err()
	}
	if err == nil {
		f.mirror(seen)
	}
	switch stopping := f.has(stopFile); {
	case seen.Stage == Ended:
		return seen, r.receive(ctx, f, seen.JobResponse)
	case stopping && seen.Stage == Taken:
		return seen, r.Queue.Cancel(ctx, f.id())
	case stopping:
		// A person must be able to end a job while the queue is away. What it may still yield is never taken in.
		_ = r.Queue.Abandon(ctx, f.id())
		return QueueStatus{Stage: Ended}, f.conclude(stopped(feedback.Result{}))
	case err != nil:
		return seen, err
	case seen.Heartbeat.Obstacle != nil:
		var request JobRequest
		if seen.Heartbeat.Obstacle.Cause == "" && f.read(requestFile, &request) == nil { // An older worker sends none.
			seen.Heartbeat.Obstacle.Cause = feedback.CauseUnfitWorker.About(request.JobSpec.PR.Repo)
		}
		return seen, seen.Heartbeat.Obstacle
	case seen.Stage == Taken:
		return seen, nil
	}
	return seen, r.keepOffering(ctx, f, seen.Stage)
}

func (r *Remote) keepOffering(ctx context.Context, f folder, stage Stage) error {
	var request JobRequest
	if err := f.read(requestFile, &request); err != nil {
		return err
	}
	if stage == Unknown {
		if err := r.Queue.Submit(ctx, request); err != nil {
			return err
		}
	}
	return r.Queue.Served(ctx, request.Queue)
}

// receive stores a job's result, after taking in its commits. A bundle that is refused fails the job.
func (r *Remote) receive(ctx context.Context, f folder, response JobResponse) error {
	var s JobRequest
	if err := f.read(requestFile, &s); err != nil {
		return err
	}
	// Only a commit that is here counts, whatever the worker says.
	result := response.Result
	result.Commit = ""
	var err error
	if response.Bundle != nil && s.JobSpec.Brief != nil {
		result.Commit, err = r.Tree(s.JobSpec.PR).Adopt(ctx, f.id(), response.Bundle, s.BaseCommits(), s.Upstream())
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case f.has(stopFile):
		result = stopped(result)
	case errors.As(err, new(*worktree.Unfit)):
		result.Failure = fmt.Sprintf("the work of the worker %s was not taken in: %v", response.Last.Worker, err)
	case err != nil:
		return err
	}
	return f.conclude(result)
}

// conclude stores the result of a job that no supervisor here has run.
func (f folder) conclude(result feedback.Result) error {
	if result.Failure = oneLine(result.Failure); result.Failure != "" {
		log := openLog(f.path(logFile), nil)
		log.heading("failed: " + result.Failure)
		log.close()
	}
	return f.write(resultFile, result)
}

func (f folder) awaitLock(ctx context.Context, name string) (lock *os.File, err error) {
	err = poll(ctx, 5*time.Millisecond, func() (bool, error) {
		lock, err = f.tryLock(name, syscall.LOCK_EX)
		return lock != nil, err
	})
	return lock, err
}

// Stop asks for the job to end, and does not wait. The next look at the job passes that on.
func (r *Remote) Stop(ctx context.Context, id string) error {
	f, err := folderOf(r.Dir, id)
	if err != nil {
		return err
	}
	if err := f.askToStop(); err != nil || !f.has(requestFile) || f.has(resultFile) {
		return err
	}
	_ = r.Queue.Cancel(ctx, id) // Only to be quick.
	return nil
}

// Remove deletes the files of a job that is not running.
func (r *Remote) Remove(id string) error {
	f, err := folderOf(r.Dir, id)
	if err != nil {
		return err
	}
	if f.has(requestFile) && !f.has(resultFile) {
		return fmt.Errorf("job %s is running: stop it first", id)
	}
	return os.RemoveAll(string(f))
}
