package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) diffCommand() *cobra.Command {
	var id string
	command := a.runCommand(&cobra.Command{
		Use:     "diff [RUN]",
		Short:   "Show the agent's changes, and the replies that would go with them",
		Long:    "Show what a run's last dispatch changed. While it waits for you, why it does and its replies are shown too.",
		Example: "  reviewloop diff acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		proposal, err := view.ReadProposal(ctx, c, state.Run, id)
		if err != nil {
			return err
		}
		waits := proposal.Dispatch.Stage == feedback.Awaiting
		if waits {
			a.printHolds(proposal.Dispatch.Holds)
		} else if proposal.Diff != "" {
			fmt.Fprintf(a.stderr, "%s\n\n", plain(fateOf(proposal.Dispatch)))
		}
		for _, write := range proposal.Writes {
			a.printWrite(state, write)
		}
		for _, answer := range proposal.Answers {
			a.printQuoted("The agent's answer to “"+safetext.Line(answer.Item.Body, lineWidth/2)+"”, which is not posted:", answer.Text)
		}
		if proposal.Diff == "" {
			a.printf("The agent changed no code.\n")
		}
		a.printDiff(safetext.Terminal(proposal.Diff))
		if waits {
			fmt.Fprintf(a.stderr, "\nNext: %s\n", strings.Join(c.Choices(state.Run, proposal.Dispatch), "\n  or: "))
		}
		for _, reply := range proposal.Replies {
			reword := c.WithPolicy(fmt.Sprintf("reviewloop reword %d", reply.Item.ID))
			fmt.Fprintf(a.stderr, "To edit the reply to %s: %s\n", plain(strings.TrimSuffix(reply.Item.Author.String()+" on "+reply.Item.Place(), " on ")), reword)
		}
		return nil
	})
	command.Flags().StringVar(&id, "dispatch", "", "show the dispatch with this `ID`, such as a discarded one, and not the last")
	return command
}

// fateOf says what became of work that does not wait, since its diff looks the same either way.
func fateOf(d *feedback.Dispatch) string {
	switch {
	case d.Stage != feedback.Settled:
		return safetext.Sentence(d.Doing())
	case d.Pushed():
		return "This was pushed as " + feedback.ShortCommit(d.Commit) + "."
	}
	return "This was not pushed: " + d.Reason
}

func (a *app) printHolds(holds []feedback.Hold) {
	for _, hold := range holds {
		a.printf("%s %s\n", a.style.Yellow("Waits, since"), plain(hold.Reason))
		for _, file := range hold.Files {
			a.printf("  %s\n", plain(file))
		}
		if hold.More > 0 {
			a.printf("  and %d more\n", hold.More)
		}
		a.printf("\n")
	}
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
	a.printQuoted(heading[write.Kind], strings.TrimSuffix(write.Body, write.Marker))
}

func (a *app) printQuoted(heading, text string) {
	a.printf("%s\n", a.style.Bold(heading))
	for line := range strings.Lines(safetext.Terminal(strings.TrimSpace(text))) {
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
	var leave core.Leave
	var replies bool
	command := a.runCommand(&cobra.Command{
		Use:   "publish [RUN]",
		Short: "Push and answer the work that waits for you",
		Long: `Push the agent's commits and post its replies, over the guards that hold them. After a push was refused,
this tries again. Work that holds one of your secrets is never published: send it back, or discard it.`,
		Example: "  reviewloop diff acme/api#12\n  reviewloop publish acme/api#12",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		if !replies {
			return c.Publish(ctx, state.Run, leave)
		}
		err := c.PostWithheld(ctx, state.Run)
		if err == nil {
			a.printf("The replies on %s are no longer held back.\n", state.Run.ID())
		}
		return err
	})
	command.Flags().BoolVar(&replies, "replies", false, "push nothing, and post the replies that assist mode holds back")
	command.Flags().BoolVar(&leave.TokenShapes, "allow-token-shapes", false, "publish although something in it looks like a secret token")
	command.Flags().BoolVar(&leave.Unchecked, "allow-unchecked", false, "publish although it could not be checked whole")
	return command
}

func (a *app) discardCommand() *cobra.Command {
	var undo bool
	command := a.runCommand(&cobra.Command{
		Use:   "discard [RUN]",
		Short: "Drop the work that waits for you",
		Long: `Push and post nothing. The work is kept under a backup ref, and its items are held for you.
You can undo this until another dispatch starts, or one of the items is edited or judged.`,
		Example: "  reviewloop discard acme/api#12\n  reviewloop discard acme/api#12 --undo",
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		run := state.Run
		if undo {
			err := c.RestoreWork(ctx, run, "")
			if err == nil {
				a.printf("The work on %s waits for you again; see: %s\n", run.ID(), c.WithPolicy("reviewloop diff "+run.ID()))
			}
			return err
		}
		err := c.Discard(ctx, run, "")
		if err == nil {
			a.hintUndo(c, "reviewloop discard "+run.ID()+" --undo")
		}
		return err
	})
	command.Flags().BoolVar(&undo, "undo", false, "have the work that you discarded last wait again")
	return command
}
