package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"slices"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/policy"
)

// SandboxObstacle reports why an agent of this kind could not work in the sandbox here, with the remedy.
func SandboxObstacle(ctx context.Context, kind string, env []string) error {
	return cmp.Or(probeSandbox(ctx, env), loginInKeychain(runtime.GOOS, kind, env))
}

var claudeLoginVariables = []string{
	"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
}

// loginInKeychain goes by the variables alone, so it may doubt a login that is in a file.
func loginInKeychain(system, kind string, env home.Env) error {
	if system != "darwin" || kind != "claude" || slices.ContainsFunc(claudeLoginVariables, func(name string) bool { return env.Get(name) != "" }) {
		return nil
	}
	return errors.New("the sandbox hides the keychain, where Claude Code keeps its login: run `claude setup-token`, and export the token as CLAUDE_CODE_OAUTH_TOKEN")
}

func probeSandbox(ctx context.Context, env []string) error {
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
	return e.judgeSandbox(runtime.GOOS, probeSandbox(ctx, e.Env))
}

func (e *exam) judgeSandbox(system string, probed error) []Result {
	isOn := func(agent policy.Agent) bool { return agent.Sandbox.Mode == policy.On }
	on := e.where(isOn)
	off := e.where(func(agent policy.Agent) bool { return !isOn(agent) && !agent.GitHubAccess })
	clash := e.where(func(agent policy.Agent) bool { return isOn(agent) && agent.GitHubAccess })
	var login error
	for _, agent := range e.allAgents() {
		if isOn(agent.Agent) {
			login = cmp.Or(login, loginInKeychain(system, agent.Kind, e.Env))
		}
	}
	switch {
	case probed != nil && on != "":
		return found(Failed, "agent.sandbox.mode is on %s, so no job can run there: %v", on, probed)
	case probed != nil:
		return found(Skipped, "it is off, and would not work here: %v", probed)
	case clash != "":
		return found(Failed, "agent.github_access needs the credentials that the sandbox hides, and both are on %s: switch one of them off", clash)
	case login != nil:
		return found(Warning, "%v", login)
	case off != "":
		return found(Warning, "it works here but is off %s, so a job can reach all that you can: set agent.sandbox.mode to on", off)
	case on == "":
		return found(Skipped, "it works here, but not with agent.github_access")
	}
	return found(OK, "it is on %s, and kept a marker file out of sight", on)
}
