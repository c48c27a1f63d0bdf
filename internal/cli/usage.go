package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// adoptBuiltIns holds cobra's own commands to our rules: each has an example, and a misspelt word is an error.
func adoptBuiltIns(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "completion":
			command.Short, command.Args = "Print a shell's completion script", cobra.ArbitraryArgs
			command.Long = "Print a script that completes commands, runs, tickets and items. Each shell's --help says how to keep it."
			command.Example = "  source <(reviewloop completion bash)\n  reviewloop completion zsh --help"
			for _, shell := range parent(command).Commands() {
				shell.Short = "Print the script for " + shell.Name()
				shell.Example = fmt.Sprintf("  %s > reviewloop.%s", shell.CommandPath(), shell.Name())
			}
		case "help":
			command.Short, command.Long, command.Example = "Show a command's help", "", "  reviewloop help review sync"
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

// explainMistakes helps with the two ways to name a run: some commands take it as an argument, and some with --run-id.
func explainMistakes(command *cobra.Command) {
	for _, child := range command.Commands() {
		explainMistakes(child)
	}
	accept := command.Args
	if command.HasSubCommands() || accept == nil {
		return
	}
	switch operand(command) {
	case "RUN", "[RUN]", "[PR]":
		command.Args = func(command *cobra.Command, args []string) error {
			// An unset shell variable must not widen an order to every run, or aim it at the current branch.
			if len(args) > 1 || slices.Contains(args, "") {
				return errOneRun
			}
			return accept(command, args)
		}
		command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
			if err.Error() == "unknown flag: --run-id" {
				return fmt.Errorf("%w; name the run as an argument: %s owner/repo#12", err, command.CommandPath())
			}
			return err
		})
	case "":
		command.Args = func(command *cobra.Command, args []string) error {
			switch err := accept(command, args); {
			case err == nil || len(args) == 0 || !strings.HasPrefix(err.Error(), "unknown command"):
				return err
			case command.Flags().Lookup("run-id") != nil:
				return fmt.Errorf("`%s` takes no argument, but got %.80q; name a run with --run-id", command.CommandPath(), args[0])
			}
			return fmt.Errorf("`%s` takes no argument, but got %.80q", command.CommandPath(), args[0])
		}
	}
}

// operand is what a command's usage line names besides flags, such as "[RUN]".
func operand(command *cobra.Command) string {
	if _, rest, _ := strings.Cut(command.Use, " "); !strings.HasPrefix(rest, "--") {
		return rest
	}
	return ""
}
