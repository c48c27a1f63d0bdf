package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/web"
)

func (a *app) openCommand() *cobra.Command {
	var onlyPrint bool
	command := &cobra.Command{
		Use:   "open",
		Short: "Open the operator's page in your browser",
		Long: `Sign your browser in to the running operator's page, and open it.
The address that is printed signs one browser in, within five minutes.`,
		Example: `  reviewloop open
  reviewloop open --print`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.with(command.Context(), core.Options{AnyPolicy: true}, func(c *core.Core) error {
				address, err := awaitAddress(command.Context(), c)
				if err != nil {
					return err
				}
				token, err := web.Token(c.Home)
				if err != nil {
					return err
				}
				link := web.SignInURL(address, token, a.now())
				if a.printf("%s\n", link); onlyPrint {
					return nil
				}
				if err := a.browse(link); err != nil {
					return fmt.Errorf("%w, or open the address above yourself", err)
				}
				return nil
			})
		},
	}
	command.Flags().BoolVar(&onlyPrint, "print", false, "only print the address")
	return command
}

var errNoServer = errors.New("server.listen is off in the policy; set it to an address such as 127.0.0.1:7117")

// awaitAddress gives an operator that has only just started the time to listen.
func awaitAddress(ctx context.Context, c *core.Core) (string, error) {
	for tries := 0; c.OperatorRunning(); tries++ {
		switch address := web.Address(c.Home); {
		case address != "":
			return address, nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case tries < 60:
			time.Sleep(50 * time.Millisecond)
		case c.Policy().Server.Listen == "":
			return "", errNoServer
		default:
			return "", errors.New("the operator is running but serves no page; if its log says that the port is busy, set server.listen to another")
		}
	}
	return "", fmt.Errorf("the page is served by the operator, which is not running; start it with: %s", c.WithPolicy("reviewloop operator"))
}
