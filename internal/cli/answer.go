package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

var errNoQuestion = errors.New("no question is waiting")

type answerFlags struct {
	id, text                    string
	approve, deny, list, asJSON bool
}

func (a *app) answerCommand() *cobra.Command {
	var flags answerFlags
	command := &cobra.Command{
		Use:   "answer",
		Short: "Answer an agent's question",
		Long: `Show the oldest question and take your reply. Your answer is final, even against findings marked critical;
an empty one lets the review stand.

--text answers the oldest review. A request for permission takes --approve or --deny. With --id, an answer
cannot land on another question. It exits 1 if nothing waits, and prints back an answer that was not taken.`,
		Example: `  reviewloop answer
  reviewloop answer --text 'Skip 1. The name is fine.'
  reviewloop answer --list --json
  reviewloop answer --id k3xq7tpa --deny --text 'Never deploy.'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := a.questionClient()
			switch {
			case err != nil:
				return err
			case command.Flags().Changed("id") && strings.TrimSpace(flags.id) == "":
				return usagef("--id is empty; give an id from `reviewloop answer --list`, or leave it out")
			case flags.list || flags.asJSON:
				return a.listQuestions(command.Context(), client, flags.asJSON)
			case flags.approve || flags.deny || command.Flags().Changed("text"):
				return a.answerByFlags(command.Context(), client, flags)
			case !a.canDraw():
				return usagef("answer needs a terminal; without one, see the questions with --list, and use --text TEXT, --approve or --deny")
			}
			return (&asker{app: a, client: client}).askOne(command.Context(), flags.id)
		},
	}
	set := command.Flags()
	set.StringVar(&flags.id, "id", "", "answer the question with this `ID` and no other")
	set.StringVar(&flags.text, "text", "", "answer with `TEXT`, or with standard input for -; with --deny, the reason")
	set.BoolVar(&flags.approve, "approve", false, "grant a request for permission")
	set.BoolVar(&flags.deny, "deny", false, "refuse a request for permission")
	set.BoolVar(&flags.list, "list", false, "print the waiting questions, oldest first")
	set.BoolVar(&flags.asJSON, "json", false, "list them as JSON")
	for _, listing := range []string{"list", "json"} {
		command.MarkFlagsMutuallyExclusive(listing, "approve", "deny")
		command.MarkFlagsMutuallyExclusive(listing, "approve", "text")
		command.MarkFlagsMutuallyExclusive(listing, "id")
	}
	return command
}

func (a *app) listQuestions(ctx context.Context, client questions.Client, asJSON bool) error {
	waiting, err := client.List(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.printJSON(waiting)
	case len(waiting) == 0:
		a.printf("No question is waiting.\n")
	}
	for _, q := range waiting {
		a.printQuestion(q)
	}
	return nil
}

func (a *app) answerByFlags(ctx context.Context, client questions.Client, flags answerFlags) error {
	if flags.approve && a.env.Get("REVIEWLOOP_JOB") != "" {
		return errors.New("an agent cannot grant permissions; run this from your own terminal")
	}
	if flags.text == "-" {
		text, err := io.ReadAll(io.LimitReader(a.stdin, questions.MaxMessage+1))
		if err != nil {
			return fmt.Errorf("read the answer from standard input: %w", err)
		}
		if len(text) > questions.MaxMessage {
			return questions.ErrTooLarge
		}
		flags.text = textOfFile(text)
	}
	var q questions.Question
	waiting, err := client.List(ctx)
	if err == nil {
		q, err = flags.pick(waiting)
	}
	if err != nil {
		a.printBack(flags.text)
		return err
	}
	return a.deliver(ctx, client, q, questions.Answer{Text: flags.text, Approved: flags.approve})
}

// pick returns the question that the flags are meant for.
func (f answerFlags) pick(waiting []questions.Question) (questions.Question, error) {
	kind, mismatch := questions.Feedback, "what waits is a request for permission; see it with --list, and use --approve or --deny"
	if f.approve || f.deny {
		kind, mismatch = questions.Permission, "what waits is a review, not a request for permission; use --text alone"
	}
	waiting, err := withID(waiting, f.id)
	if err != nil {
		return questions.Question{}, err
	}
	waiting = slices.DeleteFunc(waiting, func(q questions.Question) bool { return q.Kind != kind })
	switch {
	case len(waiting) == 0:
		return questions.Question{}, errors.New(mismatch)
	case len(waiting) > 1 && f.approve:
		return questions.Question{}, fmt.Errorf("%d requests for permission are waiting; see them with --list, and name one with --id", len(waiting))
	}
	return waiting[0], nil
}

// withID keeps the question with the id, or all for "". It fails if none is left.
func withID(waiting []questions.Question, id string) ([]questions.Question, error) {
	if id = strings.TrimSpace(id); id == "" {
		if len(waiting) == 0 {
			return nil, errNoQuestion
		}
		return waiting, nil
	}
	at := slices.IndexFunc(waiting, func(q questions.Question) bool { return strings.EqualFold(q.ID, id) })
	if at < 0 {
		return nil, questions.ErrTooLate
	}
	return waiting[at : at+1], nil
}

// deliver sends an answer and says what became of it.
func (a *app) deliver(ctx context.Context, client questions.Client, q questions.Question, answer questions.Answer) error {
	if err := client.Answer(ctx, q.ID, answer); err != nil {
		a.printBack(answer.Text)
		return err
	}
	switch {
	case answer.Approved:
		a.printf("%s %s\n", a.style.Green("Allowed "+q.ID+":"), plain(q.Text))
	case q.Kind == questions.Permission:
		a.printf("Denied %s: %s\n", q.ID, plain(q.Text))
	case answer.Text == "":
		a.printf("%s The review stands.\n", a.style.Green("Answered "+q.ID+"."))
	default:
		a.printf("%s\n", a.style.Green("Answered "+q.ID+"."))
	}
	return nil
}

func (a *app) printBack(text string) {
	if text != "" {
		a.printf("Your answer was not delivered:\n%s\n", safetext.Terminal(text))
	}
}
