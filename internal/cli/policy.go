package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) policyCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "policy",
		Short:   "Try a policy before trusting it",
		Example: "  reviewloop policy check\n  reviewloop policy show --repo acme/web",
	}, a.policyCheckCommand(), a.policyShowCommand(), a.policySchemaCommand())
}

func (a *app) policyCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [FILE]",
		Short: "List every mistake in a policy",
		Long:  "Check a policy's keys, values, rules, filters and guards, and the variables that override it. It exits 2 if there is a mistake.",
		Example: `  reviewloop policy check
  reviewloop policy check new-policy.yaml`,
		Args: optionalPolicyFile,
		RunE: func(_ *cobra.Command, args []string) error {
			p, file, err := a.loadPolicy(first(args))
			if err != nil {
				return err
			}
			if err := core.CheckTemplates(p); err != nil {
				return err
			}
			a.warnAbout(p)
			verdict := file + " is valid"
			if !policyExists(file) {
				verdict = "There is no policy at " + file + ", so the defaults apply"
			}
			settings := p.GitPR.ReviewFeedback
			mode := settings.Mode + " mode"
			if settings.Mode == policy.Auto && settings.AutoWhen != "" {
				mode += " where " + plain(settings.AutoWhen)
			}
			a.printf("%s: %s, %s.\n", verdict, mode, countConditions(p))
			return nil
		},
	}
}

func countConditions(p *policy.Policy) string {
	counts, guards := feedback.Count(len(p.Rules), "rule")+", "+feedback.Count(len(p.Filters), "filter"), len(p.Guards)
	for _, entry := range p.Repos {
		guards += len(entry.Guards)
	}
	if guards > 0 {
		counts += ", " + feedback.Count(guards, "guard")
	}
	return counts
}

func (a *app) policySchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the policy's JSON Schema, for editors",
		Long: `Print a JSON Schema with every key's meaning and default. Save it beside the policy, and start the policy with:

  # yaml-language-server: $schema=policy.schema.json`,
		Example: "  reviewloop policy schema > policy.schema.json",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { a.printf("%s", policy.JSONSchema()) },
	}
}

// optionalPolicyFile keeps an unset shell variable from standing for the home's policy.
func optionalPolicyFile(command *cobra.Command, args []string) error {
	if len(args) == 1 && args[0] == "" {
		return errors.New("the file's name is empty; name one, or leave it out for the policy in use")
	}
	return cobra.MaximumNArgs(1)(command, args)
}

// loadPolicy reads the named policy, or else the one in use, without opening the home.
func (a *app) loadPolicy(named string) (p *policy.Policy, file string, err error) {
	folders, err := home.Find(a.env)
	if err != nil {
		return nil, "", err
	}
	file = cmp.Or(named, a.policyFile)
	watcher, err := core.WatchPolicy(folders, file, a.env)
	if err != nil {
		return nil, "", err
	}
	return watcher.Current(), cmp.Or(file, folders.Policy()), nil
}

func policyExists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func (a *app) warnAbout(p *policy.Policy) {
	for _, warning := range p.Warnings() {
		fmt.Fprintln(a.stderr, "warning:", safetext.Terminal(warning))
	}
}
