package cli

import (
	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/cli/demo"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
)

// runInternal runs the commands that reviewloop starts for itself. They handle
// signals in their own way, and are no part of the interface.
func runInternal(args []string) (code int, ran bool) {
	if len(args) > 2 && args[0] == sandbox.InitCommand {
		return sandbox.Init(args[1], args[2:]), true
	}
	if len(args) == 1 && args[0] == demo.AgentCommand {
		return demo.RunAgent(), true
	}
	if len(args) != 2 {
		return 0, false
	}
	switch args[0] {
	case "supervise":
		return runner.Supervise(args[1]), true
	case "demo-agent":
		return fixtures.RunAgent(args[1]), true
	}
	return 0, false
}
