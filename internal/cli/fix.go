package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func (a *app) fixCommand() *cobra.Command {
	var note string
	var dryRun bool
	command := &cobra.Command{
		Use:   "fix [RUN]",
		Short: "Read a run's feedback now, and send what is new to the agent",
		Long: `Read the pull request, send its new items to the agent, and wait for the result. This is your order,
so it works in assist mode, outside the cap and the quiet period. Held items stay held. If an agent is
at work already, this waits for its result too.

A note goes along as one more item, and is not posted. If work waits for you, the note sends it back to the agent.`,
		Example: `  reviewloop fix           # in the pull request's checkout
  reviewloop fix 12
  reviewloop fix api#12 --note "Keep the old name as an alias."`,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx := command.Context()
			if note == "-" {
				if note, err = readText(ctx, a.stdin); err != nil {
					return err
				}
			}
			if command.Flag("note").Changed && strings.TrimSpace(note) == "" {
				return usagef("--note is empty; say what the agent should do, or leave it out")
			}
			var fixed core.Fixed
			err = a.with(ctx, core.Options{DryRun: dryRun}, func(c *core.Core) (err error) {
				if fixed, err = c.Fix(ctx, runOrHere(command), note); fixed.Run.Key == 0 || ctx.Err() != nil {
					return err
				}
				return errors.Join(err, a.printUnsent(ctx, c, fixed.Run, err == nil && !fixed.Ordered))
			})
			if err != nil && note != "" && len(note) <= core.MaxTyped && !fixed.Ordered {
				err = fmt.Errorf("%w\nYour note was not stored:\n%s", err, note)
			}
			return err
		},
	}
	command.Flags().StringVar(&note, "note", "", "also give the agent this `TEXT`, as your instruction; - reads standard input")
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return command
}

// printUnsent says what a fix left behind. For one that was idle, that includes what the run waits for.
func (a *app) printUnsent(ctx context.Context, c *core.Core, run feedback.Run, idle bool) error {
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	if idle {
		a.printf("Nothing new to fix on %s.\n", run.ID())
		refusal, err := c.RefusalOfOrder(ctx, state)
		if err != nil {
			return err
		}
		if refusal != nil && refusal.Limit != decide.Concurrency {
			a.printf("  %s\n", plain(refusal.Error()))
		}
	}
	if held := len(state.With(feedback.Held)); held > 0 {
		a.printf("%s held for you to approve or ignore: %s\n", feedback.Count(held, "item"), c.WithPolicy("reviewloop review list --status held "+run.ID()))
	}
	if state.Run.MoreToTake {
		a.printf("More feedback follows on the next sync: %s\n", c.WithPolicy("reviewloop fix "+run.ID()))
	}
	return nil
}
