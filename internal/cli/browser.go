package cli

import (
	"cmp"
	"fmt"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
)

// browse opens a web address in the user's browser, and does not wait for it.
func (a *app) browse(address string) error {
	// A check's link is whatever its app chose, and an opener would as soon start a program.
	if link, err := url.Parse(address); err != nil || link.Scheme != "https" && link.Scheme != "http" {
		return fmt.Errorf("%q is not a web address", address)
	}
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	argv := strings.Fields(cmp.Or(strings.TrimSpace(a.env.Get("BROWSER")), opener))
	command := exec.Command(argv[0], append(argv[1:], address)...)
	command.Env = a.env
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot open a browser: %w; set BROWSER to one", err)
	}
	return command.Process.Release()
}
