package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (a *app) reviseCommand() *cobra.Command {
	var note string
	command := a.runCommand(&cobra.Command{
		Use:   "revise [RUN] --note TEXT",
		Short: "Send the work that waits for you back to the agent",
		Long: `Have the agent carry on from the work that waits, with your note, and wait for the result.
It gets that work as uncommitted changes, so what it then removes is in no commit.`,
		Example: `  reviewloop revise acme/api#12 --note "Leave the workflow alone."`,
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) (err error) {
		if note == "-" {
			if note, err = readText(ctx, a.stdin); err != nil {
				return err
			}
		}
		return c.Revise(ctx, state.Run, "", note)
	})
	command.Flags().StringVar(&note, "note", "", "what the agent should change, as `TEXT`; - reads standard input")
	cobra.CheckErr(command.MarkFlagRequired("note"))
	return command
}
