// Package runner runs jobs so that they outlive the operator: Local on this machine, each under
// a detached supervisor, and Remote on workers, which use a Local of their own.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
)

// Local is the runner for this machine. It keeps nothing in memory, so any number of processes may share its folder.
type Local struct {
	dir        string
	supervisor []string
	env        []string
}

// NewLocal returns a runner that keeps a folder per job below dir. The supervisor is a command
// that calls Supervise with the argument that is appended to it. Jobs get env, less its secrets.
func NewLocal(dir string, supervisor, env []string) *Local {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Local{dir: dir, supervisor: supervisor, env: env}
}

func (l *Local) folder(id string) (folder, error) { return folderOf(l.dir, id) }

// Start returns once the job's supervisor has got going. A job that was started or stopped before is left as it is.
func (l *Local) Start(ctx context.Context, job feedback.Job) error {
	f, err := l.folder(job.ID)
	if err != nil {
		return err
	}
	if err := l.start(ctx, f, job); err != nil {
		return fmt.Errorf("start job %s: %w", job.ID, err)
	}
	return nil
}

func (l *Local) start(ctx context.Context, f folder, job feedback.Job) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	// A busy lock may be no more than a look by Status.
	var lock *os.File
	err := poll(ctx, 2*time.Millisecond, func() (done bool, err error) {
		if f.claimed() {
			return true, nil
		}
		lock, err = f.tryLock(lockFile, syscall.LOCK_EX)
		return lock != nil, err
	})
	if lock == nil {
		return err
	}
	defer lock.Close()
	if f.claimed() {
		return nil
	}
	exited, err := l.spawn(f, job, lock)
	if err != nil {
		return err
	}
	return poll(ctx, 2*time.Millisecond, func() (bool, error) {
		select {
		case status := <-exited:
			if !f.claimed() {
				return false, fmt.Errorf("the supervisor ended at once (%s): %s", status, f.lastWords())
			}
			return true, nil
		default:
			return f.has(stateFile), nil
		}
	})
}

func (l *Local) spawn(f folder, job feedback.Job, lock *os.File) (exited <-chan string, err error) {
	if len(l.supervisor) == 0 {
		return nil, errors.New("no supervisor command")
	}
	program, err := exec.LookPath(l.supervisor[0])
	if err != nil {
		return nil, err
	}
	if program, err = filepath.Abs(program); err != nil {
		return nil, err
	}
	if job.Worktree, err = filepath.Abs(job.Worktree); err != nil {
		return nil, err
	}
	o := order{
		Job:        job,
		Marker:     "REVIEWLOOP_JOB=" + rand.Text(),
		Supervisor: slices.Concat([]string{program}, l.supervisor[1:], []string{string(f)}),
		SigningEnv: agent.SigningEnv(l.env, job.SecretEnv),
	}
	if job.Tethered {
		o.Parent = os.Getpid()
	}
	// The recovery lock is made now, since the disk may be full when it is needed.
	if err := errors.Join(f.write(orderFile, o), os.WriteFile(f.path(recoveryFile), nil, 0o600)); err != nil {
		return nil, err
	}
	stderr, err := os.OpenFile(f.path(crashFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd := exec.Command(program, o.Supervisor[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = string(f), o.environment(l.env), stderr
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	status := make(chan string, 1)
	go func() {
		_ = cmd.Wait()
		status <- cmd.ProcessState.String()
	}()
	return status, nil
}

// environment is what every process of the job starts from.
func (o order) environment(env []string) []string {
	return append(agent.Scrub(env, o.Job.SecretEnv, hasGitHubAccess(o.Job)), o.Marker, "GIT_TERMINAL_PROMPT=0")
}

func hasGitHubAccess(job feedback.Job) bool { return job.Agent != nil && job.Agent.GitHubAccess }

// Status says how far a job has got. Once it says Finished, none of the job's processes is left.
func (l *Local) Status(ctx context.Context, id string) (feedback.Progress, feedback.Result, error) {
	f, err := l.folder(id)
	if err != nil {
		return feedback.NotStarted, feedback.Result{}, err
	}
	return f.status(ctx, l.env)
}

// Await returns when the job no longer runs.
func (l *Local) Await(ctx context.Context, id string) error {
	return poll(ctx, tick/2, func() (bool, error) {
		progress, _, err := l.Status(ctx, id)
		return progress != feedback.Running, err
	})
}

// Stop asks for the job to end, and does not wait. A job that has not started never will.
// A job that has finished keeps its result.
func (l *Local) Stop(_ context.Context, id string) error {
	f, err := l.folder(id)
	if err != nil {
		return err
	}
	return f.askToStop()
}

// Log returns the path of the job's log, which may not exist yet.
func (l *Local) Log(id string) string {
	f, err := l.folder(id)
	if err != nil {
		return ""
	}
	return f.path(logFile)
}

// Remove deletes the files of a job that is not running and, with a run's last job, its sandbox's.
func (l *Local) Remove(id string) error {
	progress, _, err := l.Status(context.Background(), id)
	if err != nil {
		return err
	}
	if progress == feedback.Running {
		return fmt.Errorf("job %s is running: stop it first", id)
	}
	f := folder(filepath.Join(l.dir, id))
	if err := f.removeSandbox(); err != nil {
		return err
	}
	return os.RemoveAll(string(f))
}

// poll calls check until it is done or fails.
func poll(ctx context.Context, interval time.Duration, check func() (done bool, err error)) error {
	for ctx.Err() == nil {
		if done, err := check(); done || err != nil {
			return err
		}
		time.Sleep(interval)
	}
	return ctx.Err()
}
