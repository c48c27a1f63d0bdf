package cli

import (
	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/web"
)

func (a *app) tokenCommand() *cobra.Command {
	var rotate bool
	command := &cobra.Command{
		Use:   "token",
		Short: "Print the bearer token of the operator's API",
		Long: `Print the token that scripts send to the operator's API. It is made on first use.
Whoever has it can give your agent orders, so keep it as you would a password.`,
		Example: `  reviewloop token
  reviewloop token --rotate`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := home.Find(a.env)
			if err != nil {
				return err
			}
			get := web.Token
			if rotate {
				get = web.Rotate
			}
			token, err := get(h)
			if err != nil {
				return err
			}
			if rotate {
				a.logger().Info("the old token no longer works; sign in again with `reviewloop open`, and pair again with `reviewloop extension DIR`")
			}
			a.printf("%s\n", token)
			return nil
		},
	}
	command.Flags().BoolVar(&rotate, "rotate", false, "replace the token, which signs out every script, browser and extension")
	return command
}
