// Command reviewloop carries review feedback from GitHub to a coding agent.
package main

import (
	"os"

	"github.com/reviewloop/reviewloop/internal/cli"
)

// version is set at build time with -ldflags "-X main.version=…".
var version string

func main() { os.Exit(cli.Main(version)) }
