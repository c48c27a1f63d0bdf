package setup

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestDoctorFailsAnAgentThatIsTooOld(t *testing.T) {
	w := world.New(t)
	program(w, "claude", `case "$*" in *--restricted*) echo "error: unknown option '--restricted'" >&2; exit 1;; esac; echo '{"loggedIn":true}'`)
	w.Auto(world.Keys{"agent.kind": "claude", "agent.command": []string{}})
	says(w, examine(w, 1).Shell, "agent", doctor.Failed, "'--restricted'): upgrade it with `npm install")
}

func TestDoctorWarnsOfWhatWouldShowOnlyAtAPush(t *testing.T) {
	w := world.New(t)
	w.Auto(world.Keys{"repos": []world.Keys{{"repo": "acme/api", "agent": world.Keys{"github_access": true}}}})
	withScopes := func(scopes string) []doctor.Result {
		w.GitHub.Fail(fixtures.Fault{Path: "^/user$", Status: 200, Body: "{}", Header: map[string]string{"X-OAuth-Scopes": scopes}})
		return examine(w, 0).Shell
	}
	results := withScopes("gist, read:org, repo")
	says(w, results, "token", doctor.Warning, "gh auth refresh -s workflow")
	says(w, results, "agent", doctor.Warning, "on for acme/api, so the agent can push for itself, and guards and the secret check can hold nothing")
	says(w, withScopes(""), "token", doctor.OK, "does not list")
}

func TestDoctorSaysWhatAnAgentCannotPromise(t *testing.T) {
	w := world.New(t)
	program(w, "copilot", "exit 1")
	w.Env = append(w.Env, "COPILOT_PROVIDER_BASE_URL=http://127.0.0.1")
	w.Auto(world.Keys{"agent.kind": "copilot", "agent.command": []string{}, "agent.daily_budget_usd": 5})
	results := examine(w, 0).Shell
	says(w, results, "agent", doctor.Warning, "loads the branch's AGENTS.md")
	says(w, results, "agent", doctor.Warning, "daily_budget_usd does not bind it")
}
