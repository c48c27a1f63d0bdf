package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (a *app) stopCommand() *cobra.Command {
	return a.runCommand(&cobra.Command{
		Use:     "stop [RUN]",
		Short:   "End a run's agent",
		Long:    "End the agent and all that it started. Nothing is pushed, its work is kept under a backup ref, and its items are held for you.",
		Example: "  reviewloop stop acme/api#12",
	}, core.Options{AnyPolicy: true}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		if err := c.Stop(ctx, state.Run); err != nil {
			return err
		}
		if d := state.Unsettled(); c.Policies == nil && d != nil && d.AwaitsPerson() {
			a.printf("No agent is at work on %s. The work that waits there is dropped, and kept under a backup ref, once the policy can be read.\n", state.Run.ID())
			return nil
		}
		if c.Policies == nil {
			a.printf("The agent on %s was told to stop. Its dispatch is settled once the policy can be read.\n", state.Run.ID())
			return nil
		}
		after, err := c.Store.State(ctx, state.Run.Key)
		switch {
		case err != nil:
			return err
		case after.Unsettled() != nil:
			a.printf("Another dispatch has begun on %s, with what was waiting.\n", state.Run.ID())
		case view.UpNext(c, after) != "":
			a.printf("No agent is at work on %s now, but %s. To hold that back: %s\n", state.Run.ID(), view.UpNext(c, after), a.suggest("reviewloop pause "+state.Run.ID()))
		default:
			a.printf("No agent is at work on %s now.\n", state.Run.ID())
		}
		return nil
	})
}

func (a *app) takeoverCommand() *cobra.Command {
	var handover core.Handover
	command := a.runCommand(&cobra.Command{
		Use:   "takeover [RUN]",
		Short: "Pause a run, and open its agent's session in its worktree",
		Long: `Pause a run and go on with it yourself. An agent that is at work is stopped first, and its work
is kept under a backup ref: ` + "`git merge REF`" + ` in the worktree brings it back. With agent.kind
set to command, a shell opens instead of a session.

Push what you want to keep before you resume the run: the next dispatch starts from the
pull request's head, and moves anything else in reviewloop's worktree to a backup ref.`,
		Example: "  reviewloop takeover acme/api#12\n  reviewloop resume acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) (err error) {
		if handover, err = c.Takeover(ctx, state.Run); err == nil {
			a.printf("%s is paused. Its worktree is %s\nWhen you are done: %s\n", state.Run.ID(), handover.Dir, a.suggest("reviewloop resume "+state.Run.ID()))
		}
		return err
	})
	// The session opens once the home is closed, and replaces this process so that signals are its own.
	command.PostRunE = func(*cobra.Command, []string) error {
		if !isTerminal(a.stdin) && len(handover.Argv) == 1 {
			a.printf("There is no terminal here, so no shell was opened.\n")
			return nil
		}
		program, err := exec.LookPath(handover.Argv[0])
		if err = errors.Join(err, os.Chdir(handover.Dir)); err == nil {
			err = syscall.Exec(program, handover.Argv, handover.Env)
		}
		return fmt.Errorf("cannot run %s: %w", strings.Join(handover.Argv, " "), err)
	}
	return command
}
