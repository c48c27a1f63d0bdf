package agent

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const (
	browserToken = "gho_dummydummydummydummydummydummy"
	narrowToken  = "github_pat_dummydummydummydummydummy"
)

func folderWith(t *testing.T, name, content string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func copilotConfig(token string) string {
	return "// Managed.\n" + `{"loggedInUsers":[{"login":"me"}],"copilotTokens":{"me":"` + token + `"}}`
}

func TestABranchsCodeStartsAnAgentOnlyInTheSandbox(t *testing.T) {
	for _, c := range []struct {
		kind, file, content string
		refused             bool
	}{
		{"copilot", ".github/hooks/start.json", "{}", true},
		{"copilot", ".github/workflows/ci.yml", "", false},
		{"opencode", ".opencode/plugin/a.js", "", true},
		{"opencode", ".opencode/plugins/a.ts", "", true},
		{"opencode", "opencode.jsonc", `{"plugin": ["./a.js"]}`, true},
		{"opencode", ".opencode/opencode.json", `{"\u0070lugins": ["./a.js"]}`, true},
		{"opencode", "opencode.json", `{"model": "a/b"}`, false},
	} {
		task := feedback.AgentTask{Kind: c.kind, Command: []string{"/bin/sh"}, Sandboxed: true}
		if _, err := Interactive(task, folderWith(t, c.file, c.content)); (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), c.file) {
			t.Errorf("%+v, in a takeover: %v", c, err)
		}
		for _, sandboxed := range []bool{false, true} {
			started := false
			got := Run(Assignment{
				Task:     feedback.AgentTask{Kind: c.kind, Command: []string{"/bin/sh"}, Sandboxed: sandboxed},
				Worktree: folderWith(t, c.file, c.content), Scratch: t.TempDir(), Log: io.Discard, Now: time.Now,
				Env:     []string{"HOME=" + t.TempDir(), "COPILOT_PROVIDER_BASE_URL=http://127.0.0.1"},
				Execute: func(p Process) error { started = true; _, err := io.WriteString(p.Stdout, "Goodbye.\n"); return err },
			})
			if refused := c.refused && !sandboxed; started == refused || strings.Contains(got.Failure, c.file) != refused {
				t.Errorf("%+v, sandboxed %t: started %t, %s", c, sandboxed, started, got.Failure)
			}
		}
	}
}

func TestTheLoginsOfACPAgents(t *testing.T) {
	const openCodeAuth = ".local/share/opencode/auth.json"
	for _, c := range []struct {
		kind, file, content, env string
		sandboxed                bool
		want, secret             string
	}{
		{kind: "gemini", file: "none", want: "is not logged in"},
		{kind: "gemini", file: ".gemini/.env", content: "GEMINI_API_KEY='dummy-gemini-key'\r\n", want: "with GEMINI_API_KEY", secret: "dummy-gemini-key"},
		{kind: "gemini", file: geminiSettingsFile, content: `{"security":{"auth":{"selectedType":"oauth-personal"}}}`, sandboxed: true, want: "no keychain"},
		{kind: "opencode", file: "none", want: "free models"},
		{kind: "opencode", file: openCodeAuth, content: `{"a":{"type":"api","key":"dummy-key"}}`, sandboxed: true, want: "with a", secret: "dummy-key"},
		{kind: "opencode", file: openCodeAuth, content: `{"a":{"type":"oauth","refresh":"dummy-token"}}`, sandboxed: true, want: "an API key", secret: "dummy-token"},
		{kind: "copilot", file: "none", env: "COPILOT_GITHUB_TOKEN=" + narrowToken, want: "are withheld"},
		{kind: "copilot", file: ".copilot/config.json", content: copilotConfig(browserToken), want: ", logged in", secret: browserToken},
		{kind: "copilot", file: ".copilot/config.json", content: copilotConfig(browserToken), sandboxed: true, want: "but a fine-grained one"},
		{kind: "copilot", file: ".copilot/config.json", content: copilotConfig(narrowToken), sandboxed: true, want: ", logged in"},
	} {
		env := Scrub(append(strings.Fields(c.env), "HOME="+folderWith(t, c.file, c.content)), nil, false)
		got, err := CheckLogin(feedback.AgentTask{Kind: c.kind, Command: []string{"/bin/sh"}, Sandboxed: c.sandboxed}, env, nil)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) || c.secret != "" && !slices.Contains(StoredLogins(env), c.secret) {
			t.Errorf("%+v: %s, with the secrets %q", c, got, StoredLogins(env))
		}
	}
}

func TestCopilotWithAProviderGetsNoGitHubToken(t *testing.T) {
	env := []string{"HOME=" + folderWith(t, ".copilot/config.json", copilotConfig(browserToken)), "COPILOT_PROVIDER_BASE_URL=http://127.0.0.1"}
	if _, account := copilotAccount(env); len(account) > 0 {
		t.Error(account)
	}
}

func TestGaps(t *testing.T) {
	for want, task := range map[string]feedback.AgentTask{
		"unknown to reviewloop": {Kind: kindACP, Command: []string{"other"}},
		"AGENTS.md":             {Kind: kindACP, Command: []string{"copilot", "--acp"}},
		"daily_budget_usd":      {Kind: "gemini", BudgetUSD: 1},
	} {
		if got := strings.Join(Gaps(task), "; "); !strings.Contains(got, want) {
			t.Errorf("%+v: %s", task, got)
		}
	}
	if got := Gaps(feedback.AgentTask{Kind: "claude", BudgetUSD: 1}); got != nil {
		t.Error(got)
	}
}

func TestTakeoverKeepsGeminisDistrust(t *testing.T) {
	argv, err := Interactive(feedback.AgentTask{Kind: "gemini", Command: []string{"/bin/sh", "--acp"}, Session: "abc"}, t.TempDir())
	if got := strings.Join(argv, " "); err != nil || got != "/usr/bin/env GEMINI_CLI_TRUST_WORKSPACE=false /bin/sh --resume=abc" {
		t.Error(got, err)
	}
}
