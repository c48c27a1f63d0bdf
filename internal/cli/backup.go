package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database, also while the operator runs",
		Long: `Write a consistent copy of the database to a new file that only you can read.

To restore it, stop the operator, delete reviewloop.db with its -wal and -shm files, and put the copy
in its place. Start in assist mode: the copy does not know what was done after it was made.`,
		Example: "  reviewloop backup ~/reviewloop-$(date +%F).db",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" || args[0] == "-" {
				return errors.New("name one new file to write the copy to")
			}
			return nil
		},
		// It needs neither the policy nor an upgrade of the database, so that it works when they are the trouble.
		RunE: func(command *cobra.Command, args []string) error {
			folders, err := home.Find(a.env)
			if err != nil {
				return err
			}
			if _, err := os.Stat(folders.Database()); err != nil {
				return fmt.Errorf("there is nothing to back up: %w; check REVIEWLOOP_HOME, or run the operator first", err)
			}
			if err := store.Copy(command.Context(), folders.Database(), args[0]); err != nil {
				return err
			}
			a.printf("Copied %s to %s\n", folders.Database(), args[0])
			return nil
		},
	}
}
