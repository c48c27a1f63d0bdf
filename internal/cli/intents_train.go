package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/internal/trial/eval"
)

type trainOptions struct {
	file, output            string
	verdicts, reset, asJSON bool
}

// trained is what `intents train` did. Its JSON is public.
type trained struct {
	*linear.Training
	// Outcome is installed, written, unchanged, refused or reset.
	Outcome string `json:"outcome"`
	Path    string `json:"path"`
}

func (a *app) trainCommand() *cobra.Command {
	var options trainOptions
	command := &cobra.Command{
		Use:   "train (FILE | --verdicts | --reset)",
		Short: "Make new weights for the built-in classifier",
		Long: `Make weights for the built-in classifier from labelled comments, or adapt those in force to your
own verdicts. Each comment is scored by weights that were made without it, beside the weights in
force. Weights that lose more real requests are not installed. A running operator picks up new ones.

FILE, or - for standard input, is as for intents eval. It needs 10 requests and 10 that ask for nothing.`,
		Example: `  reviewloop intents train comments.jsonl
  reviewloop intents train --verdicts
  reviewloop intents train --reset`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			options.file = first(args)
			switch {
			case options.reset && (options.verdicts || options.file != "" || options.output != ""):
				return usagef("--reset trains nothing; leave out the file, --verdicts and --output")
			case !options.reset && options.verdicts == (options.file != ""):
				return usagef("name a file of labelled comments, or give --verdicts, but not both")
			case options.output == "" && command.Flag("output").Changed:
				return usagef("--output is empty; name a file, or leave it out to install the weights")
			case isSameFile(options.file, options.output):
				return usagef("--output would overwrite the labelled comments; name another file")
			}
			folders, err := home.Find(a.env)
			if err != nil {
				return err
			}
			if options.reset {
				return a.resetWeights(folders.Weights(), options.asJSON)
			}
			return a.train(command.Context(), folders.Weights(), options)
		},
	}
	command.Flags().BoolVar(&options.verdicts, "verdicts", false, "adapt the weights in force to the items that you approved and ignored")
	command.Flags().BoolVar(&options.reset, "reset", false, "go back to the shipped weights")
	command.Flags().StringVar(&options.output, "output", "", "write the weights to `FILE`, whatever they score, and install nothing")
	command.Flags().BoolVar(&options.asJSON, "json", false, "print JSON")
	return command
}

func isSameFile(a, b string) bool {
	one, oneErr := os.Stat(a)
	other, otherErr := os.Stat(b)
	return oneErr == nil && otherErr == nil && os.SameFile(one, other)
}

func (a *app) resetWeights(path string, asJSON bool) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if asJSON {
		return a.printJSON(trained{Outcome: "reset", Path: path})
	}
	a.printf("The shipped weights are in force.\n")
	return nil
}

func (a *app) trainingFile(name string) (cases []eval.Case, err error) {
	input := a.stdin
	if name == "-" {
		name = "standard input"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return nil, usageError{err}
		}
		defer file.Close()
		input = file
	}
	if cases, err = eval.Read(input, name); err != nil {
		return nil, usageError{err}
	}
	return cases, nil
}

func (a *app) examples(ctx context.Context, options trainOptions) (examples []linear.Example, err error) {
	var cases []eval.Case
	if options.verdicts {
		err = a.with(ctx, core.Options{}, func(c *core.Core) (err error) {
			cases, _, err = judgedCases(ctx, c)
			return err
		})
	} else {
		cases, err = a.trainingFile(options.file)
	}
	for _, c := range cases {
		examples = append(examples, linear.Example{Item: c.Item, Noise: c.IsNoise(), Screened: c.Screened})
	}
	return examples, err
}

func (a *app) train(ctx context.Context, installed string, options trainOptions) error {
	inForce, _, err := linear.Load(installed)
	if err != nil {
		return err
	}
	examples, err := a.examples(ctx, options)
	if err != nil {
		return err
	}
	training, err := linear.Train(ctx, examples, inForce, options.verdicts)
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; the weights in force stay")
	case err != nil && options.verdicts:
		return fmt.Errorf("%w; approve and ignore more with `reviewloop review triage`", err)
	case err != nil:
		return usagef("%v; label more", err)
	}
	result, said := trained{&training, "installed", installed}, "Installed "+installed+". They are used where operator.llm.provider is builtin; `reviewloop intents train --reset` goes back.\n"
	var refusal error
	switch {
	case options.output != "":
		result.Outcome, result.Path, said = "written", options.output, "Wrote "+options.output+", and installed nothing.\n"
	case training.Weights.Checksum == inForce.Checksum:
		result.Outcome, said = "unchanged", "These very weights are in force already.\n"
	case training.LosesMore():
		result.Outcome, said = "refused", ""
		refusal = errors.New("the new weights lose more real requests, so those in force stay; check the labels, or add more comments")
	}
	if result.Outcome == "installed" || result.Outcome == "written" {
		if err := home.WriteFile(result.Path, training.Weights.Encode(), 0o600); err != nil {
			return fmt.Errorf("cannot write the weights, so those in force stay: %w", err)
		}
	}
	if options.asJSON {
		return errors.Join(refusal, a.printJSON(result))
	}
	a.printTraining(training)
	a.printf("%s", said)
	return refusal
}

func (a *app) printTraining(t linear.Training) {
	share := func(part, whole int) string {
		return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(whole))
	}
	const row = "%-14s %-22s %s\n"
	a.printf("At min_confidence %v:\n\n"+row, linear.OperatingPoint, "WEIGHTS", "REAL REQUESTS LOST", "NOISE DROPPED")
	a.printf(row, "new, held out", share(t.HeldOut.Lost, t.Requests), share(t.HeldOut.Dropped, t.Noise))
	a.printf(row+"\n", "in force", share(t.InForce.Lost, t.Requests), share(t.InForce.Dropped, t.Noise))
	if t.BuiltInLost > 0 {
		a.printf("Of the built-in examples of requests, the new weights lose %d more.\n", t.BuiltInLost)
	}
}
