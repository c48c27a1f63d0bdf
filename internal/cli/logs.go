package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) logsCommand() *cobra.Command {
	var follow, all bool
	command := a.runCommand(&cobra.Command{
		Use:   "logs [RUN]",
		Short: "Show what a run's agent did",
		Long:  "Show the log of a run's last dispatch: setup, the agent's words and commands, and verify.",
		Example: `  reviewloop logs acme/api#12
  reviewloop logs -f acme/api#12`,
	}, core.Options{AnyPolicy: true}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		dispatches := slices.DeleteFunc(state.Dispatches, func(d *feedback.Dispatch) bool { return d.Undoes != "" }) // No job makes a revert.
		switch {
		case len(dispatches) == 0:
			return core.NoDispatch(state.Run)
		case !state.Run.HasFiles:
			return fmt.Errorf("the logs of %s were removed when it closed or was untracked; `reviewloop review list %[1]s` has its outcomes", state.Run.ID())
		case !all:
			dispatches = dispatches[len(dispatches)-1:]
		}
		for _, dispatch := range dispatches {
			a.printf("%s\n", a.style.Bold("Dispatch "+dispatch.ID+", "+feedback.Count(len(dispatch.Batch), "item")))
			if err := c.Logs(ctx, dispatch, safetext.TerminalWriter(a.stdout), follow); err != nil && ctx.Err() == nil {
				return err
			}
			if dispatch.Reason != "" {
				a.printf("%s\n", a.style.Bold("Settled: "+plain(dispatch.Reason)))
			}
		}
		return nil
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the agent has ended")
	command.Flags().BoolVar(&all, "all", false, "show every dispatch of the run, oldest first")
	return command
}
