package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/worker"
)

func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Run an operator's agents on this machine",
		Long: `Take dispatches from the Temporal task queue that the policy's runner section names.
The agent, setup and verify are those of this machine's policy, and agent.max_concurrent says
how many run at once. The worker only reads the repositories: the operator pushes and replies.

On SIGTERM or Ctrl-C it finishes the dispatches that it has. A second signal ends them,
and they move to another worker.`,
		Example: `  reviewloop worker
  reviewloop worker --policy worker.yaml
  REVIEWLOOP_RUNNER__TASK_QUEUE=ios reviewloop worker`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			config := worker.Config{Env: a.env, Log: a.logger()}
			if config.Home, err = home.Find(a.env); err != nil {
				return err
			}
			if config.Policies, err = core.WatchPolicy(config.Home, a.policyFile, a.env); err != nil {
				return err
			}
			if config.Policies.Current().Runner.Address == "" {
				return usageError{errors.New("the policy names no Temporal server; add a line such as: runner: {kind: temporal, address: \"127.0.0.1:7233\"}")}
			}
			if config.Executable, err = os.Executable(); err != nil {
				return err
			}
			return worker.Run(command.Context(), config)
		},
	}
}
