package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"charm.land/huh/v2"
	"golang.org/x/sys/unix"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/terminal"
)

// asker puts an agent's questions to the person at this terminal.
type asker struct {
	*app
	client questions.Client
	// screen is set where an operator prints to the same terminal.
	screen *terminal.Shared
	// calm is how long the keyboard must rest before the next prompt opens, so that keys meant for something else answer nothing.
	calm time.Duration
}

const (
	usualCalm = 300 * time.Millisecond
	// calmMidSentence follows a prompt that closed while the person was writing.
	calmMidSentence = 2 * time.Second
)

// canDraw reports whether the terminal can show a prompt that redraws itself.
func (a *app) canDraw() bool { return a.interactive() && a.env.Get("TERM") != "dumb" }

// shareTerminal sends the app's output through a screen on which the returned asker prompts. It is nil without a terminal.
func (a *app) shareTerminal() *asker {
	client, err := a.questionClient()
	if err != nil || !a.canDraw() {
		return nil
	}
	screen := &terminal.Shared{Out: a.stdout}
	if a.stdout = screen; isTerminal(a.stderr) {
		a.stderr = screen
	}
	own := *a
	return &asker{app: &own, client: client, screen: screen, calm: usualCalm}
}

// inForeground reports whether reading the terminal would not suspend this process.
func (k *asker) inForeground() bool {
	file, ok := k.stdin.(*os.File)
	if !ok {
		return false
	}
	group, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// attend asks each question as it comes, until stop. A prompt takes Ctrl-C as a key, and passes it on to interrupt.
func (k *asker) attend(ctx context.Context, interrupt func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The shell can bring us to the foreground at any time, and says nothing when it does.
		for looks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; {
			if k.inForeground() && !k.attendOne(ctx, interrupt) {
				return
			}
			select {
			case <-ctx.Done():
			case <-looks:
			}
		}
	}()
	return func() { cancel(); <-done }
}

// attendOne asks the oldest question, if there is one, and reports whether to go on.
func (k *asker) attendOne(ctx context.Context, interrupt func()) bool {
	waiting, _ := k.client.List(ctx) // An operator without a socket has said so.
	if len(waiting) == 0 {
		return true
	}
	switch err := k.ask(ctx, waiting[0]); {
	case errors.Is(err, huh.ErrUserAborted):
		interrupt()
	case errors.Is(err, errCannotPrompt):
		k.logger().Warn("questions are no longer asked here; use `reviewloop answer`", "error", err)
		return false
	case err != nil && ctx.Err() == nil && !errors.Is(err, questions.ErrNoOperator):
		k.printf("Closed: %v.\n", err)
	}
	return true
}

// askOne is `reviewloop answer` in a terminal.
func (k *asker) askOne(ctx context.Context, id string) error {
	waiting, err := k.client.List(ctx)
	if err != nil {
		return err
	}
	chosen, err := withID(waiting, id)
	if err != nil {
		return err
	}
	if err = k.ask(ctx, chosen[0]); errors.Is(err, huh.ErrUserAborted) || errors.Is(err, context.Canceled) {
		return errors.New("interrupted; the question still waits")
	}
	if left, _ := k.client.List(ctx); err == nil && len(left) > 0 {
		k.printf("%d more waiting. Next: reviewloop answer\n", len(left))
	}
	return err
}

// ask shows a question and delivers the answer. The prompt closes when the question ends elsewhere.
func (k *asker) ask(ctx context.Context, q questions.Question) error {
	open, closePrompt := context.WithCancelCause(ctx)
	defer closePrompt(nil)
	go func() {
		closePrompt(k.client.Watch(open, func(waiting []questions.Question) {
			if !slices.ContainsFunc(waiting, func(other questions.Question) bool { return other.ID == q.ID }) {
				closePrompt(questions.ErrTooLate)
			}
		}))
	}()
	k.printQuestion(q)
	answer, err := k.promptFor(open, q)
	if k.calm = usualCalm; err != nil {
		if answer.Text != "" {
			k.calm = calmMidSentence
		}
		k.printBack(answer.Text)
		return err
	}
	return k.deliver(ctx, k.client, q, answer)
}

// promptFor returns what the person has typed, also with an error. Esc gives an empty answer, or a denial.
func (k *asker) promptFor(ctx context.Context, q questions.Question) (answer questions.Answer, err error) {
	p := &livePrompt{screen: k.screen, calm: k.calm}
	// Alerts about other questions can come between the question and its prompt.
	about := safetext.Line(strings.TrimSpace(q.Run+" “"+q.Text+"”"), 2*lineWidth)
	if q.Kind == questions.Permission && strings.HasSuffix(about, "…") {
		about += "\nThis is only its start. Read all of it above before you allow it."
	}
	var field huh.Field = huh.NewSelect[bool]().Title("Allow this? (question "+q.ID+")").Description(about).
		Options(huh.NewOption("Deny", false), huh.NewOption("Allow", true)).Value(&answer.Approved)
	if q.Kind == questions.Feedback {
		field = huh.NewText().Title("Your answer (question " + q.ID + ")").Description(about).
			Placeholder("Leave this empty to let the review stand.").Value(&p.text)
	}
	if err = k.runPrompt(ctx, p, field); errors.Is(err, errCancelled) {
		return questions.Answer{}, nil
	}
	answer.Text = p.typed()
	return answer, err
}
