package cli

import (
	"github.com/spf13/cobra"
)

func (a *app) reviewCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "review",
		Short: "Sync, list and judge review feedback",
		Example: `  reviewloop review sync
  reviewloop review list --status held
  reviewloop review approve 7`,
	}, a.syncCommand(), a.listCommand(), a.approveCommand(), a.ignoreCommand(), a.restoreCommand(), a.triageCommand())
}
