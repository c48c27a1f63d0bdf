package doctor

import "testing"

func TestWhatKeepsAWorkingSandboxFromBeingUsed(t *testing.T) {
	const on = "agent: {sandbox: {mode: on}}\n"
	expect(t, examOf(t, on).judgeSandbox("linux", nil), OK, "on by default")
	expect(t, examOf(t, on).judgeSandbox("darwin", nil), Warning, "claude setup-token")
	expect(t, examOf(t, on, "ANTHROPIC_API_KEY=dummy").judgeSandbox("darwin", nil), OK, "on by default")
	expect(t, examOf(t, on+"repos: [{repo: a/b, agent: {github_access: true}}]").judgeSandbox("linux", nil), Failed, "both are on for a/b")
	expect(t, examOf(t, on+"repos: [{repo: a/b, agent: {sandbox: {mode: off}}}]").judgeSandbox("linux", nil), Warning, "off for a/b")
	expect(t, examOf(t, "agent: {github_access: true}").judgeSandbox("linux", nil), Skipped, "not with agent.github_access")
	expect(t, examOf(t, "runner: {kind: temporal, address: 'localhost:7233'}").sandbox(t.Context()), Skipped, "workers")
}

func TestEntriesUnderAgentsAreExamined(t *testing.T) {
	const on, elsewhere = "agent: {sandbox: {mode: on}}\n", "\nrepos: [{repo: a/b, agent: {model: other}}]"
	expect(t, examOf(t, on+"agents: [{name: quick}]").judgeSandbox("linux", nil), OK, "on by default, and kept")
	expect(t, examOf(t, on+"agents: [{name: quick, sandbox: {mode: off}}]"+elsewhere).judgeSandbox("linux", nil), Warning, "off for the agent quick, so")
	expect(t, examOf(t, "agents: [{name: quick, github_access: true}]").unguarded(), Warning, "on for the agent quick, so")
	places, committers := examOf(t, "agents: [{name: same}, {name: quick, commit: {name: Bot, email: bot@example.com}}]"+elsewhere).committers()
	if len(committers) != 2 || committers[1].Email != "bot@example.com" || places[1] != "for the agent quick, " {
		t.Errorf("the committers are %v, at %q", committers, places)
	}
}
