package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/rules"
)

func (a *app) pauseCommand() *cobra.Command {
	var length string
	command := &cobra.Command{
		Use:   "pause [RUN]",
		Short: "Start no agent, on one run or on all",
		Long:  "Start no new dispatch. Feedback is still read, and an agent that is at work goes on: `reviewloop stop` ends one.\nWithout RUN it pauses all dispatch, inside a checkout too.",
		Example: `  reviewloop pause
  reviewloop pause acme/api#12 --for 2h`,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var duration time.Duration
			if command.Flag("for").Changed {
				if duration, err = rules.ParseDuration(length); err != nil || duration <= 0 {
					return usagef("--for %q is not a length of time; write one such as 30m, 2h or 1d", length)
				}
			}
			return a.with(command.Context(), core.Options{AnyPolicy: true}, func(c *core.Core) error {
				run, err := optionalRun(command, c)
				if err != nil {
					return err
				}
				pause, err := c.Pause(command.Context(), run, duration)
				if err != nil {
					return err
				}
				what, until := "All dispatch", "you run: reviewloop resume"
				if run != nil {
					what, until = run.ID(), until+" "+run.ID()
				}
				if !pause.Until.IsZero() {
					until = pause.Until.Local().Format("Mon 2 Jan 15:04 MST")
				}
				a.printf("%s is paused until %s\n", what, until)
				return nil
			})
		},
	}
	command.Flags().StringVar(&length, "for", "", "resume by itself after this `TIME`, such as 30m, 2h or 1d")
	return command
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume [RUN]",
		Short: "End a pause",
		Long: `End the pause of one run, or else your pause of all dispatch and that of every agent which met
a usage limit, an expired login or an outage. Runs that were paused singly stay paused.`,
		Example: "  reviewloop resume\n  reviewloop resume acme/api#12",
		RunE: func(command *cobra.Command, _ []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				run, err := optionalRun(command, c)
				if err == nil {
					err = c.Resume(command.Context(), run)
				}
				if err != nil {
					return err
				}
				status, err := view.ReadStatus(command.Context(), c)
				a.printStillPaused(status)
				return err
			})
		},
	}
}

func (a *app) printStillPaused(status view.Status) {
	a.printf("Resumed.\n")
	if status.Pause != nil {
		a.printf("All dispatch is still paused; end that with: reviewloop resume\n")
	}
	for _, agent := range status.Agents {
		if agent.Pause != nil && status.Pause == nil {
			a.printf("The agent %s is still paused; end that with: reviewloop resume\n", agent.Name)
		}
	}
	for _, run := range status.Runs {
		if run.Paused {
			a.printf("%s is still paused; end that with: reviewloop resume %[1]s\n", run.ID)
		}
	}
}
