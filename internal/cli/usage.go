package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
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

const (
	runOperand = "[RUN]"
	runFlag    = "run-id"
	runHelp    = `RUN is 12, api#12, acme/api#12, the pull request's URL, its branch, or . for the checkout that you are in.`
)

// acceptArguments lets every command whose usage has a run take it as its argument, and words the refusal of those that take none.
func acceptArguments(command *cobra.Command) {
	for _, child := range command.Commands() {
		acceptArguments(child)
	}
	switch accept := command.Args; {
	case operand(command) == runOperand:
		if command.Flags().Lookup(runFlag) == nil {
			addRunFlag(command)
			cobra.CheckErr(command.Flags().MarkHidden(runFlag))
		}
		command.Args, command.Long = acceptRun, cmp.Or(command.Long, command.Short+".")+"\n\n"+runHelp
	case operand(command) == "" && accept != nil && !command.HasSubCommands():
		command.Args = func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("`%s` takes no argument, but got %.80q", command.CommandPath(), args[0])
			}
			return accept(command, args)
		}
	}
}

func addRunFlag(command *cobra.Command) {
	command.Flags().String(runFlag, "", "the same as the argument `RUN`")
}

// acceptRun moves the argument into the flag, so that a command has one place to look.
func acceptRun(command *cobra.Command, args []string) error {
	flag := command.Flag(runFlag)
	// An unset shell variable must not widen an order to every run, or aim it at the current branch.
	switch {
	case flag.Changed && strings.TrimSpace(flag.Value.String()) == "":
		return errors.New("--run-id is empty; name one run, or leave it out")
	case len(args) == 0:
		return nil
	case len(args) > 1 || flag.Changed || strings.TrimSpace(args[0]) == "":
		return errors.New("name one run, as 12, owner/repo#12, its URL or its branch")
	}
	return command.Flags().Set(runFlag, args[0])
}

// namedRun is empty if the command names no run.
func namedRun(command *cobra.Command) core.Name {
	return core.Name(command.Flag(runFlag).Value.String())
}

func runOrHere(command *cobra.Command) core.Name { return cmp.Or(namedRun(command), core.Here) }

// operand is what a command's usage line names before any flags, such as "[RUN]".
func operand(command *cobra.Command) string {
	if words := strings.Fields(command.Use); len(words) > 1 && !strings.HasPrefix(words[1], "--") {
		return words[1]
	}
	return ""
}
