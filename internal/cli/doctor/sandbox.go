package doctor

import (
	"context"
	"os"

	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/policy"
)

// ProbeSandbox reports why this program cannot confine a job here, with the remedy.
func ProbeSandbox(ctx context.Context, env []string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	return sandbox.Probe(ctx, executable, env)
}

func (e *exam) sandbox(ctx context.Context) []Result {
	if e.policy == nil {
		return needsPolicy()
	}
	if e.allAgents() == nil {
		return found(Skipped, "agents run on workers, each by its own policy")
	}
	return e.judgeSandbox(ProbeSandbox(ctx, e.Env))
}

func (e *exam) judgeSandbox(probed error) []Result {
	on := e.where(func(agent policy.Agent) bool { return agent.Sandbox.Mode == policy.On })
	off := e.where(func(agent policy.Agent) bool { return agent.Sandbox.Mode != policy.On })
	switch {
	case probed != nil && on != "":
		return found(Failed, "agent.sandbox.mode is on %s, so no job can run there: %v", on, probed)
	case probed != nil:
		return found(Skipped, "it is off, and would not work here: %v", probed)
	case off != "":
		return found(Warning, "it works here but is off %s, so a job can reach all that you can: set agent.sandbox.mode to on", off)
	}
	return found(OK, "it is on, and kept a marker file out of sight")
}
