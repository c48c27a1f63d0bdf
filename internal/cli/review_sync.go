package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (a *app) syncCommand() *cobra.Command {
	var selection core.Selection
	var dispatch, dryRun bool
	command := &cobra.Command{
		Use:   "sync [RUN]",
		Short: "Read feedback from GitHub now, and optionally dispatch it",
		Long: `Read every watched pull request, or the chosen ones, and print how much feedback each has.

--dispatch is your order to send the new items to the agent. It works in assist mode,
outside the cap and the quiet period, and waits for the result. For one run, "reviewloop fix" is shorter.`,
		Example: `  reviewloop review sync
  reviewloop review sync acme/api#12
  reviewloop review sync --dispatch --ticket PAY-7 --dry-run`,
		RunE: func(command *cobra.Command, _ []string) error {
			// An unset shell variable must not widen an order to every run.
			if command.Flag("ticket").Changed && strings.TrimSpace(selection.Ticket) == "" {
				return usagef("--ticket is empty; give it a value, or leave it out to sync every run")
			}
			selection.Run = namedRun(command)
			return a.with(command.Context(), core.Options{DryRun: dryRun}, func(c *core.Core) error {
				return a.sync(command.Context(), c, selection, dispatch)
			})
		},
	}
	addRunFlag(command)
	command.Flags().StringVar(&selection.Ticket, "ticket", "", "only the runs with this `TICKET`")
	command.Flags().BoolVar(&dispatch, "dispatch", false, "send the new items to the agent, and wait for the result")
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	command.MarkFlagsMutuallyExclusive(runFlag, "ticket")
	return command
}

func (a *app) sync(ctx context.Context, c *core.Core, selection core.Selection, dispatch bool) error {
	runs, syncErr := c.SyncNow(ctx, selection)
	if syncErr != nil && len(runs) == 0 {
		return syncErr
	}
	if err := a.printCounts(ctx, c, runs); err != nil || !dispatch {
		return errors.Join(syncErr, err)
	}
	ordered, err := c.Dispatch(ctx, runs)
	if ordered == 0 && err == nil {
		a.printf("No new feedback to dispatch.\n")
	}
	return errors.Join(syncErr, err)
}

func (a *app) printCounts(ctx context.Context, c *core.Core, runs []feedback.Run) error {
	summaries, err := c.Store.Summaries(ctx)
	total := map[feedback.Status]int{}
	for _, summary := range summaries {
		if len(summary.Counts) == 0 || !slices.ContainsFunc(runs, func(run feedback.Run) bool { return run.Key == summary.Run.Key }) {
			continue
		}
		for status, count := range summary.Counts {
			total[status] += count
		}
		more := ""
		if summary.Run.MoreToTake {
			more = " (more follow on the next sync)"
		}
		a.printf("%s: %s%s\n", summary.Run.ID(), counts(summary.Counts), more)
	}
	a.printf("Synced %s: %s.\n", feedback.Count(len(runs), "run"), counts(total))
	return err
}

// counts writes the statuses that have items: "2 new, 1 held".
func counts(byStatus map[feedback.Status]int) string {
	var parts []string
	for _, status := range feedback.Statuses {
		if count := byStatus[status]; count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, status))
		}
	}
	if len(parts) == 0 {
		return "no feedback"
	}
	return strings.Join(parts, ", ")
}
