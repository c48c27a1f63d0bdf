package dispatch_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// scriptedRunner outlives the process, as a real one does. A job runs until it is awaited or stopped.
type scriptedRunner struct {
	jobs []job
	// The agent writes the fix if it edits, says claims of the two items, and ends with result.
	edits bool
	// leaves is the text of a further file, debug.log.
	leaves string
	claims []feedback.ClaimOutcome
	result feedback.Result
	// verifyFailure fails the verify after a replay, and duringVerify happens while that runs.
	verifyFailure string
	duringVerify  event
	// outage is why no job can be asked about.
	outage error
}

type job struct {
	feedback.Job
	progress feedback.Progress
	result   feedback.Result
	// verified is the commit that passed the checks.
	verified string
}

const fixedText = "fixed"

func (r *scriptedRunner) job(id string) *job {
	if at := slices.IndexFunc(r.jobs, func(j job) bool { return j.ID == id }); at >= 0 {
		return &r.jobs[at]
	}
	return nil
}

// finish ends a running job, and leaves the worktree as the supervisor would.
func (w *world) finish(j *job, stopped bool) {
	if j.progress != feedback.Running {
		return
	}
	j.progress = feedback.Finished
	if j.Agent != nil {
		j.result = w.runAgent(j.Job)
	} else if j.result.Failure = w.runner.verifyFailure; w.runner.duringVerify != nil {
		w.runner.duringVerify(w)
	}
	switch {
	case stopped:
		j.result.Stopped, j.result.Failure, j.result.Report = true, "stopped", nil
	case j.result.Failure != "":
	case j.Agent != nil:
		j.verified = j.result.Commit
	default:
		j.verified = w.git(w.tree().Dir(), "rev-parse", "HEAD")
	}
}

func (w *world) runAgent(job feedback.Job) feedback.Result {
	result := w.runner.result
	if result.Stale {
		return result
	}
	local := worktree.Local{Dir: w.tree().Dir(), Env: w.env()}
	ticketDoc, err := local.WriteFeedback(w.Context(), job.Agent.Feedback, job.Agent.TicketDocs)
	w.ok(err)
	if w.runner.edits {
		w.ok(os.WriteFile(filepath.Join(local.Dir, "app.txt"), []byte(fixedText+"\n"), 0o600))
	}
	if w.runner.leaves != "" {
		w.ok(os.WriteFile(filepath.Join(local.Dir, "debug.log"), []byte(w.runner.leaves+"\n"), 0o600))
	}
	result.Commit, err = local.Capture(w.Context(), job.ID, job.Base, "fix", ticketDoc)
	w.ok(err)
	if w.runner.claims != nil {
		result.Report = &feedback.Report{}
	}
	for i, outcome := range w.runner.claims {
		result.Report.Items = append(result.Report.Items, feedback.Claim{ID: job.Agent.ItemIDs[i], Outcome: outcome, Reply: "Here is why."})
	}
	return result
}

// mortalRunner is how a process that can die reaches the scripted runner.
type mortalRunner struct{ *world }

func (r mortalRunner) Start(_ context.Context, started feedback.Job) error {
	return r.call("Start", func() error {
		if r.runner.job(started.ID) == nil {
			r.runner.jobs = append(r.runner.jobs, job{Job: started, progress: feedback.Running})
		}
		return nil
	})
}

func (r mortalRunner) Status(_ context.Context, id string) (progress feedback.Progress, result feedback.Result, err error) {
	err = r.call("Status", func() error {
		j := r.runner.job(id)
		if j != nil {
			progress, result = j.progress, j.result
		}
		if progress == feedback.Finished {
			return nil
		}
		return r.runner.outage
	})
	return progress, result, err
}

func (r mortalRunner) Await(_ context.Context, id string) error {
	return r.call("Await", func() error {
		r.finish(r.runner.job(id), false)
		return nil
	})
}

func (r mortalRunner) Stop(_ context.Context, id string) error {
	return r.call("Stop", func() error {
		r.finish(r.runner.job(id), true)
		return nil
	})
}

func (r mortalRunner) Remove(id string) error {
	r.Errorf("job %s was removed while its run is watched", id)
	return nil
}
