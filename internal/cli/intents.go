package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/trial/eval"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) intentsCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "intents",
		Short:   "Try the classifier before trusting it",
		Example: "  reviewloop intents eval comments.jsonl",
	}, a.evalCommand(), a.trainCommand())
}

type evalOptions struct {
	file, part       string
	limit, batch     int
	verdicts, asJSON bool
}

func (a *app) evalCommand() *cobra.Command {
	var options evalOptions
	command := &cobra.Command{
		Use:   "eval (FILE | --verdicts)",
		Short: "Score the policy's model on labelled comments",
		Long: `Put labelled comments to the model in operator.llm, as the operator would in auto mode,
and report how many real requests it would lose and how much noise it would drop.

FILE, or - for standard input, has one comment to a line: {"body": "Handle nil.", "label": "change"}.
The labels are change, question and no_action, or review_feedback_ready, noop and escalate_guidance.
A "kind" is inline (it opens a thread), reply or conversation; without one, a comment counts as a reply.
Nothing is stored. Ctrl-C reports on the comments scored so far.`,
		Example: `  reviewloop intents eval comments.jsonl --part tune --policy new-policy.yaml
  reviewloop intents eval comments.jsonl --part report --json
  reviewloop intents eval --verdicts`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.file, options.part = first(args), strings.ToLower(options.part)
			switch {
			case options.verdicts == (options.file != ""):
				return usagef("name a file of labelled comments, or give --verdicts, but not both")
			case !slices.Contains([]string{eval.All, eval.Tune, eval.Report}, options.part):
				return usagef("--part must be all, tune or report")
			case options.batch < 1:
				return usagef("--batch must be at least 1")
			case options.limit < 1 && command.Flag("limit").Changed:
				return usagef("--limit must be at least 1; leave it out to score every comment")
			case options.verdicts:
				return a.evalVerdicts(command.Context(), options)
			}
			return a.evalFile(command.Context(), options)
		},
	}
	command.Flags().BoolVar(&options.verdicts, "verdicts", false, "score against the items that you approved and ignored")
	command.Flags().StringVar(&options.part, "part", eval.All, "the `PART` to score: tune (a fixed fifth), report (the rest) or all")
	command.Flags().IntVar(&options.limit, "limit", 0, "score a fixed sample of `N` comments")
	command.Flags().IntVar(&options.batch, "batch", 4, "send a server `N` comments together, as if one review held them")
	command.Flags().BoolVar(&options.asJSON, "json", false, "print JSON, with each comment's result")
	return command
}

func (a *app) evalFile(ctx context.Context, options evalOptions) error {
	folders, err := home.Find(a.env)
	if err != nil {
		return err
	}
	watcher, err := core.WatchPolicy(folders, a.policyFile, a.env)
	if err != nil {
		return err
	}
	input, name := a.stdin, "standard input"
	if options.file != "-" {
		file, err := os.Open(options.file)
		if err != nil {
			return usageError{err}
		}
		defer file.Close()
		input, name = file, options.file
	}
	cases, err := eval.Read(input, name)
	if err != nil {
		return usageError{err}
	}
	return a.eval(ctx, watcher.Current(), cases, "line", options)
}

// judgedCases returns the user's own verdicts as cases, and the number of ignored items whose text no model may see.
func judgedCases(ctx context.Context, c *core.Core) (cases []eval.Case, withheld int, err error) {
	runs, err := c.Store.Runs(ctx)
	for _, run := range runs {
		state, err := c.Store.State(ctx, run.Key)
		if err != nil {
			return nil, 0, err
		}
		judged, unsafe := eval.Verdicts(c.Policy(), state, c.Now())
		cases, withheld = append(cases, judged...), withheld+unsafe
	}
	return cases, withheld, err
}

func (a *app) evalVerdicts(ctx context.Context, options evalOptions) error {
	return a.with(ctx, core.Options{}, func(c *core.Core) error {
		cases, withheld, err := judgedCases(ctx, c)
		if err != nil {
			return err
		}
		if withheld > 0 {
			fmt.Fprintf(a.stderr, "Left out %s that the policy keeps from the model.\n", feedback.Count(withheld, "ignored item"))
		}
		if len(cases) == 0 {
			return errors.New("there are no verdicts to score against; give some with `reviewloop review triage`")
		}
		return a.eval(ctx, c.Policy(), cases, "item", options)
	})
}

func (a *app) eval(ctx context.Context, p *policy.Policy, all []eval.Case, noun string, options evalOptions) error {
	if llm := p.Operator.LLM; llm.Model == "" && !llm.BuiltIn() {
		return usagef("the policy names no model to score; set operator.llm.model, and base_url unless it is OpenAI's, or set operator.llm.provider to builtin")
	}
	cases := eval.Select(all, options.part, options.limit)
	if len(cases) == 0 {
		return fmt.Errorf("the part %s has none of the %s; leave out --part", options.part, feedback.Count(len(all), "comment"))
	}
	progress, end := func(int, int) {}, func() {}
	if !p.Operator.LLM.BuiltIn() { // That one takes no time.
		progress, end = a.evalProgress()
	}
	scores, err := eval.Trial{Policy: p, Batch: options.batch, Getenv: a.env.Get, Now: a.now, Progress: progress, Sleep: clock.Sleep}.Run(ctx, cases)
	end()
	if ctx.Err() != nil && err != nil {
		err = errors.New("interrupted before every comment was scored")
	}
	switch {
	case scores == nil:
	case options.asJSON:
		return errors.Join(err, a.printJSON(scores))
	default:
		a.printf("%s", scores.Text(noun))
	}
	return err
}

// evalProgress draws a bar on a terminal. Elsewhere it writes a line for each tenth.
func (a *app) evalProgress() (progress func(done, total int), end func()) {
	const width, wipe = 30, "\r\x1b[K"
	if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && a.env.Get("TERM") != "dumb" {
		return func(done, total int) {
			fmt.Fprintf(a.stderr, "%s[%-*s] %d of %d", wipe, width, strings.Repeat("=", width*done/total), done, total)
		}, func() { fmt.Fprint(a.stderr, wipe) }
	}
	shown := 0
	return func(done, total int) {
		if tenth := 10 * done / total; tenth > shown {
			shown = tenth
			fmt.Fprintf(a.stderr, "Scored %d of %d.\n", done, total)
		}
	}, func() {}
}
