package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Follow advances a run's dispatch until it is settled, waits for a person, or cannot go on.
// If another takes its place meanwhile, that is left to whoever started it.
func (d *Dispatcher) Follow(ctx context.Context, key int64) error {
	for first := ""; ; {
		job, err := d.Advance(ctx, key)
		if job == "" || err != nil {
			return err
		}
		if first = cmp.Or(first, feedback.DispatchOfJob(job)); first != feedback.DispatchOfJob(job) {
			return nil
		}
		// Advancing meets an outage too, and stores it.
		if err := d.Runner.Await(ctx, job); err != nil && !isOutage(err) {
			return err
		}
	}
}

func isOutage(err error) bool { return errors.As(err, new(*feedback.Outage)) }

// Advance takes a run's dispatch as far as it can go without waiting for a job,
// and returns the job that is running, if any. After an error the dispatch stays
// unsettled, since it is not known to have failed.
func (d *Dispatcher) Advance(ctx context.Context, key int64) (running string, err error) {
	lock, err := d.lock(ctx, key)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	running, err = d.advance(ctx, key)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return running, errors.Join(err, d.noteStuck(ctx, key, err))
}

// noteStuck stores why a dispatch cannot go on. While the cause stays the same, so do its words and its time.
func (d *Dispatcher) noteStuck(ctx context.Context, key int64, cause error) error {
	var obstacle feedback.Obstacle
	if cause != nil {
		if obstacle = feedback.ObstacleOf(cause, d.oneLine(cause.Error())); denied(cause) {
			obstacle.Cause = feedback.CauseDenied
		}
	}
	return d.Store.Update(ctx, key, func(state *feedback.State) error {
		switch dispatch := state.Unsettled(); {
		case dispatch == nil:
		case cause == nil:
			dispatch.Stuck, dispatch.StuckSince = obstacle, time.Time{}
		case dispatch.Stuck.Cause == feedback.CauseDenied && obstacle.Cause == "": // A timeout in between does not show that access is back.
		case dispatch.Stuck.Reason == "" || dispatch.Stuck.Cause != obstacle.Cause:
			dispatch.Stuck, dispatch.StuckSince = obstacle, d.Now()
		}
		return nil
	})
}

// settling is one pass over one dispatch, with the run's lock held.
type settling struct {
	*Dispatcher
	state    *feedback.State
	dispatch *feedback.Dispatch
	// fresh is set once the pull request has been read again in this pass.
	fresh bool
	// inspected is the commit that this pass has inspected, and holds what stands against it.
	inspected string
	holds     []feedback.Hold
	// resting is set when nothing more can be done for now.
	resting bool
}

func (d *Dispatcher) advance(ctx context.Context, key int64) (running string, err error) {
	s := &settling{Dispatcher: d}
	for !s.resting {
		// Each step starts from what is stored, as it would after a crash.
		if s.state, err = d.Store.State(ctx, key); err != nil {
			return "", err
		}
		if s.dispatch = s.state.Unsettled(); s.dispatch == nil {
			return "", nil
		}
		err := s.step(ctx)
		if hopeless(s.dispatch, err, d.Now()) {
			err = s.giveUp(ctx, err)
		}
		if err != nil {
			return "", err
		}
	}
	return s.dispatch.Job, nil
}

// deniedFor is how long a dispatch waits for access to come back, since it takes up an agent's place.
const deniedFor = time.Hour

// denied reports whether GitHub or git wants something that only a person can give.
func denied(err error) bool {
	return errors.Is(err, feedback.ErrDenied) || errors.As(err, new(*worktree.Blocked))
}

// hopeless reports whether a dispatch has been refused access for too long. An outage is waited out.
func hopeless(dispatch *feedback.Dispatch, cause error, now time.Time) bool {
	return denied(cause) && dispatch.Job == "" && dispatch.Stuck.Cause == feedback.CauseDenied && now.Sub(dispatch.StuckSince) >= deniedFor
}

