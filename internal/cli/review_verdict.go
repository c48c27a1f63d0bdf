package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
)

func (a *app) approveCommand() *cobra.Command {
	var note string
	command := &cobra.Command{
		Use:   "approve ID...",
		Short: "Let items through to the agent",
		Long: `Let held, ignored or declined items through to the next dispatch. Your word outranks trust,
the filters and the model. It covers the stored text, which is printed: an edit voids it.
A held item that was edited since you listed it is refused. An id such as 7@1 names one version of the text.`,
		Example: `  reviewloop review approve 7 9
  reviewloop review approve 7 --note "A map, not a slice."`,
		Args: needIDs,
		RunE: func(command *cobra.Command, args []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				items, err := c.Approve(command.Context(), itemIDs(args), note)
				a.printItems(items, true)
				return err
			})
		},
	}
	command.Flags().StringVar(&note, "note", "", "give the agent this `TEXT` beside the items, as your instruction")
	return command
}

func (a *app) ignoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "ignore ID...",
		Short:   "Keep items from the agent",
		Long:    "Keep items from every dispatch. A bot that posts the same finding again on the same lines is ignored too.",
		Example: "  reviewloop review ignore 8",
		Args:    needIDs,
		RunE: func(command *cobra.Command, args []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				items, err := c.Ignore(command.Context(), itemIDs(args))
				if a.printItems(items, false); len(items) > 0 {
					undo := "reviewloop review restore"
					for _, item := range items {
						undo += " " + strconv.FormatInt(item.ID, 10)
					}
					a.hintUndo(c, undo)
				}
				return err
			})
		},
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore ID...",
		Short: "Undo your ignoring of items",
		Long: `Make items again what they were before you ignored them: held, declined, or approved with your note.
This approves nothing. An item that was edited or judged since is refused.`,
		Example: "  reviewloop review restore 8",
		Args:    needIDs,
		RunE: func(command *cobra.Command, args []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				items, err := c.RestoreItems(command.Context(), itemIDs(args))
				a.printItems(items, false)
				return err
			})
		},
	}
}

func (a *app) hintUndo(c *core.Core, command string) {
	fmt.Fprintf(a.stderr, "To undo this: %s\n", c.WithPolicy(command))
}

func needIDs(_ *cobra.Command, args []string) error {
	if len(args) == 0 || len(itemIDs(args)) == 0 {
		return errors.New("name items by their numbers, which `reviewloop review list` shows")
	}
	return nil
}

// itemIDs returns the items that the arguments name, or none if any is not a number.
func itemIDs(args []string) []core.Seen {
	var ids []core.Seen
	for _, word := range strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return r == ' ' || r == ',' }) {
		number, version, exact := strings.Cut(strings.TrimPrefix(word, "#"), "@")
		var seen core.Seen
		var err error
		if seen.ID, err = strconv.ParseInt(number, 10, 64); err == nil && exact {
			seen.Version, err = strconv.Atoi(version)
		}
		if err != nil {
			return nil
		}
		if !slices.Contains(ids, seen) {
			ids = append(ids, seen)
		}
	}
	return ids
}
