package cli

import (
	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/report"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func (a *app) reportCommand() *cobra.Command {
	var span string
	var asJSON bool
	command := &cobra.Command{
		Use:   "report",
		Short: "Show what happened while you were away",
		Long: `Show what needs you, what happened on each pull request, merged and closed ones too, and
what became of each reviewer's findings. It reads what is stored, and does not ask GitHub.`,
		Example: `  reviewloop report
  reviewloop report --since 7d --json | jq .reviewers`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			since, err := report.ParseSince(span, a.now())
			if err != nil {
				return usagef("--since: %w", err)
			}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				r, err := report.Read(command.Context(), c, since)
				switch {
				case err != nil:
					return err
				case asJSON:
					return a.printJSON(r)
				}
				a.printf("%s", r.Text(a.style))
				return nil
			})
		},
	}
	command.Flags().StringVar(&span, "since", decide.Span(report.DefaultSpan), "look back to this `TIME`: a span such as 12h or 2d, or a date with or without a time")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, with whole hashes and nothing left out")
	return command
}
