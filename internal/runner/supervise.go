package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/proctree"
)

// lockDescriptor is where Start hands over the job's lock.
const lockDescriptor = 3

var (
	errStopped    = errors.New("was stopped")
	errTerminated = errors.New("was interrupted, since the supervisor was told to exit")
	errOrphaned   = errors.New("was interrupted, since its worker is gone")
)

// Supervise is the main function of a supervisor, and returns its exit code. It takes over
// the process, whose children it adopts and ends. Without the lock from Start it runs
// nothing, and only clears up after a supervisor that has died.
func Supervise(jobDir string) int {
	f := folder(jobDir)
	var err error
	if f.inheritedLock() {
		err = supervise(f)
	} else {
		_, _, err = f.status(context.Background(), os.Environ())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// inheritedLock also keeps the lock from the job's processes. It stays open until this one exits.
func (f folder) inheritedLock() bool {
	var held, wanted syscall.Stat_t
	if syscall.Fstat(lockDescriptor, &held) != nil || syscall.Stat(f.path(lockFile), &wanted) != nil {
		return false
	}
	syscall.CloseOnExec(lockDescriptor)
	return held.Dev == wanted.Dev && held.Ino == wanted.Ino
}

// pulse touches the lock file until ctx ends, so that recovery can tell how long ago the supervisor died.
func (f folder) pulse(ctx context.Context) {
	for beats := time.Tick(time.Second); ctx.Err() == nil; <-beats {
		_ = os.Chtimes(f.path(lockFile), time.Time{}, time.Now()) // A missed heartbeat only makes recovery more careful.
	}
}

func supervise(f folder) error {
	var o order
	if err := f.read(orderFile, &o); err != nil {
		return err
	}
	ctx, stop := f.interruptions(o.Parent)
	defer stop()
	go f.pulse(ctx)
	if err := proctree.Adopt(); err != nil {
		return fmt.Errorf("adopt the job's processes: %w", err)
	}
	watchdog, err := startWatchdog(o.Supervisor)
	if err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	defer watchdog.dismiss()

	env := os.Environ()
	log := openLog(f.path(logFile), agent.Credentials(env))
	defer log.close()
	w := &work{order: o, folder: f, env: env, log: log, state: state{PID: os.Getpid()}}
	w.executor = &executor{
		dir: o.Job.Worktree, log: log, limits: limits{total: o.Job.Timeout, idle: o.Job.IdleTimeout},
		tree: proctree.Tree{Marker: o.Marker, Ours: true, Spare: watchdog.cmd.Process.Pid},
	}
	if task := o.Job.Agent; task != nil && len(task.Questions) > 0 {
		w.executor.limits.excusable = max(leastExcused, task.QuestionWait)
		go w.executor.waiting.follow(ctx, o.Job, env)
	}
	if err := f.write(stateFile, w.state); err != nil {
		return err
	}
	result := w.run(ctx)
	if f.has(stopFile) {
		result = stopped(result)
	}
	if result.Failure != "" {
		log.heading("failed: " + result.Failure)
	} else {
		log.heading("done")
	}
	return f.write(resultFile, result)
}

// interruptions returns a context that ends, with the cause, on a stop request, a signal or the end of a parent.
func (f folder) interruptions(parent int) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		for ticks := time.Tick(tick); ctx.Err() == nil; {
			select {
			case <-signals:
				cancel(errTerminated)
			case <-ticks:
				if f.has(stopFile) {
					cancel(errStopped)
				} else if parent != 0 && os.Getppid() != parent {
					cancel(errOrphaned)
				}
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// watchdog is a shell that waits on a pipe from the supervisor. When the pipe closes because
// the supervisor died, it runs the supervisor's command again, which then clears up.
type watchdog struct{ cmd *exec.Cmd }

func startWatchdog(supervisor []string) (watchdog, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", `read -r _; exec "$@"`, "reviewloop-watchdog"}, supervisor...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil { // cmd keeps the pipe open until Wait.
		return watchdog{}, err
	}
	return watchdog{cmd}, cmd.Start()
}

func (w watchdog) dismiss() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}
