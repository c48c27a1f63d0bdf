package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/trial/replay"
	"github.com/reviewloop/reviewloop/rules"
)

func (a *app) rulesReplayCommand() *cobra.Command {
	var since string
	var asJSON bool
	command := &cobra.Command{
		Use:   "replay",
		Short: "Show what another policy would have done",
		Long: `Run the stored decisions through the screening, rules and gate of the policy given with --policy,
and the stored fixes through its guards, and compare with what happened. It changes nothing, and does not ask GitHub.`,
		Example: `  reviewloop rules replay --policy auto.yaml
  reviewloop rules replay --policy auto.yaml --since 30d --json | jq .held`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			period, err := rules.ParseDuration(since)
			if err != nil {
				return usagef("--since: %w", err)
			}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				report, err := replayHistory(command.Context(), c, period)
				switch {
				case err != nil:
					return err
				case asJSON:
					return a.printJSON(report)
				case report.Decisions+report.Dispatches.Would+report.Fixes.Inspected == 0:
					a.printf("No decision was stored in the last %s, so there is nothing to replay.\n", decide.Span(period))
					a.printf("Try a longer --since, or let `reviewloop operator` run for a while: assist mode is enough.\n")
				default:
					a.printReplay(report, period)
				}
				return nil
			})
		},
	}
	command.Flags().StringVar(&since, "since", "7d", "look back for this `TIME`; decisions are kept for "+decide.Span(store.DefaultRetention.Age))
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func replayHistory(ctx context.Context, c *core.Core, period time.Duration) (report replay.Report, err error) {
	now := c.Now()
	err = c.Store.ReadHistory(ctx, func(history *store.History) (err error) {
		report, err = replay.Run(c.Policy(), history, now.Add(-period), now)
		return err
	})
	return report, err
}

func (a *app) printReplay(report replay.Report, period time.Duration) {
	a.printf("%s (in fact: %d), going by %s on %s in the last %s.\n",
		a.style.Bold("This policy would have dispatched "+feedback.Count(report.Dispatches.Would, "time")), report.Dispatches.Was,
		feedback.Count(report.Decisions, "decision"), feedback.Count(report.Runs, "run"), decide.Span(period))
	if report.Begins.After(report.Since) {
		a.printf("The history covers only the last %s of that.\n", decide.Span(report.Until.Sub(report.Begins).Round(time.Second)))
	}
	if report.Uncertain > 0 {
		a.printf("%s\n", a.style.Yellow("That count may be off, and "+feedback.Count(report.Uncertain, "item")+" could not be compared; the last line says why."))
	}
	if report.Delayed > 0 {
		a.printf("%d of them would have waited for the cap or a free agent, for %s at most.\n", report.Delayed, decide.Span(time.Duration(report.LongestDelaySeconds*float64(time.Second))))
	}
	a.printf("\n%-12s %8s %8s\n", "Items", "in fact", "replayed")
	for _, outcome := range slices.Backward(replay.Outcomes) {
		if count := report.Items[outcome]; count != (replay.Pair{}) {
			a.printf("  %-10s %8d %8d\n", outcome, count.Was, count.Would)
		}
	}
	a.printBatches(feedback.Count(len(report.Held), "batch")+" would have been held for you:", report.Held)
	others := slices.DeleteFunc(slices.Clone(report.Differences), func(b replay.Batch) bool { return b.Would == replay.Held || b.Would == replay.Blocked })
	a.printBatches(feedback.Count(len(others), "batch")+" would have gone otherwise:", others)
	if len(report.Differences)+report.Uncertain+report.Fixes.Uncertain == 0 && !slices.ContainsFunc(report.Fixes.Guarded, replay.Fix.Differs) {
		a.printf("\n%s\n", a.style.Green("No difference: every item would have met the same end."))
	}
	a.printFixes(report.Fixes)
	a.printf("\n%s\n", a.style.Bold("A replay cannot know:"))
	for _, unknown := range report.Unknown {
		a.printf("  - %s\n", unknown)
	}
}

// latest returns the end of a list, and says so if that is not all.
func latest[T any](a *app, list []T) []T {
	const most = 20
	if len(list) > most {
		a.printf("  (the latest %d; --json has all)\n", most)
	}
	return list[max(len(list)-most, 0):]
}

func (a *app) printFixes(fixes replay.Fixes) {
	if fixes.Inspected == 0 {
		return
	}
	a.printf("\n%s (in fact: %d).\n", a.style.Bold(fmt.Sprintf("Its guards would have held %d of %d stored fixes", fixes.Held.Would, fixes.Inspected-fixes.Uncertain)), fixes.Held.Was)
	verdict := func(guards []string) string {
		if len(guards) == 0 {
			return "let go"
		}
		return "held by " + strings.Join(guards, ", ")
	}
	for _, fix := range latest(a, fixes.Guarded) {
		change := verdict(fix.Was) + " → " + verdict(fix.Would)
		if slices.Equal(fix.Was, fix.Would) {
			change = verdict(fix.Was) + " as before"
		}
		a.printf("  %s  %s  %s; in fact it %s\n", fix.At.Local().Format("Jan _2 15:04"), plain(fix.Run), plain(change), endOf(fix))
	}
}

func endOf(fix replay.Fix) string {
	switch fix.Outcome {
	case "":
		return "is not settled"
	case feedback.Completed:
		return "went out"
	}
	return "ended as " + string(fix.Outcome)
}

func (a *app) printBatches(heading string, batches []replay.Batch) {
	if len(batches) == 0 {
		return
	}
	a.printf("\n%s\n", a.style.Bold(heading))
	for _, batch := range latest(a, batches) {
		var ids []string
		for _, id := range batch.Items {
			ids = append(ids, strconv.FormatInt(id, 10))
		}
		change, noun := string(batch.Was)+" → "+string(batch.Would), "items"
		if batch.Was == batch.Would {
			change = string(batch.Was) + " as before"
		}
		if batch.Reason != "" {
			change += ": " + batch.Reason
		}
		if len(ids) == 1 {
			noun = "item"
		}
		a.printf("  %s  %s  %s %s  %s\n", batch.At.Format("Jan _2 15:04"), plain(batch.Run), noun, strings.Join(ids, ", "), plain(change))
	}
}
