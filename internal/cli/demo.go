package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/cli/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch the whole loop, with no account and no key",
		Long: `Run the real operator in a temporary folder, against a simulated GitHub with real git repositories,
a scripted model and a scripted agent. Nothing leaves this machine, and your own setup is not read.`,
		Example: "  reviewloop demo\n  reviewloop demo --serve",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			executable, err := os.Executable()
			if err != nil {
				return err
			}
			play := demo.Run
			if serve {
				play = demo.Serve
			}
			return play(command.Context(), demo.Options{Executable: executable, Path: a.env.Get("PATH"), Out: a.stdout, Style: a.style})
		},
	}
	command.Flags().BoolVar(&serve, "serve", false, "keep running until Ctrl-C, with the page on a free port")
	return command
}
