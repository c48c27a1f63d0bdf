package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"charm.land/huh/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/reviewloop/reviewloop/internal/terminal"
)

var (
	errCannotPrompt = errors.New("the terminal cannot show a prompt")
	errCancelled    = errors.New("cancelled")
)

const beat = 50 * time.Millisecond

// livePrompt wraps a form. It adds what huh lacks: printing above the form, and closing it without losing what was typed.
type livePrompt struct {
	form *huh.Form
	// words is nil for a menu, and text is its value.
	words                       *huh.Text
	text, edited, editedAsShown string
	editor                      string
	screen                      *terminal.Shared

	// calm is how long the keyboard must rest before the form shows, and hidden how much of that is left.
	calm, hidden time.Duration
	// shown counts the beats since the form was drawn.
	shown int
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

// runPrompt shows the field until it is sent. Ctrl-C gives huh.ErrUserAborted, Esc errCancelled, and the end of ctx its cause.
func (a *app) runPrompt(ctx context.Context, p *livePrompt, field huh.Field) error {
	p.words, _ = field.(*huh.Text)
	p.form = huh.NewForm(huh.NewGroup(field)).WithKeyMap(arrowsOnly())
	p.editor, p.hidden = a.editor(), p.calm
	if p.screen == nil {
		p.screen = &terminal.Shared{Out: a.stdout}
	}
	defer p.release(p.screen.Hold())
	program := tea.NewProgram(p, tea.WithInput(a.stdin), tea.WithOutput(p.screen.Out), tea.WithoutSignalHandler(), tea.WithFilter(p.printAbove))
	defer context.AfterFunc(ctx, func() { program.Send(closeMsg{}) })()
	switch _, err := program.Run(); {
	case err != nil:
		return fmt.Errorf("%w: %w", errCannotPrompt, err)
	case p.closing && p.err == nil:
		return context.Cause(ctx)
	}
	return p.err
}

// arrowsOnly keeps words that are typed at a menu from choosing. The k of "no thanks" would move to Allow.
func arrowsOnly() *huh.KeyMap {
	keys := huh.NewDefaultKeyMap()
	keys.Select = huh.SelectKeyMap{Up: keys.Select.Up, Down: keys.Select.Down, Submit: keys.Select.Submit}
	keys.Select.Up.SetKeys("up")
	keys.Select.Down.SetKeys("down")
	return keys
}

// typed returns the person's words. The field turns tabs into spaces, so an editor's text counts while it is unchanged.
func (p *livePrompt) typed() string {
	if p.text == p.editedAsShown {
		return strings.TrimSpace(p.edited)
	}
	return strings.TrimSpace(p.text)
}

func (p *livePrompt) release(screen func()) {
	if p.breaks > 0 {
		fmt.Fprint(p.screen.Out, ansi.CursorUp(p.breaks))
	}
	for _, row := range p.rows {
		fmt.Fprintln(p.screen.Out, row)
	}
	screen()
}

func nextBeat() tea.Cmd { return tea.Tick(beat, func(time.Time) tea.Msg { return beatMsg{} }) }

func (p *livePrompt) Init() tea.Cmd { return tea.Batch(p.form.Init(), nextBeat()) }

func (p *livePrompt) View() tea.View {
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

func (p *livePrompt) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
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
		return p, p.onEdited(msg)
	case tea.PasteMsg:
		if p.hidden > 0 {
			p.hidden = p.calm
			return p, nil
		}
	case tea.WindowSizeMsg:
		p.width = msg.Width
	case tea.KeyPressMsg:
		if cmd, taken := p.onKey(msg.String()); taken {
			return p, cmd
		}
		// The field takes no more than 99 typed lines, but any that are pasted.
		if key := msg.String(); p.words != nil && (key == "ctrl+j" || key == "alt+enter") {
			return p.Update(tea.PasteMsg{Content: "\n"})
		}
	}
	_, cmd := p.form.Update(msg)
	return p, cmd
}

func (p *livePrompt) quit(err error) tea.Cmd {
	p.done, p.err = true, err
	return tea.Quit
}

func (p *livePrompt) onKey(key string) (cmd tea.Cmd, taken bool) {
	switch {
	case key == "ctrl+c":
		return p.quit(huh.ErrUserAborted), true
	case p.hidden > 0:
		p.hidden = p.calm
		return nil, true
	case key == "enter": // The form would take the next keys too, and they could change the answer.
		return p.quit(nil), true
	case key == "esc" && p.typed() == "":
		return p.quit(errCancelled), true
	case key == "ctrl+e" && p.words != nil:
		p.editing = true
		return edit(p.editor, p.typed()), true
	}
	return nil, false
}

func (p *livePrompt) onBeat() tea.Cmd {
	const beatsToDraw, rowsPerBeat = 3, 200
	if p.hidden > 0 {
		p.hidden -= beat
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
func (p *livePrompt) printAbove(_ tea.Model, msg tea.Msg) tea.Msg {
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

func (p *livePrompt) onEdited(msg editedMsg) tea.Cmd {
	p.editing, p.shown = false, 0
	if p.text = msg.text; msg.err != nil {
		fmt.Fprintf(p.screen, "The editor failed (%v); set EDITOR to another, or type here.\n", msg.err)
	}
	p.words.Value(&p.text)
	_, cmd := p.form.Update(msg)
	if p.edited, p.editedAsShown = msg.text, p.text; p.closing {
		return p.quit(nil)
	}
	return cmd
}

func edit(editor, text string) tea.Cmd {
	command, result, err := openEditor(editor, text)
	if err != nil {
		return func() tea.Msg { return editedMsg{text, err} }
	}
	return tea.ExecProcess(command, func(err error) tea.Msg {
		edited, readErr := result()
		if readErr != nil {
			return editedMsg{text, readErr}
		}
		return editedMsg{edited, err}
	})
}
