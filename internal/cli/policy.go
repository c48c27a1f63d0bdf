package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) policyCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "policy",
		Short:   "Try a policy before trusting it",
		Example: "  reviewloop policy check",
	}, a.policyCheckCommand())
}

func (a *app) policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [FILE]",
		Short: "List every mistake in a policy",
		Long:  "Check a policy's keys, values, rules and filters. It exits 2 if there is a mistake.",
		Example: `  reviewloop policy check
  reviewloop policy check new-policy.yaml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folders, err := home.Find(a.env)
			if err != nil {
				return err
			}
			file := cmp.Or(first(args), a.policyFile)
			watcher, err := core.WatchPolicy(folders, file, a.env)
			if err != nil {
				return err
			}
			p, file := watcher.Current(), cmp.Or(file, folders.Policy())
			if err := core.CheckTemplates(p); err != nil {
				return err
			}
			for _, warning := range p.Warnings() {
				fmt.Fprintln(a.stderr, "warning:", safetext.Terminal(warning))
			}
			verdict := file + " is valid"
			if _, missing := os.Stat(file); missing != nil {
				verdict = "There is no policy at " + file + ", so the defaults apply"
			}
			a.printf("%s: %s mode, %s, %s.\n", verdict, p.GitPR.ReviewFeedback.Mode, feedback.Count(len(p.Rules), "rule"), feedback.Count(len(p.Filters), "filter"))
			return nil
		},
	}
}
