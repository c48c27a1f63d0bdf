package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/proctree"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

const supervisorDied = "the supervisor died before the job ended: it was killed, the machine restarted, or the disk is full"

func (f folder) status(ctx context.Context, env []string) (feedback.Progress, feedback.Result, error) {
	// Looked at first: a job that starts between the two looks must not pass for one that died.
	claimed := f.claimed()
	if supervised, err := f.supervised(); supervised || err != nil {
		return feedback.Running, feedback.Result{}, err
	}
	if !claimed {
		if f.claimed() {
			return f.status(ctx, env)
		}
		return feedback.NotStarted, feedback.Result{}, nil
	}
	if result, ok, err := f.result(); ok || err != nil {
		return finishedIf(ok), result, err
	}
	if !f.has(stateFile) && !f.has(resultFile) {
		return feedback.Finished, stopped(feedback.Result{}), nil
	}
	result, ok, err := f.recover(ctx, env)
	return finishedIf(ok), result, err
}

func finishedIf(finished bool) feedback.Progress {
	if finished {
		return feedback.Finished
	}
	return feedback.Running
}

// result treats a damaged file as a missing one, so that the job still comes to an end.
func (f folder) result() (result feedback.Result, ok bool, err error) {
	err = f.read(resultFile, &result)
	var unreadable *fs.PathError
	switch {
	case err == nil:
		return result, true, nil
	case errors.Is(err, errNewerFormat), errors.As(err, &unreadable) && !errors.Is(err, fs.ErrNotExist):
		return feedback.Result{}, false, err
	}
	return feedback.Result{}, false, nil
}

// recover finishes for a supervisor that died: it ends the job's processes and keeps their work.
// It reports false while another process is doing so.
func (f folder) recover(ctx context.Context, env []string) (feedback.Result, bool, error) {
	lock, err := f.tryLock(recoveryFile, syscall.LOCK_EX)
	if lock == nil {
		return feedback.Result{}, false, err
	}
	defer unlock(lock)
	if result, ok, err := f.result(); ok || err != nil {
		return result, ok, err
	}
	var o order
	var s state
	// Whatever is damaged is left out: the job has failed either way.
	if err := errors.Join(f.read(orderFile, &o), f.read(stateFile, &s)); errors.Is(err, errNewerFormat) {
		return feedback.Result{}, false, err
	}
	result, late := s.Result, !f.diedJustNow()
	result.Failure, result.Report = supervisorDied, nil
	if words := f.lastWords(); words != "" {
		result.Failure += fmt.Sprintf(" (%.300s)", words)
	}
	if err := (proctree.Tree{Marker: o.Marker}).End(grace); err != nil {
		result.Failure += "; " + err.Error()
	}
	// By now the user's checkout may hold their own edits, which a commit would pass off as the agent's.
	theirs := late && !(worktree.Local{Dir: o.Job.Worktree, Env: env}).Ours(ctx)
	if s.Uncommitted && o.Job.Agent != nil && !theirs {
		if result.Commit, err = capture(ctx, o, o.environment(env), s); err != nil {
			result.Failure += "; " + err.Error()
		}
	}
	if o.Job.Worktree != "" {
		_ = o.endJob(ctx, o.environment(env)) // The job has failed already, and the rescue of its work meets the same trouble.
	}
	if ctx.Err() != nil {
		return feedback.Result{}, false, ctx.Err()
	}
	if f.has(stopFile) {
		result = stopped(result)
	}
	result.Failure = oneLine(result.Failure)
	log := openLog(f.path(logFile), nil)
	log.heading("failed: " + result.Failure)
	log.close()
	if o.Job.Sandbox != nil && o.Job.Agent != nil {
		agent.SaveLogin(*o.Job.Agent, f.path(scratchDir), env)
	}
	o.removeTemp()
	_ = os.RemoveAll(f.path(scratchDir))
	_ = f.write(resultFile, result) // On a full disk the next call comes to the same result.
	return result, true, nil
}

func (f folder) diedJustNow() bool {
	const missedBeats = 5 * time.Second
	info, err := os.Stat(f.path(lockFile))
	return err == nil && time.Since(info.ModTime()).Abs() < missedBeats
}

// lastWords is the start of what the supervisor itself printed, such as a panic.
func (f folder) lastWords() string {
	data, _ := os.ReadFile(f.path(crashFile)) // Usually there is nothing.
	return oneLine(string(data))
}

func stopped(result feedback.Result) feedback.Result {
	result.Stopped, result.Failure, result.Limit = true, "stopped by a person", nil
	return result
}