func (s *settling) step(ctx context.Context) error {
	dispatch, pr := s.dispatch, s.state.Run.PR
	switch {
	case dispatch.Job != "":
		return s.pollJob(ctx)
	case dispatch.Cancel == feedback.Closed:
		return s.closed(ctx)
	case dispatch.Cancel == feedback.Abandoned:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Abandoned, Reason: "it was answered already, after this copy of the database was made"})
	case dispatch.Cancel != "" || dispatch.Result.Stopped:
		return s.cancel(ctx)
	case dispatch.GitHubAccess && dispatch.Stage == feedback.Working && !s.fresh:
		return s.refresh(ctx) // What the agent posted must be seen while it counts as the agent's.
	case dispatch.Result.Limit != nil:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Limited, Reason: dispatch.Result.Limit.Reason})
	case dispatch.Result.Stale:
		return s.stale(ctx)
	case dispatch.Result.Stranded:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Stranded, Reason: dispatch.Result.Failure})
	case dispatch.Result.Failure != "":
		return s.fail(ctx, dispatch.Result.Failure)
	case !dispatch.HasFix() && !s.state.HasAnswersToPost(): // Nothing leaves this machine, so nothing needs leave.
		return s.end(ctx, feedback.Ending{Outcome: feedback.Completed})
	case !pr.Open:
		return s.closed(ctx)
	}
	return s.release(ctx)
}

// release takes work that has passed verify through inspection, and to a person or the remote.
func (s *settling) release(ctx context.Context) error {
	dispatch, asked := s.dispatch, s.askedFor()
	meanwhile := screen.For(s.Policy(), s.state, s.Now()).Review.Meanwhile(dispatch)
	holds := slices.DeleteFunc(slices.Concat(s.holds, meanwhile.Holds, asked), func(hold feedback.Hold) bool { return slices.Contains(dispatch.Waived, hold.Cause) })
	switch {
	case dispatch.HasFix() && meanwhile.Reason != "":
		return s.overtaken(ctx, meanwhile)
	case slices.ContainsFunc(meanwhile.Withdrawn, isQueued): // The answers to the others still stand.
		return s.takeOut(ctx, meanwhile.Withdrawn)
	case dispatch.Stage == feedback.Awaiting && !dispatch.Released: // A change of policy is no answer.
		s.resting = true
		return nil
	case !s.fresh && asked == nil:
		return s.refresh(ctx)
	case dispatch.HasFix() && dispatch.Undoes == "" && s.inspected != dispatch.Commit:
		return s.inspect(ctx)
	case len(holds) > 0:
		return s.hold(ctx, holds)
	case !dispatch.HasFix():
		return s.end(ctx, feedback.Ending{Outcome: feedback.Completed})
	case dispatch.Stage != feedback.Publishing:
		return s.change(ctx, func(_ *feedback.State, d *feedback.Dispatch) { d.Stage = feedback.Publishing })
	}
	return s.publish(ctx)
}

// change saves a change to the dispatch. A step that was taken is recorded even during a shutdown.
func (s *settling) change(ctx context.Context, change func(*feedback.State, *feedback.Dispatch)) error {
	return s.Store.Update(context.WithoutCancel(ctx), s.state.Run.Key, func(state *feedback.State) error {
		change(state, state.Unsettled())
		return nil
	})
}

func (s *settling) refresh(ctx context.Context) error {
	s.fresh = true
	_, err := s.Refresh(ctx, s.state.Run)
	return err
}

func (s *settling) pollJob(ctx context.Context) error {
	progress, result, err := s.Runner.Status(ctx, s.dispatch.Job)
	if s.dispatch.Cancel == "" && !s.state.Run.PR.Open && (err != nil || progress == feedback.InQueue) {
		return s.change(ctx, func(_ *feedback.State, d *feedback.Dispatch) { d.Cancel = feedback.Closed })
	}
	if err != nil && s.dispatch.Cancel != "" { // A job that was stopped ends whatever is in its way.
		if err = s.Runner.Stop(ctx, s.dispatch.Job); err == nil {
			progress, result, err = s.Runner.Status(ctx, s.dispatch.Job)
		}
	}
	switch {
	case err != nil:
		return err
	case progress == feedback.Finished:
		return s.record(ctx, result)
	case progress == feedback.NotStarted && s.dispatch.Cancel != "":
		return s.cancel(ctx)
	case progress == feedback.NotStarted && s.dispatch.Result == nil:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Abandoned, Reason: "its dispatch was never started"})
	case progress == feedback.NotStarted && s.target().dropped: // Another agent's checks and sandbox may be laxer.
		reason := "the branch moved, and the policy no longer has the agent " + s.dispatch.Agent + " to verify the fix again, so the next dispatch carries on from its work"
		return s.end(ctx, feedback.Ending{Outcome: feedback.Revised, Reason: reason})
	}
	s.resting = true
	switch {
	case progress == feedback.NotStarted:
		job, err := s.target().job(specOf(s.state))
		if err != nil {
			return err
		}
		return s.Runner.Start(ctx, job)
	case s.dispatch.Cancel != "":
		return s.Runner.Stop(ctx, s.dispatch.Job)
	}
	return nil
}

