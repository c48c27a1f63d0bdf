package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/trial/ruletest"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) rulesCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "rules",
		Short: "Test a policy's rules and guards, or replay the past under them",
		Example: `  reviewloop rules test policy_test.yaml
  reviewloop rules replay --policy auto.yaml`,
	}, a.rulesTestCommand(), a.rulesReplayCommand())
}

func (a *app) rulesTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test FILE...",
		Short: "Run test cases through a policy's filters, rules, gate and guards",
		Long: `Run the cases in each FILE, on a clock of their own. Nothing is stored, and nothing is asked of GitHub.
The policy is the case's own, else that of --policy, else the one that the file names, else yours.
It exits 1 if a case fails, and 2 if a file has a mistake. A file looks like this:

  policy: auto.yaml
  tests:
    - name: a comment is dispatched after the quiet period
      steps:
        - comment: {name: typo, author: reviewer}
          expect: {intent: noop, dispatches: 0}
        - wait: 20s
          expect: {dispatches: 1, statuses: {typo: queued}}`,
		Example: `  reviewloop rules test policy_test.yaml
  reviewloop rules test --policy new.yaml tests/*.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one file of test cases")
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error {
			files, err := a.loadRuleTests(paths)
			if err != nil {
				return err
			}
			failed, all := 0, 0
			for _, file := range files {
				if err := command.Context().Err(); err != nil {
					return err
				}
				failed, all = failed+a.runRuleTests(file), all+len(file.Cases)
			}
			if failed > 0 {
				return fmt.Errorf("%d of %s failed", failed, feedback.Count(all, "test"))
			}
			return nil
		},
	}
}

func (a *app) loadRuleTests(paths []string) (files []*ruletest.File, err error) {
	policies := ruletest.Policies{Fallback: func() (*policy.Policy, error) {
		folders, err := home.Find(a.env)
		if err != nil {
			return nil, err
		}
		// Without the environment's overrides, so that a test says the same on every machine.
		watcher, err := core.WatchPolicy(folders, a.policyFile, nil)
		if err != nil {
			return nil, err
		}
		return watcher.Current(), nil
	}}
	if a.policyFile != "" {
		if policies.Override, err = policies.Fallback(); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		file, loadErr := ruletest.Load(path, policies)
		files, err = append(files, file), errors.Join(err, loadErr)
	}
	if err != nil {
		return nil, usageError{err}
	}
	return files, nil
}

func (a *app) runRuleTests(file *ruletest.File) (failed int) {
	for _, c := range file.Cases {
		failure := c.Run()
		if failure == nil {
			continue
		}
		failed++
		a.printf("%s  %s:%d: %s\n", a.style.Red("FAIL"), plain(file.Path), failure.Line, plain(c.Name))
		for _, mismatch := range failure.Mismatches {
			a.printf("      %s\n", a.style.Bold(plain(mismatch)))
		}
		for _, line := range failure.Trace {
			a.printf("        %s\n", plain(line))
		}
	}
	if failed == 0 {
		a.printf("%s    %s: %s\n", a.style.Green("ok"), plain(file.Path), feedback.Count(len(file.Cases), "test"))
	}
	return failed
}
