package cli

import "github.com/spf13/cobra"

func (a *app) extensionCommand() *cobra.Command { return &cobra.Command{Use: "extension"} }
