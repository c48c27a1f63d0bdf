package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/proctree"
)

const (
	tick = 100 * time.Millisecond
	// grace is how long a process has between SIGTERM and SIGKILL.
	grace = 2 * time.Second
	// drainPatience bounds the wait for a pipe that a process outside the job holds open.
	drainPatience = 2 * time.Second
)

// limits counts awake time against a job's timeouts.
type limits struct {
	total, idle   time.Duration
	spent, silent time.Duration
	// excusable is how much more waiting for the user counts against neither.
	excusable time.Duration
}

func (l *limits) usedUp() bool { return l.total > 0 && l.spent >= l.total }

// excuse sets the time since the last tick aside, and reports whether it could.
func (l *limits) excuse(gap time.Duration) bool {
	if l.excusable <= 0 {
		return false
	}
	l.excusable, l.silent = l.excusable-min(gap, 10*tick), 0
	return true
}

// advance adds the time since the last tick. A long gap means that the machine or the supervisor was suspended.
func (l *limits) advance(gap time.Duration, active bool) error {
	gap = min(gap, 10*tick)
	l.spent += gap
	if l.silent += gap; active {
		l.silent = 0
	}
	switch {
	case l.usedUp():
		return fmt.Errorf("timed out: the dispatch took longer than agent.timeout, %s", l.total)
	case l.idle > 0 && l.silent >= l.idle:
		return fmt.Errorf("timed out: it was silent for %s", l.idle)
	}
	return nil
}

// executor runs a job's processes, one at a time.
type executor struct {
	dir     string
	log     *jobLog
	tree    proctree.Tree
	limits  limits
	waiting waiting
}

// run returns when the process and all that it started have ended. Its error completes
// a sentence that starts with the step's name.
func (e *executor) run(ctx context.Context, p agent.Process) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := e.limits.advance(0, true); err != nil {
		return err
	}
	cmd := exec.Command(p.Argv[0], p.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = e.dir, append(p.Env, "PWD="+e.dir), proctree.ChildAttributes()
	var streams pipes
	defer e.log.flush()
	defer streams.drain()
	err := streams.connect(cmd, p, e.log)
	if err == nil {
		err = cmd.Start()
	}
	streams.closeChildEnds()
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	err = e.watch(ctx, cmd.Process.Pid, exited, p.Finished, func() bool { return streams.active.Swap(false) || !p.Streams })
	if left := e.tree.End(grace); left != nil {
		return errors.Join(err, fmt.Errorf("left something running: %w", left))
	}
	proctree.Reap(cmd.Process.Pid, e.tree.Spare)
	return err
}

func (e *executor) watch(ctx context.Context, pid int, exited <-chan error, finished <-chan struct{}, active func() bool) error {
	children := make(chan os.Signal, 1)
	signal.Notify(children, syscall.SIGCHLD)
	defer signal.Stop(children)
	for last, ticks := time.Now(), time.Tick(tick); ; {
		select {
		case err := <-exited:
			e.limits.spent += min(time.Since(last), tick)
			return describeExit(err)
		case <-finished:
			select {
			case err := <-exited:
				return describeExit(err)
			case <-time.After(grace):
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
			now := time.Now()
			if gap := now.Sub(last); !e.waiting.at(now) || !e.limits.excuse(gap) {
				if err := e.limits.advance(gap, active()); err != nil {
					return err
				}
			}
			last = now
			// A test that waits for its daemon to go must not see a zombie for ever.
			if len(children) > 0 {
				<-children
				proctree.Reap(pid, e.tree.Spare)
			}
		}
	}
}

func describeExit(err error) error {
	var exit *exec.ExitError
	switch {
	case !errors.As(err, &exit):
		return err
	case exit.Exited():
		return agent.ExitError{Cause: fmt.Errorf("exited with status %d", exit.ExitCode())}
	}
	return agent.ExitError{Cause: fmt.Errorf("was ended (%w)", exit)}
}

// pipes carries a process's input and output. Those of os/exec would make Wait depend on every descendant.
type pipes struct {
	childEnds, ourEnds []*os.File
	copying            sync.WaitGroup
	active             atomic.Bool
}

func (s *pipes) connect(cmd *exec.Cmd, p agent.Process, log io.Writer) (err error) {
	if p.Stdout == nil {
		p.Stdout = log
	}
	if cmd.Stdout, err = s.output(p.Stdout); err != nil {
		return err
	}
	if cmd.Stderr = cmd.Stdout; p.Stderr != nil {
		if cmd.Stderr, err = s.output(p.Stderr); err != nil {
			return err
		}
	}
	if p.LiveStdin != nil {
		cmd.Stdin = p.LiveStdin
		return nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdin, s.childEnds, s.ourEnds = r, append(s.childEnds, r), append(s.ourEnds, w)
	s.copying.Go(func() {
		_, _ = io.WriteString(w, p.Stdin) // The process need not read it.
		_ = w.Close()
	})
	return nil
}

func (s *pipes) output(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.ourEnds = append(s.childEnds, w), append(s.ourEnds, r)
	s.copying.Go(func() {
		defer r.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := r.Read(buffer)
			s.active.Store(true)
			_, _ = to.Write(buffer[:n]) // Reading goes on regardless, or the process would block.
			if err != nil {
				return
			}
		}
	})
	return w, nil
}

func (s *pipes) closeChildEnds() {
	for _, end := range s.childEnds {
		_ = end.Close()
	}
}

func (s *pipes) drain() {
	for _, end := range s.ourEnds {
		_ = end.SetDeadline(time.Now().Add(drainPatience)) // Fails only for one that is closed already.
	}
	s.copying.Wait()
}
