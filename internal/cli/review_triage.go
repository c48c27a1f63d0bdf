package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"charm.land/huh/v2"
	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) triageCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "triage [RUN]",
		Short: "Step through feedback, and say what the agent should get",
		Long: `Step through held items, new ones, and people's comments that the model ignored. Approve each,
with a note if you like, or ignore or skip it. Each verdict is stored at once. At the end you can dispatch.

Text is shown as the agent would get it, with whatever GitHub's page hides.`,
		Example: "  reviewloop review triage\n  reviewloop review triage acme/api#12",
		RunE: func(command *cobra.Command, _ []string) error {
			if !a.interactive() {
				return usagef("triage needs a terminal; without one, use `review list --status held --full`, then `review approve ID [--note TEXT]` or `review ignore ID`, and `fix`")
			}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				run, err := optionalRun(command, c)
				if err != nil {
					return err
				}
				if err = (&triage{app: a, core: c}).run(command.Context(), run); errors.Is(err, huh.ErrUserAborted) {
					a.printf("Stopped. Your verdicts so far are kept.\n")
					return nil
				}
				return err
			})
		},
	}
	addRunFlag(command)
	return command
}

// triage is one sitting.
type triage struct {
	*app
	core     *core.Core
	approved []core.Seen
}

const (
	choiceSkip    = "Skip"
	choiceApprove = "Approve"
	choiceNote    = "Approve with a note"
	choiceIgnore  = "Ignore"
	choiceOpen    = "Open in the browser"
	choiceFinish  = "Finish"
)

func (t *triage) run(ctx context.Context, only *feedback.Run) error {
	cases, err := view.Triage(ctx, t.core, only)
	if err != nil {
		return err
	}
	if len(cases) == 0 {
		t.printf("Nothing to triage. `reviewloop review sync` reads GitHub now.\n")
		return nil
	}
	for i, one := range cases {
		t.printCase(one, i+1, len(cases))
		choice, err := t.judge(ctx, one)
		if err != nil {
			return err
		}
		if choice == choiceFinish {
			break
		}
	}
	return t.offerDispatch(ctx, only)
}

func (t *triage) judge(ctx context.Context, one view.Case) (choice string, err error) {
	seen := []core.Seen{{ID: one.Item.ID, Version: one.Item.Version}}
	for {
		if choice, err = t.choose(ctx, fmt.Sprintf("What about item %d?", one.Item.ID), choiceSkip, choiceApprove, choiceNote, choiceIgnore, choiceOpen, choiceFinish); err != nil {
			return "", err
		}
		var note string
		if choice == choiceNote {
			if note, err = t.write(ctx, "Your note to the agent"); errors.Is(err, errCancelled) {
				continue
			} else if err != nil {
				t.printNoteBack(note)
				return "", err
			}
		}
		switch choice {
		case choiceSkip:
			t.printf("Skipped.\n")
		case choiceOpen:
			if err := t.browse(one.Item.URL); err != nil {
				t.printf("%s\n", safetext.Terminal(err.Error()))
			}
			continue
		case choiceApprove, choiceNote:
			if _, err = t.core.Approve(ctx, seen, note); err == nil {
				t.approved = append(t.approved, seen...)
			}
			t.printVerdict("Approved.", note, err)
		case choiceIgnore:
			_, err = t.core.Ignore(ctx, seen)
			t.printVerdict("Ignored.", "", err)
		}
		return choice, nil
	}
}

// printVerdict reports a refusal and goes on, since the operator may have moved one item meanwhile.
func (t *triage) printVerdict(done, note string, err error) {
	if err == nil {
		t.printf("%s\n", t.style.Green(done))
		return
	}
	t.printf("%s\n", t.style.Red(safetext.Terminal(err.Error())))
	t.printNoteBack(note)
}

func (t *triage) printNoteBack(note string) {
	if note != "" {
		t.printf("Your note was not stored:\n%s\n", safetext.Terminal(note))
	}
}

func (t *triage) offerDispatch(ctx context.Context, only *feedback.Run) error {
	waiting, err := view.List(ctx, t.core, only, feedback.New)
	if err != nil || len(waiting) == 0 {
		return err
	}
	var all, approved []core.Seen
	for _, item := range waiting {
		one := core.Seen{ID: item.ID, Version: item.Version}
		if all = append(all, one); slices.Contains(t.approved, one) {
			approved = append(approved, one)
		}
	}
	const later = "Not now"
	sendApproved, sendAll := "Send the "+feedback.Count(len(approved), "item")+" that I approved", "Send all "+feedback.Count(len(all), "new item")
	choices := []string{later}
	if len(approved) > 0 {
		choices = append(choices, sendApproved)
	}
	if len(all) > len(approved) {
		choices = append(choices, sendAll)
	}
	choice, err := t.choose(ctx, "Dispatch to the agent?", choices...)
	if err != nil || choice == later {
		return err
	}
	if choice == sendApproved {
		all = approved
	}
	err = t.core.DispatchItems(ctx, all)
	after, _ := view.List(ctx, t.core, only, "") // Only to say what was left out.
	for _, item := range after {
		if slices.ContainsFunc(all, func(one core.Seen) bool { return one.ID == item.ID && one.Version != item.Version }) {
			t.printf("Item %d was edited meanwhile, and its new text was not sent.\n", item.ID)
		}
	}
	return err
}

// hunkLines is how much of a diff hunk is shown. Its end is the commented line.
const hunkLines = 12

func (t *triage) printCase(one view.Case, number, of int) {
	item := one.Item
	t.printf("\n%s %s\n", t.style.Bold(fmt.Sprintf("[%d/%d] Item %d on %s", number, of, item.ID, one.Run.ID())), safetext.Line(one.Run.PR.Title, lineWidth))
	t.printf("%s %s\n", t.statusWord(item.Status), plain(item.Reason))
	if label := item.Label; label.Intent != "" {
		t.printf("%-9s %s (%.2f): %s\n", "model", label.Intent, label.Confidence, plain(label.Reason))
	}
	if item.Note != "" {
		t.printf("%-9s %s\n", "your note", plain(item.Note))
	}
	if item.Path != "" {
		t.printf("\n%s\n", t.style.Bold(safetext.Line(item.Place(), lineWidth)))
	}
	if hunk := strings.Split(safetext.Terminal(item.DiffHunk), "\n"); item.DiffHunk != "" {
		t.printDiff(strings.Join(hunk[max(len(hunk)-hunkLines, 0):], "\n"))
	}
	thread := append(slices.Clone(one.Thread), item)
	slices.SortStableFunc(thread, func(a, b *feedback.Item) int { return cmp.Compare(a.ID, b.ID) })
	for _, comment := range thread {
		who := safetext.Line(comment.Author.String(), lineWidth)
		if comment == item {
			t.printf("\n%s\n", t.style.Bold(strings.TrimSpace(who+" "+item.Severity)+":"))
		} else {
			t.printf("\n%s\n", t.style.Dim(fmt.Sprintf("%s, in the same thread (item %d, %s):", who, comment.ID, comment.Status)))
		}
		for line := range strings.SplitSeq(safetext.Terminal(safetext.Reveal(comment.Body)), "\n") {
			t.printf("  │ %s\n", line)
		}
	}
	if safetext.Hides(item.Body) {
		t.printf("%s\n", t.style.Yellow("GitHub's page hides part of this text. All of it is shown here, and the agent would read all of it."))
	}
	t.printf("\n")
}
