package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) listCommand() *cobra.Command {
	var statusName string
	var asJSON, full bool
	command := &cobra.Command{
		Use:   "list [RUN]",
		Short: "List feedback items, and why each has its status",
		Example: `  reviewloop review list
  reviewloop review list acme/api#12 --status held --full
  reviewloop review list --json | jq '.[] | select(.status == "addressed") | .commit'`,
		RunE: func(command *cobra.Command, _ []string) error {
			status := feedback.Status(strings.ToLower(statusName))
			if status != "" && !slices.Contains(feedback.Statuses, status) {
				return usagef("%q is no status; choose from %s", statusName, statusNames())
			}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				run, err := optionalRun(command, c)
				if err != nil {
					return err
				}
				items, err := view.List(command.Context(), c, run, status)
				if err != nil {
					return err
				}
				_ = c.NoteListed(command.Context(), items) // Where nothing can be written, nothing can be approved either.
				switch {
				case asJSON:
					return a.printJSON(items)
				case len(items) == 0 && status != "":
					fmt.Fprintf(a.stderr, "No items are %s. `reviewloop review sync` reads GitHub now.\n", status)
				case len(items) == 0:
					fmt.Fprintln(a.stderr, "No items. `reviewloop review sync` reads GitHub now.")
				}
				if a.printItems(items, full); status == feedback.Held && len(items) > 0 {
					fmt.Fprintln(a.stderr, "Decide with `reviewloop review approve ID` or `reviewloop review ignore ID`.")
				}
				return nil
			})
		},
	}
	addRunFlag(command)
	command.Flags().StringVar(&statusName, "status", "", "only items with this `STATUS`: "+statusNames())
	command.Flags().BoolVar(&full, "full", false, "print each item's whole text, hidden HTML included")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func statusNames() string {
	names := make([]string, len(feedback.Statuses))
	for i, status := range feedback.Statuses {
		names[i] = string(status)
	}
	return strings.Join(names, ", ")
}

// lineWidth is where a line of other people's text is cut.
const lineWidth = 200

func (a *app) printItems(items []feedback.Listed, full bool) {
	for _, item := range items {
		where := feedback.Content{Path: item.Path, Line: item.Line}.Place()
		a.printf("%s %s %s  %s\n", a.style.Bold(fmt.Sprintf("%4s", strconv.FormatInt(item.ID, 10))), a.statusWord(item.Status), item.Run,
			safetext.Line(cmp.Or(item.Author, "ghost")+"  "+cmp.Or(where, string(item.Source)), lineWidth))
		body, judged := item.Body, full || item.Status == feedback.Held
		if judged {
			body = safetext.Reveal(body)
		}
		text := safetext.Line(body, lineWidth)
		if full {
			text = safetext.Terminal(body)
		}
		for line := range strings.SplitSeq(text, "\n") {
			a.printf("     │ %s\n", line)
		}
		if judged && safetext.Hides(item.Body) {
			a.printf("     %s\n", a.style.Yellow("GitHub's page hides part of this text, and the agent would read all of it."))
		}
		if item.Note != "" {
			a.printf("     Your note: %s\n", safetext.Line(item.Note, lineWidth))
		}
		a.printf("     %s\n", a.style.Dim(safetext.Line(item.Reason, 2*lineWidth)))
	}
}

func (a *app) statusWord(status feedback.Status) string {
	word := fmt.Sprintf("%-9s", status)
	switch status {
	case feedback.Held, feedback.Declined:
		return a.style.Yellow(word)
	case feedback.Addressed, feedback.Answered:
		return a.style.Green(word)
	case feedback.Ignored:
		return a.style.Dim(word)
	}
	return word
}
