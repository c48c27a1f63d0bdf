package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/web"
	"github.com/reviewloop/reviewloop/internal/web/metrics"
	"github.com/reviewloop/reviewloop/operator"
)

func (a *app) operatorCommand() *cobra.Command {
	var once bool
	var options operator.Options
	command := &cobra.Command{
		Use:   "operator",
		Short: "Watch pull requests, and alert or dispatch",
		Long: `Run the loop until it is interrupted. With no policy it watches your own open pull requests
in assist mode: it alerts, and writes nothing to GitHub unasked.

Edits to the policy take effect while it runs. Agents that are at work outlive it,
and the next operator settles them. One operator runs per home.

In the foreground of a terminal it asks an agent's questions right there. Elsewhere, use ` + "`reviewloop answer`.",
		Example: `  reviewloop operator
  reviewloop operator --once --dry-run --policy auto.yaml
  reviewloop operator --json | jq -r .message`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			ctx, interrupt := context.WithCancel(command.Context())
			defer interrupt()
			var prompts *asker
			if !options.JSON && !options.DryRun {
				prompts = a.shareTerminal()
			}
			options.PolicyFile, options.Env, options.Stdout, options.Log = a.policyFile, a.env, a.stdout, a.logger()
			o, err := operator.Open(ctx, options)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, o.Close()) }()
			if options.DryRun {
				options.Log.Info(dryRunNotice)
			}
			if prompts != nil {
				defer prompts.attend(ctx, interrupt)()
			}
			if once {
				return o.Once(ctx)
			}
			if !options.DryRun {
				defer web.Start(ctx, o.Core(), o.Wake, metrics.Routes(o.Core(), o.Stats))()
				defer a.answerDoctor(ctx)()
			}
			return o.Run(ctx)
		},
	}
	command.Flags().BoolVar(&once, "once", false, "run one tick, wait for its agents, and exit")
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, dryRunUsage)
	command.Flags().BoolVar(&options.JSON, "json", false, "print a line of JSON for each alert, dispatch and settling")
	return command
}

const (
	dryRunUsage  = "print what would be written and started, and change nothing"
	dryRunNotice = "dry run: nothing is stored, posted or started"
)
