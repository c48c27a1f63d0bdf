package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (a *app) rewordCommand() *cobra.Command {
	var text string
	command := &cobra.Command{
		Use:   "reword ID [--text TEXT]",
		Short: "Edit a reply before it is posted",
		Long: `Replace the agent's reply to an item of the work that waits for you. Without --text it opens in your editor.
Nothing is posted until you publish.`,
		Example: `  reviewloop reword 7
  reviewloop reword 7 --text "Closed on every path now."`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(itemIDs(args)) != 1 {
				return errors.New("name one item by its number, which `reviewloop diff` shows")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			ctx, item := command.Context(), itemIDs(args)[0].ID
			return a.with(ctx, core.Options{}, func(c *core.Core) error {
				state, err := c.FindItem(ctx, item)
				if err != nil {
					return err
				}
				var seen string
				switch waiting := state.Unsettled(); {
				case text == "-":
					text, err = readText(ctx, a.stdin)
				case !command.Flag("text").Changed && waiting != nil && waiting.Stage == feedback.Awaiting:
					claim, _ := waiting.Claim(item)
					seen = waiting.ID
					text, err = a.editText(claim.Reply)
				}
				if err == nil {
					err = c.Reword(ctx, state.Run, seen, item, text)
				}
				if err == nil {
					a.printf("The reply to item %d is changed. Next: %s\n", item, c.WithPolicy("reviewloop diff "+state.Run.ID()))
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&text, "text", "", "the new reply, as `TEXT`; - reads standard input")
	return command
}

func (a *app) editText(text string) (string, error) {
	if !isTerminal(a.stdin) {
		return "", usagef("there is no terminal for an editor; give the reply with --text")
	}
	editor, result, err := openEditor(a.editor(), text)
	if err != nil {
		return "", err
	}
	editor.Stdin, editor.Stdout, editor.Stderr = a.stdin, a.stdout, a.stderr
	runErr := editor.Run()
	if text, err = result(); cmp.Or(runErr, err) != nil {
		return "", fmt.Errorf("the editor failed (%w); set EDITOR to another, or give the reply with --text", cmp.Or(runErr, err))
	}
	return text, nil
}
