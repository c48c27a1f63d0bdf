// Package cli is reviewloop's command line. Each command reads its arguments,
// calls one operation of package core or operator, and prints the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/terminal"
)

//go:generate go test -run TestTheReferenceIsCurrent . -update

// The exit codes.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// app is what the commands share.
type app struct {
	env            home.Env
	stdin          io.Reader
	stdout, stderr io.Writer
	style          safetext.Style
	now            func() time.Time

	policyFile          string
	logLevel, logFormat string
	// running is set once the arguments have been accepted.
	running bool
	// printErr is the first failure of printf. Output that was lost is no success.
	printErr error
}

// Main runs the command line of this process, and returns its exit code.
func Main(version string) int {
	if code, ran := runInternal(os.Args[1:]); ran {
		return code
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.

	a := &app{env: os.Environ(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, now: time.Now}
	a.style = safetext.StyleFor(a.stdout, a.env.Get)
	command, err := a.root(version).ExecuteContextC(ctx)
	if err = cmp.Or(err, a.printErr); err == nil {
		return exitOK
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = errors.New("interrupted; an agent that is at work goes on, and the operator or `reviewloop review sync` will settle it")
	}
	fmt.Fprintln(a.stderr, "reviewloop:", safetext.Terminal(safetext.Redact(err.Error(), a.env.Secrets()...)))
	switch {
	case !a.running || errors.As(err, &usageError{}):
		fmt.Fprintf(a.stderr, "See '%s --help'.\n", command.CommandPath())
		return exitUsage
	case errors.As(err, &core.BadInput{}) || errors.As(err, &core.BadPolicy{}):
		return exitUsage
	}
	return exitFailure
}

type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (a *app) root(version string) *cobra.Command {
	root := &cobra.Command{
		Use:   "reviewloop",
		Short: "Carry review feedback from GitHub to your coding agent",
		Long: `reviewloop watches your pull requests for review feedback. In assist mode it alerts you.
In auto mode it hands the feedback to a coding agent, pushes the fix and answers the reviewer.`,
		Example: `  reviewloop demo        # the whole loop, with no account and no key
  reviewloop init        # write a first policy
  reviewloop operator    # watch your own pull requests, in assist mode
  reviewloop status      # what needs you
  reviewloop fix 12      # send a pull request's new feedback to the agent`,
		Version:       cmp.Or(version, builtVersion()),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups(), a.checkLogFlags())
			// An unset shell variable must not fall back on another policy, which may be in auto mode.
			if command.Flag("policy").Changed && a.policyFile == "" {
				err = errors.New("--policy is empty; name a file, or leave it out to use the policy in reviewloop's home")
			}
			a.running = err == nil
			return err
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.policyFile, "policy", "", "read the policy from `FILE` instead of reviewloop's home")
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	root.PersistentFlags().StringVar(&a.logFormat, "log-format", "text", "log in this `FORMAT`: text or json")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run the loop:", []*cobra.Command{a.operatorCommand(), a.statusCommand(), a.reportCommand(), a.fixCommand(), a.reviewCommand(), a.answerCommand(), a.iterateCommand(), a.trackCommand(), a.untrackCommand()}},
		{"Look into a run, and step in:", []*cobra.Command{
			a.openCommand(), a.explainCommand(), a.logsCommand(), a.stopCommand(), a.diffCommand(), a.publishCommand(), a.rewordCommand(), a.reviseCommand(),
			a.discardCommand(), a.undoCommand(), a.takeoverCommand(), a.pauseCommand(), a.resumeCommand(),
		}},
		{"Try a policy:", []*cobra.Command{a.policyCommand(), a.rulesCommand(), a.intentsCommand()}},
		{"Set up and connect:", []*cobra.Command{
			a.demoCommand(), a.initCommand(), a.doctorCommand(), a.serviceCommand(), a.mcpCommand(), a.tokenCommand(), a.extensionCommand(), a.backupCommand(), a.workerCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	acceptArguments(root)
	a.addCompletions(root)
	adoptBuiltIns(root)
	return root
}

func builtVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// parent makes a command that only holds others. Cobra would exit 0 on a misspelt subcommand.
func parent(command *cobra.Command, children ...*cobra.Command) *cobra.Command {
	command.AddCommand(children...)
	command.SuggestionsMinimumDistance = 2
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return command.Help()
		}
		if near := command.SuggestionsFor(args[0]); len(near) > 0 {
			return usagef("%s has no command %q; did you mean %q?", command.Name(), args[0], near[0])
		}
		return usagef("%s has no command %q", command.Name(), args[0])
	}
	return command
}

// with opens the home for the length of one operation.
func (a *app) with(ctx context.Context, options core.Options, do func(*core.Core) error) error {
	events := &terminal.Events{Out: a.stdout, Style: a.style}
	options.Env, options.PolicyFile, options.Now, options.Log, options.Report = a.env, a.policyFile, a.now, a.logger(), events.Report
	c, err := core.Open(ctx, options)
	if err != nil {
		return err
	}
	if options.DryRun {
		options.Log.Info(dryRunNotice)
	}
	return errors.Join(do(c), c.Close())
}

// runCommand makes a command that acts on one run: the one that is named, or else that of the checkout.
func (a *app) runCommand(command *cobra.Command, options core.Options, do func(context.Context, *core.Core, *feedback.State) error) *cobra.Command {
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.with(command.Context(), options, func(c *core.Core) error {
			state, err := c.Lookup(command.Context(), runOrHere(command))
			if err != nil {
				return err
			}
			return do(command.Context(), c, state)
		})
	}
	return command
}

// optionalRun returns the run that a command names, or nil for all, inside a checkout too.
func optionalRun(command *cobra.Command, c *core.Core) (*feedback.Run, error) {
	name := namedRun(command)
	if name == "" {
		return nil, nil
	}
	state, err := c.Lookup(command.Context(), name)
	if err != nil {
		return nil, err
	}
	return &state.Run, nil
}

// suggest writes a command for the user to type, with the policy that this one was given.
func (a *app) suggest(command string) string {
	return (&core.Core{Options: core.Options{PolicyFile: a.policyFile}}).WithPolicy(command)
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

func (a *app) printf(format string, args ...any) {
	_, err := fmt.Fprintf(a.stdout, format, args...)
	a.printErr = cmp.Or(a.printErr, err)
}

func (a *app) printJSON(value any) error { return terminal.WriteJSON(a.stdout, "  ", value) }
