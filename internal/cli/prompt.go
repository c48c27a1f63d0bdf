package cli

import (
	"context"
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

// prompt asks one question in the terminal. Ctrl-C gives huh.ErrUserAborted.
func (a *app) prompt(ctx context.Context, field huh.Field) error {
	return huh.NewForm(huh.NewGroup(field)).WithInput(a.stdin).WithOutput(a.stdout).RunWithContext(ctx)
}

func (a *app) choose(ctx context.Context, title string, choices ...string) (choice string, err error) {
	err = a.prompt(ctx, huh.NewSelect[string]().Title(title).Options(huh.NewOptions(choices...)...).Value(&choice))
	return choice, err
}
