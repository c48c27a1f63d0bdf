package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/demo"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole loop, with no account and no key",
		Long: `Run the real operator in a temporary folder, against a simulated GitHub with real git repositories,
a scripted model and a scripted agent. Nothing leaves this machine, and your own set-up is not read.`,
		Example: "  reviewloop demo",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			executable, err := os.Executable()
			if err != nil {
				return err
			}
			return demo.Run(command.Context(), demo.Options{Executable: executable, Path: a.env.Get("PATH"), Out: a.stdout, Style: a.style})
		},
	}
}
