package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// Stop ends a run's dispatch. Its work is kept under a backup ref, and its items are held.
func (c *Core) Stop(ctx context.Context, run feedback.Run) error {
	return c.instruct(ctx, run, c.stop)
}

// stop also calls off a fix from GitHub that still waits for an agent.
func (c *Core) stop(state *feedback.State) error {
	calledOff := state.CallOffFixes(c.Now())
	if d := state.Unsettled(); d != nil {
		d.Cancel = feedback.Stopped
	} else if !calledOff {
		return feedback.Advice{
			Err:     fmt.Errorf("no agent is at work on %s", state.Run.ID()),
			Command: "to keep one from starting, run: reviewloop pause " + state.Run.ID(), Control: "Pause keeps one from starting",
		}
	}
	return nil
}

// instruct stores a person's word on the unsettled dispatch, and sees it carried out.
func (c *Core) instruct(ctx context.Context, run feedback.Run, word func(*feedback.State) error) error {
	var id string
	err := c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		if d := state.Unsettled(); d != nil {
			id = d.ID
		}
		return word(state)
	})
	if err != nil {
		return err
	}
	if c.Policies == nil {
		// Settling needs the user's policy; ending the agent does not.
		state, err := c.Store.State(ctx, run.Key)
		if err != nil || state.Unsettled() == nil || state.LastDispatch().Job == "" {
			return err
		}
		return c.Runner.Stop(ctx, state.LastDispatch().Job)
	}
	return errors.Join(c.seeThrough(ctx, run.Key, id), c.finishOrders(ctx))
}

// NoDispatch is the error for a run that has nothing to show yet.
func NoDispatch(run feedback.Run) error {
	return feedback.Advice{Err: fmt.Errorf("%s has had no dispatch yet", run.ID()), Command: "start one with: reviewloop fix " + run.ID()}
}

// Logs copies a dispatch's logs, and with follow goes on until its job has ended. They hold other people's text.
func (c *Core) Logs(ctx context.Context, d *feedback.Dispatch, to io.Writer, follow bool) error {
	for _, job := range d.Jobs() {
		// A replay with nothing to verify has no job, and a job that never started no log.
		if err := c.Runner.Follow(ctx, job, to, follow); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

var usersPause = feedback.Pause{Reason: "you paused it"}

// Pause stops new dispatches, on one run or with a nil run on all. A zero duration lasts until Resume.
func (c *Core) Pause(ctx context.Context, run *feedback.Run, duration time.Duration) (feedback.Pause, error) {
	pause := usersPause
	if duration > 0 {
		pause.Until = c.Now().Add(duration)
	}
	return pause, c.setPause(ctx, run, pause)
}

// Resume ends the pause of one run, or with a nil run that of all dispatch and those of all agents.
func (c *Core) Resume(ctx context.Context, run *feedback.Run) error {
	if run == nil {
		_, err := c.Store.ReconcileAlerts(ctx, dispatch.LimitCause, nil, func(string, time.Time) (bool, *feedback.Alert) { return true, nil })
		if err = cmp.Or(err, c.Store.EndAgentPauses(ctx)); err != nil {
			return err
		}
	}
	return c.setPause(ctx, run, feedback.Pause{})
}

func (c *Core) setPause(ctx context.Context, run *feedback.Run, pause feedback.Pause) (err error) {
	if run == nil {
		err = c.Store.SetUserPause(ctx, pause)
	} else {
		err = c.Store.Update(ctx, run.Key, func(state *feedback.State) error {
			state.Run.Pause, state.Run.Orders.PauseSetAt = pause, c.Now()
			return nil
		})
	}
	return cmp.Or(err, c.Reconsider(ctx))
}

// Handover is where and how a person goes on with a run themselves.
type Handover struct {
	Dir string
	// Argv opens the session of the run's last agent, or a shell where the agent has none.
	Argv []string
	// Env has git commit as agent.commit says.
	Env []string
}

// Takeover pauses a run, stops its agent if one is at work, and readies its worktree for a person.
func (c *Core) Takeover(ctx context.Context, run feedback.Run) (handover Handover, err error) {
	again := run.Pause.Active(c.Now())
	if err := c.setPause(ctx, &run, feedback.Pause{Reason: "you took it over"}); err != nil {
		return handover, err
	}
	// This waits for a dispatch that was being started as the pause came.
	if _, err := c.Dispatcher.Advance(ctx, run.Key); err != nil {
		c.Log.Warn("could not settle the last dispatch", "run", run.ID(), "error", err)
	}
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return handover, err
	}
	if atWork(state.Unsettled()) {
		err := c.instruct(ctx, run, func(state *feedback.State) error {
			if d := state.Unsettled(); atWork(d) { // It may have ended meanwhile.
				d.Cancel = feedback.Stopped
			}
			return nil
		})
		if err != nil {
			return handover, err
		}
		if state, err = c.Store.State(ctx, run.Key); err != nil {
			return handover, err
		}
	}
	run = state.Run
	settings, _ := c.Policy().AgentsFor(run.PR.Repo).Named(state.LastAgent())
	tree, remote := c.Dispatcher.AgentTree(run, run.Worktree, settings.Name), dispatch.QueueFor(c.Policy(), run) != ""
	handover.Dir, handover.Env = tree.Dir(), (&exec.Cmd{Env: tree.Env}).Environ() // That leaves one value for each name.
	// Workers' fixes do not pass through the worktree here. In a run that was paused it may hold a person's work.
	if !tree.Exists() || remote && !again && state.Unsettled() == nil {
		if _, err := c.Dispatcher.Checkout(ctx, run); err != nil {
			return handover, err
		}
	}
	task := dispatch.AgentTask(settings.Agent, run.SessionOf(settings.Name, settings.Kind))
	// A worker's agent has left its session on that machine.
	if !agent.HasInteractive(task) || remote {
		handover.Argv = []string{cmp.Or(c.Env.Get("SHELL"), "/bin/sh")}
		return handover, nil
	}
	handover.Argv, err = agent.Interactive(task, handover.Dir)
	return handover, err
}

func atWork(d *feedback.Dispatch) bool { return d != nil && d.Stage != feedback.Awaiting }