// record stores a job's result, and with it the id of the commit to push.
func (s *settling) record(ctx context.Context, result feedback.Result) error {
	secrets := s.Secrets()
	result.Failure, result.Output = s.oneLine(result.Failure), safetext.Redact(result.Output, secrets...)
	if result.Report != nil {
		for i, claim := range result.Report.Items {
			result.Report.Items[i].Reply = safetext.Redact(claim.Reply, secrets...)
		}
	}
	if s.dispatch.Result == nil {
		if err := s.noteLimit(ctx, result); err != nil {
			return err
		}
	}
	return s.change(ctx, func(state *feedback.State, dispatch *feedback.Dispatch) {
		dispatch.Job, state.Run.FailedOutput = "", result.Output
		if dispatch.Result != nil {
			if dispatch.Result.Stopped, dispatch.Result.Stranded = result.Stopped, result.Stranded; result.Failure != "" {
				dispatch.Result.Failure = "after the replay on the branch's new head, " + result.Failure
			}
			return
		}
		result.Output, result.ReadAt = "", s.Now()
		dispatch.Result, dispatch.Commit = &result, result.Commit
		if result.Session != "" {
			state.Run.KeepSession(dispatch.Agent, feedback.Session{ID: result.Session, Kind: dispatch.AgentKind})
		}
	})
}

func (s *settling) cancel(ctx context.Context) error {
	// A person must be able to end a dispatch while the remote cannot be asked.
	if proved, err := s.endIfPushed(ctx); proved {
		return err
	}
	switch s.dispatch.Cancel {
	case feedback.Discarded:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Discarded, Reason: "you discarded the agent's work"})
	case feedback.Revised:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Revised, Reason: "you sent the agent's work back"})
	}
	reason := "you stopped the agent"
	switch {
	case s.state.Run.Tracking == feedback.Untracked:
		reason = "you stopped watching the run"
	case s.dispatch.Stage == feedback.Publishing || s.dispatch.Released:
		reason = "you called off the push"
	}
	return s.end(ctx, feedback.Ending{Outcome: feedback.Stopped, Reason: reason})
}

func (s *settling) closed(ctx context.Context) error {
	pr := s.state.Run.PR
	if s.dispatch.HasFix() && pr.Head == s.dispatch.Commit {
		return s.end(ctx, feedback.Ending{Outcome: feedback.Completed, Proof: pr.Head})
	}
	if proved, err := s.endIfPushed(ctx); proved { // Others may have built on it before the merge.
		return err
	}
	return s.end(ctx, feedback.Ending{Outcome: feedback.Closed, Reason: screen.ClosedReason(pr)})
}

// stale costs no attempt if the branch really was rewritten. Otherwise dispatching again would go on for ever.
func (s *settling) stale(ctx context.Context) error {
	tree, kept := s.tree(), false
	head, err := tree.RemoteHead(ctx)
	if err == nil {
		kept, err = tree.Contains(ctx, head, s.dispatch.Base)
	}
	switch {
	case err != nil && !errors.Is(err, worktree.ErrBranchGone):
		return err
	case kept:
		return s.fail(ctx, s.dispatch.Result.Failure)
	}
	return s.end(ctx, feedback.Ending{Outcome: feedback.Abandoned, Reason: "the branch was rewritten while its dispatch waited for a worker"})
}

// giveUp fails a dispatch that has no access, unless git can still prove its push.
func (s *settling) giveUp(ctx context.Context, cause error) error {
	if proved, err := s.endIfPushed(ctx); proved {
		return err
	}
	return s.fail(ctx, cause.Error())
}

func (s *settling) fail(ctx context.Context, reason string) error {
	return s.end(ctx, feedback.Ending{Outcome: feedback.Failed, Reason: s.oneLine(reason)})
}
