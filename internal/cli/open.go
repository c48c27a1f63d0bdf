package cli

import "github.com/spf13/cobra"

func (a *app) openCommand() *cobra.Command { return &cobra.Command{Use: "open"} }
