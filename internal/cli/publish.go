package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) diffCommand() *cobra.Command {
	return a.runCommand(&cobra.Command{
		Use:     "diff RUN",
		Short:   "Show the agent's changes, and the replies that would go with them",
		Long:    "Show what a run's last dispatch changed. While it waits for you, its replies are shown too.",
		Example: "  reviewloop diff acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		proposal, err := c.Diff(ctx, state.Run)
		if err != nil {
			return err
		}
		for _, write := range proposal.Writes {
			a.printWrite(state, write)
		}
		if proposal.Diff == "" {
			a.printf("The agent changed no code.\n")
		}
		a.printDiff(safetext.Terminal(proposal.Diff))
		if proposal.Dispatch.Stage == feedback.Awaiting {
			fmt.Fprintf(a.stderr, "\nNext: %s\n  or: %s\n", a.suggest("reviewloop publish "+state.Run.ID()), a.suggest("reviewloop discard "+state.Run.ID()))
		}
		return nil
	})
}

func (a *app) printWrite(state *feedback.State, write feedback.Write) {
	thread := "a thread"
	for _, item := range state.Items {
		if item.ThreadID == write.ThreadID && item.Path != "" {
			thread = "the thread at " + safetext.Line(item.Place(), lineWidth)
		}
	}
	heading := map[feedback.WriteKind]string{
		feedback.WriteReply: "Reply in " + thread + ":", feedback.WriteComment: "Comment on the pull request:",
		feedback.WriteResolve: "Resolve " + thread + ".", feedback.WriteRerequest: "Ask " + strings.Join(write.Reviewers, ", ") + " to look again.",
	}
	a.printf("%s\n", a.style.Bold(heading[write.Kind]))
	for line := range strings.Lines(safetext.Terminal(strings.TrimSpace(strings.TrimSuffix(write.Body, write.Marker)))) {
		a.printf("  │ %s\n", strings.TrimSuffix(line, "\n"))
	}
	a.printf("\n")
}

func (a *app) printDiff(diff string) {
	for line := range strings.Lines(diff) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "+"):
			line = a.style.Green(line)
		case strings.HasPrefix(line, "-"):
			line = a.style.Red(line)
		}
		a.printf("%s\n", line)
	}
}

func (a *app) publishCommand() *cobra.Command {
	return a.runCommand(&cobra.Command{
		Use:     "publish RUN",
		Short:   "Push and answer the work that waits for you",
		Long:    "Push the agent's commits and post its replies. Work waits for this with publish set to ask.",
		Example: "  reviewloop diff acme/api#12\n  reviewloop publish acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		return a.sayHowItEnds(ctx, c, state, func() error { return c.Publish(ctx, state.Run, "") })
	})
}

func (a *app) discardCommand() *cobra.Command {
	return a.runCommand(&cobra.Command{
		Use:     "discard RUN",
		Short:   "Drop the work that waits for you",
		Long:    "Push and post nothing. The work is kept under a backup ref, and its items are held for you.",
		Example: "  reviewloop discard acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		return a.sayHowItEnds(ctx, c, state, func() error { return c.Discard(ctx, state.Run, "") })
	})
}
