package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) policyShowCommand() *cobra.Command {
	var repo string
	var asJSON bool
	command := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print the policy in force, and where each value came from",
		Long: `Print every key with its value and source: the default, a line of the file, an environment
variable or an entry under repos. The output is itself a valid policy, so the built-in guards
stand in it as comments.

The variables are those of this shell. An operator that was started elsewhere has its own.`,
		Example: `  reviewloop policy show
  reviewloop policy show --repo acme/web
  reviewloop policy show --json | jq '.sources["git_pr.review_feedback.mode"]'`,
		Args: optionalPolicyFile,
		RunE: func(command *cobra.Command, args []string) error {
			if command.Flag("repo").Changed && repo == "" {
				return usagef("--repo is empty; name a repository as owner/name, or leave it out")
			}
			p, file, err := a.loadPolicy(first(args))
			if err != nil {
				return err
			}
			effective, err := p.Effective(repo)
			if err != nil {
				return usagef("--repo: %w", err)
			}
			a.warnAbout(p)
			if !asJSON {
				a.printf("%s\n%s", policyHeading(file, effective.Repo), effective.YAML())
				return nil
			}
			if !policyExists(file) {
				file = ""
			}
			return a.printJSON(struct {
				File string `json:"file"`
				*policy.Effective
				Warnings []string `json:"warnings"`
			}{file, effective, append([]string{}, p.Warnings()...)})
		},
	}
	command.Flags().StringVar(&repo, "repo", "", "show what applies to `OWNER/NAME`, with its entries under repos worked in")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func policyHeading(file, repo string) string {
	heading := "# The policy in force"
	if repo != "" {
		heading += " for " + repo
	}
	if !policyExists(file) {
		return heading + ". There is no file at " + strconv.Quote(file) + "."
	}
	return heading + ", from " + strconv.Quote(file) + "."
}
