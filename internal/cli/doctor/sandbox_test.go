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
