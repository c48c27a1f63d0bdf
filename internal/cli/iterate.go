package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reviewloop/reviewloop/internal/core"
)

func (a *app) iterateCommand() *cobra.Command {
	var text string
	var dryRun bool
	command := &cobra.Command{
		Use:   "iterate [RUN] --feedback TEXT",
		Short: "Send your own feedback to a run's agent",
		Long: `Send your own words to the agent, push what it changes, and wait for the result. This is your
order, so it works in assist mode. Only these words go, and they are not posted as a comment.`,
		Example: `  reviewloop iterate acme/api#12 --feedback "Use a map here."
  reviewloop iterate acme/api#12 --feedback - < notes.md`,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if text == "-" {
				if text, err = readText(command.Context(), a.stdin); err != nil {
					return err
				}
			}
			return a.with(command.Context(), core.Options{DryRun: dryRun}, func(c *core.Core) error {
				return c.Iterate(command.Context(), runOrHere(command), text)
			})
		},
	}
	addRunFlag(command)
	command.Flags().StringVar(&text, "feedback", "", "what the agent should do, as `TEXT`; - reads standard input")
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	cobra.CheckErr(command.MarkFlagRequired("feedback"))
	return command
}

// readText reads a little more than may be typed, so that too much is refused and not cut. It follows a byte order mark.
func readText(ctx context.Context, in io.Reader) (string, error) {
	var text []byte
	read := make(chan error, 1)
	go func() { // A read cannot be cancelled, and Ctrl-C must work while the user types.
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), core.MaxTyped+1))
		read <- err
	}()
	var err error
	select {
	case <-ctx.Done():
		return "", errors.New("interrupted; nothing was sent")
	case err = <-read:
	}
	if err != nil {
		return "", fmt.Errorf("reading standard input: %w", err)
	}
	return string(text), nil
}
