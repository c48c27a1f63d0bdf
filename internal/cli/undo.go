package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (a *app) undoCommand() *cobra.Command {
	return a.runCommand(&cobra.Command{
		Use:   "undo [RUN]",
		Short: "Revert the last fix that was pushed",
		Long: `Push a commit that reverts the run's last fix. The threads that reviewloop resolved for it are reopened,
its replies are followed by one that says so, and its items are held for you. The branch is never rewritten.`,
		Example: "  reviewloop undo acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		return c.Undo(ctx, state.Run, "")
	})
}
