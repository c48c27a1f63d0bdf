package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/reviewloop/reviewloop/internal/console"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

var errCannotPrompt = errors.New("the terminal cannot show a prompt")

const (
	beat = 50 * time.Millisecond
	// calmBeats is how long the keyboard must rest before a prompt opens unbidden. Keys meant for something else answer nothing.
	calmBeats = 6
)

// questionPrompt wraps a form. It adds what huh lacks: printing above the form, and closing it without losing what was typed.
type questionPrompt struct {
	form *huh.Form
	// words is nil for a permission.
	words  *huh.Text
	answer questions.Answer
	editor string
	screen *console.Screen

	// hidden counts the beats until the form shows, and shown those since.
	hidden, shown int
	// width is the terminal's, and breaks counts the line breaks in the form.
	width, breaks int
	// rows is what is left to print of a line from the queue.
	rows             []string
	editing, closing bool
	done             bool
	err              error
}

type (
	beatMsg   struct{}
	printMsg  struct{}
	closeMsg  struct{}
	editedMsg struct {
		text string
		err  error
	}
)

// promptFor returns what the person has typed, also with an error. Ctrl-C gives huh.ErrUserAborted, and the end of ctx its cause.
func (k *asker) promptFor(ctx context.Context, q questions.Question) (questions.Answer, error) {
	p := &questionPrompt{editor: cmp.Or(k.env.Get("VISUAL"), k.env.Get("EDITOR"), "vi"), screen: k.screen, hidden: calmBeats}
	if p.screen == nil {
		p.screen, p.hidden = &console.Screen{Out: k.stdout}, 0
	}
	// Alerts about other questions can come between the question and its prompt.
	about := safetext.Line(strings.TrimSpace(q.Run+" “"+q.Text+"”"), 2*lineWidth)
	var field huh.Field = huh.NewSelect[bool]().Title("Allow this? (question "+q.ID+")").Description(about).
		Options(huh.NewOption("Deny", false), huh.NewOption("Allow", true)).Value(&p.answer.Approved)
	if q.Kind == questions.Feedback {
		p.words = huh.NewText().Title("Your answer (question " + q.ID + ")").Description(about).
			Placeholder("Leave this empty to let the review stand.").Value(&p.answer.Text)
		field = p.words
	}
	p.form = huh.NewForm(huh.NewGroup(field))
	defer p.release(p.screen.Hold())
	program := tea.NewProgram(p, tea.WithInput(k.stdin), tea.WithOutput(p.screen.Out), tea.WithoutSignalHandler(), tea.WithFilter(p.printAbove))
	defer context.AfterFunc(ctx, func() { program.Send(closeMsg{}) })()
	_, err := program.Run()
	p.answer.Text = strings.TrimSpace(p.answer.Text)
	switch {
	case err != nil:
		return p.answer, fmt.Errorf("%w: %w", errCannotPrompt, err)
	case p.closing && p.err == nil:
		return p.answer, context.Cause(ctx)
	}
	return p.answer, p.err
}

func (p *questionPrompt) release(screen func()) {
	if p.breaks > 0 {
		fmt.Fprint(p.screen.Out, ansi.CursorUp(p.breaks))
	}
	for _, row := range p.rows {
		fmt.Fprintln(p.screen.Out, row)
	}
	screen()
}

func nextBeat() tea.Cmd { return tea.Tick(beat, func(time.Time) tea.Msg { return beatMsg{} }) }

func (p *questionPrompt) Init() tea.Cmd { return tea.Batch(p.form.Init(), nextBeat()) }

func (p *questionPrompt) View() tea.View {
	if p.hidden > 0 {
		return tea.NewView(" ")
	}
	if p.done { // The renderer leaves a form standing if the last view is lower, so blank lines take its place.
		return tea.NewView(strings.Repeat(" \n", p.breaks) + " ")
	}
	view := p.form.View()
	p.breaks = strings.Count(view, "\n")
	return tea.NewView(view)
}

