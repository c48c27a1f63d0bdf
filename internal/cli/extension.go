package cli

import (
	"errors"
	"net"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/web"
	"github.com/reviewloop/reviewloop/internal/web/extension"
)

const extensionWritten = `Wrote the extension to %s, for %s and the operator at %s.
It holds the API's token, so keep it to yourself.

  1. Open chrome://extensions and switch on "Developer mode".
  2. Press "Load unpacked" and choose that folder. If it is loaded already, press its reload arrow.
  3. Open a draft pull request, and press "Make review task" on the badge.
`

func (a *app) extensionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "extension DIR",
		Short: "Write out the Chrome extension, paired with your operator",
		Long: `Write the Chrome extension to a new or empty folder, ready to load. With it, a comment that
you send on a draft pull request reaches that task's agent at once.

Run it again on the same folder after upgrading, rotating the token or changing server.listen.`,
		Example: "  reviewloop extension ~/reviewloop-extension",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one folder to write the extension to")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				pairing, err := pairingOf(c)
				if err == nil {
					err = extension.Write(dir, pairing)
				}
				if err == nil {
					a.printf(extensionWritten, dir, pairing.GitHub, pairing.Operator)
				}
				return err
			})
		},
	}
}

func pairingOf(c *core.Core) (extension.Pairing, error) {
	address := c.Policy().Server.Listen
	if serving := web.Address(c.Home); serving != "" && c.OperatorRunning() {
		address = serving
	}
	switch _, port, _ := net.SplitHostPort(address); {
	case address == "":
		return extension.Pairing{}, errNoServer
	case port == "0":
		return extension.Pairing{}, errors.New("server.listen has the port 0, which is another one at each start; give it a fixed port")
	case c.GitHub.Host() == "":
		_, err := c.GitHub.Token() // It says what is wrong with the address.
		return extension.Pairing{}, err
	}
	scheme := "https://"
	if strings.HasPrefix(strings.ToLower(c.Policy().GitHub.APIURL), "http://") {
		scheme = "http://"
	}
	token, err := web.Token(c.Home)
	return extension.Pairing{GitHub: scheme + c.GitHub.Host(), Operator: "http://" + address, Token: token}, err
}
