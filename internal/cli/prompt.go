package cli

import (
	"context"
	"errors"
	"os"

	"charm.land/huh/v2"
	"golang.org/x/term"
)

// interactive reports whether a person can be asked: both input and output are a terminal.
func (a *app) interactive() bool { return isTerminal(a.stdin) && isTerminal(a.stdout) }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// prompt is runPrompt, or numbered lines where the terminal cannot redraw.
func (a *app) prompt(ctx context.Context, p *livePrompt, field huh.Field) error {
	if a.canDraw() {
		return a.runPrompt(ctx, p, field)
	}
	// A plain read goes on after Ctrl-C, so it is left behind.
	done := make(chan error, 1)
	go func() { done <- field.RunAccessible(a.stdout, a.stdin) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return huh.ErrUserAborted
	}
}

// choose starts on the first choice, which Esc gives too. It must be the one that changes nothing.
func (a *app) choose(ctx context.Context, title string, choices ...string) (string, error) {
	choice := choices[0]
	switch err := a.prompt(ctx, &livePrompt{}, huh.NewSelect[string]().Title(title).Options(huh.NewOptions(choices...)...).Value(&choice)); {
	case errors.Is(err, errCancelled):
		return choices[0], nil
	case err != nil:
		return "", err
	}
	return choice, nil
}

// write returns what the person has typed, also with an error.
func (a *app) write(ctx context.Context, title string) (string, error) {
	p := &livePrompt{}
	err := a.prompt(ctx, p, huh.NewText().Title(title).Value(&p.text))
	return p.typed(), err
}