func (p *questionPrompt) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if p.done {
		return p, nil
	}
	switch msg := msg.(type) {
	case beatMsg:
		return p, p.onBeat()
	case closeMsg:
		if p.closing = true; p.editing {
			return p, nil
		}
		return p, p.quit(nil)
	case editedMsg:
		if cmd := p.onEdited(msg); cmd != nil {
			return p, cmd
		}
	case tea.WindowSizeMsg:
		p.width = msg.Width
	case tea.KeyPressMsg:
		if cmd, taken := p.onKey(msg.String()); taken {
			return p, cmd
		}
	}
	_, cmd := p.form.Update(msg)
	if p.form.State == huh.StateCompleted {
		return p, p.quit(nil)
	}
	return p, cmd
}

func (p *questionPrompt) quit(err error) tea.Cmd {
	p.done, p.err = true, err
	return tea.Quit
}

func (p *questionPrompt) onKey(key string) (cmd tea.Cmd, taken bool) {
	switch {
	case key == "ctrl+c":
		return p.quit(huh.ErrUserAborted), true
	case p.hidden > 0:
		p.hidden = calmBeats
		return nil, true
	case key == "esc" && p.answer.Text == "":
		p.answer.Approved = false
		return p.quit(nil), true
	case key == "ctrl+e" && p.words != nil:
		p.editing = true
		return edit(p.editor, p.answer.Text), true
	}
	return nil, false
}

func (p *questionPrompt) onBeat() tea.Cmd {
	const beatsToDraw, rowsPerBeat = 3, 200
	if p.hidden > 0 {
		p.hidden--
		return nextBeat()
	}
	var steps []tea.Cmd
	if p.shown++; p.shown > beatsToDraw { // Printing above the form needs its height on the screen.
		for range min(p.screen.Queued()+len(p.rows), rowsPerBeat) {
			steps = append(steps, func() tea.Msg { return printMsg{} })
		}
	}
	return tea.Batch(append(steps, nextBeat())...)
}

// printAbove takes a row from the queue only at the moment when it is printed, so that closing loses none.
func (p *questionPrompt) printAbove(_ tea.Model, msg tea.Msg) tea.Msg {
	if _, ok := msg.(printMsg); !ok {
		return msg
	}
	if p.done || p.editing {
		return nil
	}
	if len(p.rows) == 0 {
		line, ok := p.screen.TakeLine()
		if !ok {
			return nil
		}
		p.rows = strings.Split(ansi.Hardwrap(line, p.width-1, true), "\n")
	}
	row := cmp.Or(p.rows[0], " ")
	p.rows = p.rows[1:]
	return tea.Println(row)()
}

func (p *questionPrompt) onEdited(msg editedMsg) tea.Cmd {
	p.editing, p.shown = false, 0
	if p.answer.Text = msg.text; msg.err != nil {
		fmt.Fprintf(p.screen, "The editor failed (%v); set EDITOR to another, or type here.\n", msg.err)
	}
	if p.closing {
		return p.quit(nil)
	}
	p.words.Value(&p.answer.Text)
	return nil
}

// edit opens the text in the person's editor, which like git's may be a shell command.
func edit(editor, text string) tea.Cmd {
	file, err := os.CreateTemp("", "reviewloop-answer-*.md")
	if err != nil {
		return func() tea.Msg { return editedMsg{text, err} }
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return func() tea.Msg { return editedMsg{text, errors.Join(err, os.Remove(file.Name()))} }
	}
	return tea.ExecProcess(exec.Command("/bin/sh", "-c", editor+` "$1"`, "editor", file.Name()), func(err error) tea.Msg {
		defer os.Remove(file.Name())
		edited, readErr := os.ReadFile(file.Name())
		if readErr != nil {
			return editedMsg{text, readErr}
		}
		return editedMsg{strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(string(edited), "\ufeff"), "\r\n", "\n"), "\n"), err}
	})
}
