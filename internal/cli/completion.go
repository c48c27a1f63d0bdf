package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// addCompletions gives every command and flag that takes a run, a ticket or an item its choices, by the names in its usage.
func (a *app) addCompletions(command *cobra.Command) {
	switch operand(command) {
	case "":
		if !command.HasSubCommands() && command.ValidArgsFunction == nil {
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
	case runOperand:
		command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completer(runChoices)(command, args, typed)
		}
	case "ID...":
		command.ValidArgsFunction = a.completer(itemChoices)
	}
	for name, complete := range map[string]cobra.CompletionFunc{
		runFlag: a.completer(runChoices), "ticket": a.completer(ticketChoices),
		"log-level":  cobra.FixedCompletions(slices.Sorted(maps.Keys(logLevels)), cobra.ShellCompDirectiveNoFileComp),
		"log-format": cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp),
		"status":     cobra.FixedCompletions(strings.Split(statusNames(), ", "), cobra.ShellCompDirectiveNoFileComp),
		"task-type":  cobra.FixedCompletions([]string{feedback.TaskReview}, cobra.ShellCompDirectiveNoFileComp),
	} {
		if command.Flags().Lookup(name) != nil || command.PersistentFlags().Lookup(name) != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(name, complete))
		}
	}
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
}

// chooser returns the choices for what has been typed so far.
type chooser func(command *cobra.Command, c *core.Core, typed string) ([]cobra.Completion, error)

// completer offers what the store holds. A key press creates nothing and reports no error.
func (a *app) completer(choose chooser) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (choices []cobra.Completion, _ cobra.ShellCompDirective) {
		folders, err := home.Find(a.env)
		if err == nil {
			_, err = os.Stat(folders.Database())
		}
		if err == nil {
			_ = a.with(command.Context(), core.Options{AnyPolicy: true}, func(c *core.Core) error {
				choices, err = choose(command, c, typed)
				return err
			})
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

// described keeps other people's text to words: some shells expand what a completion holds.
func described(choice, description string) cobra.Completion {
	const maxRunes = 60
	return cobra.CompletionWithDesc(choice, strings.NewReplacer("$", "", "`", "", `\`, "").Replace(safetext.Line(description, maxRunes)))
}

func runChoices(command *cobra.Command, c *core.Core, typed string) (choices []cobra.Completion, err error) {
	spellings, err := c.Spellings(command.Context(), typed)
	for _, spelling := range spellings {
		choices = append(choices, described(spelling.Name, spelling.Run.PR.Title))
	}
	return choices, err
}

func beginningWith(typed string, choices []cobra.Completion) []cobra.Completion {
	return slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, typed) })
}

func ticketChoices(command *cobra.Command, c *core.Core, typed string) (choices []cobra.Completion, err error) {
	runs, err := c.WatchedRuns(command.Context())
	for _, run := range runs {
		if ticket := run.Ticket(); ticket != "" && !slices.Contains(choices, ticket) {
			choices = append(choices, ticket)
		}
	}
	return beginningWith(typed, choices), err
}

func itemChoices(command *cobra.Command, c *core.Core, typed string) (choices []cobra.Completion, err error) {
	states, err := c.Store.Watched(command.Context())
	for _, state := range states {
		for _, item := range slices.Concat(state.With(feedback.Held), state.With(feedback.New)) {
			choices = append(choices, described(fmt.Sprint(item.ID), fmt.Sprintf("%s, %s: %s", item.Status, item.Author, item.Body)))
		}
	}
	return beginningWith(typed, choices), err
}
