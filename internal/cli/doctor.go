package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
)

func (a *app) doctorCommand() *cobra.Command {
	var request doctor.Request
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check everything that the operator needs",
		Long: `Check the policy, database, token, quota, repositories, git, agent, sandbox, model, Slack, port,
disk and service. A running operator repeats the checks with its own PATH, logins and SSH agent.

It changes nothing and gives the agent no work. A model, if you use one, gets one small request.
It exits 1 if a check fails.`,
		Example: `  reviewloop doctor
  reviewloop doctor --send-test
  reviewloop doctor --json | jq '.operator[] | select(.status != "ok")'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if request.Timeout < time.Second || request.Timeout > time.Hour {
				return usagef("--timeout must be between 1s and 1h")
			}
			d, err := a.doctor()
			if err != nil {
				return err
			}
			report := d.Examine(command.Context(), request)
			switch {
			case command.Context().Err() != nil:
				return errors.New("interrupted")
			case asJSON:
				err = a.printJSON(report)
			default:
				a.printCheckup(report)
			}
			if !report.OK {
				return fmt.Errorf("%s failed", feedback.Count(report.Failures(), "check"))
			}
			return err
		},
	}
	command.Flags().BoolVar(&request.SendTest, "send-test", false, "send a test message to Slack")
	command.Flags().DurationVar(&request.Timeout, "timeout", 20*time.Second, "give each check this much `TIME`")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) doctor() (doctor.Doctor, error) {
	folders, err := home.Find(a.env)
	return doctor.Doctor{Home: folders, Env: a.env, PolicyFile: a.policyFile, Now: a.now}, err
}

// answerDoctor lets `doctor` have its checks repeated in this process. Stop returns once they have ended.
func (a *app) answerDoctor(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var answering sync.WaitGroup
	if d, err := a.doctor(); err == nil { // The operator has found the same home.
		answering.Go(func() { d.Answer(ctx, a.logger()) })
	}
	return func() {
		cancel()
		answering.Wait()
	}
}

func (a *app) printCheckup(report doctor.Report) {
	if len(report.Operator) > 0 {
		a.printf("%s\n", a.style.Bold("From this shell:"))
	}
	a.printChecks(report.Shell)
	if len(report.Operator) > 0 {
		a.printf("\n%s\n", a.style.Bold("From the running operator:"))
		differing := slices.DeleteFunc(slices.Clone(report.Operator), func(r doctor.Result) bool {
			return r.Status != doctor.Failed && slices.Contains(report.Shell, r)
		})
		a.printChecks(differing)
		if same := len(report.Operator) - len(differing); same > 0 {
			a.printf("%s came out as in this shell.\n", feedback.Count(same, "check"))
		}
		if slices.ContainsFunc(differing, func(r doctor.Result) bool {
			return (r.Status == doctor.Failed || r.Status == doctor.Warning) && !slices.Contains(report.Shell, r)
		}) {
			a.printf("To give the operator this shell's PATH and keys, start it again from here, or run `%s`.\n", a.suggest("reviewloop service install"))
		}
	}
	if report.OK {
		a.printf("\nNo check failed.\n")
	}
}

func (a *app) printChecks(results []doctor.Result) {
	const width = 12
	paints := map[doctor.Status]func(string) string{
		doctor.OK: a.style.Green, doctor.Skipped: a.style.Dim, doctor.Warning: a.style.Yellow, doctor.Failed: a.style.Red,
	}
	for _, result := range results {
		status := fmt.Sprintf("%-4s", result.Status)
		if paint, known := paints[result.Status]; known {
			status = paint(status)
		}
		a.printf("%s  %-*s  %s\n", status, width, result.Check, strings.ReplaceAll(result.Message, "\n", "\n"+strings.Repeat(" ", width+8)))
	}
}
