package cli

import "github.com/spf13/cobra"

func (a *app) answerCommand() *cobra.Command { return &cobra.Command{Use: "answer"} }
