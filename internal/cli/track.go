package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) trackCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "track [RUN]",
		Short: "Watch a pull request, whatever the policy covers",
		Long: `Watch a pull request until it closes. In a checkout, RUN defaults to that of the current branch.
Run it again to change a setting; an empty value clears one.

With --worktree the agent works in your checkout. It is only ever fast-forwarded, and is left
alone while it has uncommitted changes, unpushed commits or another branch checked out.`,
		Example: `  reviewloop track acme/api#12 --ticket PAY-7
  reviewloop track --worktree .`,
		RunE: func(command *cobra.Command, _ []string) error {
			given := func(name string) *string {
				if flag := command.Flag(name); flag.Changed {
					return new(strings.TrimSpace(flag.Value.String()))
				}
				return nil
			}
			tracking := core.Tracking{Worktree: given("worktree"), Ticket: given("ticket"), TaskType: given("task-type"), Session: given("session")}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				ref, err := c.Resolve(command.Context(), runOrHere(command))
				if err != nil {
					return err
				}
				state, err := c.Track(command.Context(), ref, tracking)
				if err == nil {
					a.printTracked(state)
				}
				return err
			})
		},
	}
	command.Flags().String("worktree", "", "let the agent work in your checkout at `DIR`")
	command.Flags().String("ticket", "", "group the run under this `TICKET`")
	command.Flags().String("task-type", "", "`review` makes conversation comments feedback too")
	command.Flags().String("session", "", "have the default agent resume the session with this `ID`, such as the one that wrote the pull request")
	return command
}

func (a *app) printTracked(state *feedback.State) {
	run := state.Run
	a.printf("Watching %s: %s\n", a.style.Bold(run.ID()), safetext.Line(run.PR.Title, lineWidth))
	byStatus := map[feedback.Status]int{}
	for _, item := range state.Items {
		byStatus[item.Status]++
	}
	for _, line := range [][2]string{{"Ticket", run.Ticket()}, {"Task type", run.TaskType}, {"Worktree", run.Worktree}, {"Session", run.Sessions[policy.DefaultAgent].ID}, {"Feedback", counts(byStatus)}} {
		if line[1] != "" {
			a.printf("  %-10s %s\n", line[0]+":", safetext.Line(line[1], lineWidth))
		}
	}
}

func (a *app) untrackCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "untrack [RUN]",
		Short: "Stop watching a pull request",
		Long: `Stop watching a pull request, even if the policy covers it, until you track it again.
An agent that is at work on it is stopped, and its work is kept under a backup ref.`,
		Example: "  reviewloop untrack acme/api#12",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				ref, err := c.Resolve(command.Context(), runOrHere(command))
				if err == nil {
					err = c.Untrack(command.Context(), ref)
				}
				if err == nil {
					a.printf("No longer watching %s.\n", ref)
				}
				return err
			})
		},
	}
}
