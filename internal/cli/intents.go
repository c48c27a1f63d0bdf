package cli

import "github.com/spf13/cobra"

func (a *app) intentsCommand() *cobra.Command { return &cobra.Command{Use: "intents"} }
