package doctor

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/policy"
)

func expect(t *testing.T, results []Result, status Status, part string) {
	t.Helper()
	if len(results) != 1 || results[0].Status != status || !strings.Contains(results[0].Message, part) {
		t.Errorf("got %v, want %s with %q", results, status, part)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func examOf(t *testing.T, yaml string, env ...string) *exam {
	t.Helper()
	p, err := policy.Parse([]byte(yaml), "policy.yaml")
	must(t, err)
	dir := t.TempDir()
	base := home.Env{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	return &exam{Doctor: Doctor{Home: home.Home{State: dir, Data: dir}, Env: append(base, env...)}, Request: Request{Timeout: time.Minute}, policy: p}
}

func (e *exam) write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(e.Env.Get("HOME"), name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

const auto = "git_pr: {review_feedback: {mode: auto}}\n"

func TestThresholds(t *testing.T) {
	scopes := func(auto bool, scopes ...string) []Result {
		return judgeLogin(github.Login{Scopes: scopes}, "host", auto)
	}
	expect(t, scopes(true), OK, "does not list")
	expect(t, scopes(false, "gist", "repo"), OK, "gist, repo")
	expect(t, scopes(true, "gist", "repo"), Warning, "gh auth refresh -s workflow")
	expect(t, scopes(true, "repo", "workflow"), OK, "repo, workflow")
	expect(t, scopes(false, "public_repo"), Warning, "--scopes repo")
	expect(t, scopes(true, "public_repo"), Warning, "-s workflow")
	expect(t, scopes(false, "gist"), Failed, "gh auth refresh")
	expect(t, judgeQuota(github.Quota{}), OK, "no limit")
	expect(t, judgeQuota(github.Quota{REST: github.Allowance{Remaining: 1001, Limit: 5000}}), OK, "1001 of 5000")
	expect(t, judgeQuota(github.Quota{GraphQL: github.Allowance{Remaining: 1000, Limit: 5000}}), Warning, "watch less")
	expect(t, judgeSpace("/", 99<<20), Failed, "free some space")
	expect(t, judgeSpace("/", 500<<20), Warning, "free some space")
	expect(t, judgeSpace("/", 2<<30), OK, "2.0 GiB")
}

func TestAFileInPlaceOfTheHome(t *testing.T) {
	e := examOf(t, "")
	e.Home.State = filepath.Join(e.write(t, "file", ""), "state")
	e.Home.Data = e.Home.State
	expect(t, e.disk(t.Context()), Failed, "is a file")
}

func TestGitMustCommitUnattended(t *testing.T) {
	expect(t, examOf(t, "").git(t.Context()), Warning, "user.name")
	e := examOf(t, auto)
	expect(t, e.git(t.Context()), Failed, "user.name")
	const identity = "[user]\nname = me\nemail = me@example.com\n"
	e.write(t, ".gitconfig", identity)
	expect(t, e.git(t.Context()), OK, "git version")
	e.write(t, ".gitconfig", identity+"[commit]\ngpgSign = true\n[gpg]\nprogram = false\n")
	expect(t, e.git(t.Context()), Failed, "signing")
}

func TestPathLooksForPlainNamesOnly(t *testing.T) {
	e := examOf(t, "agent: {verify: [cd web && x, ./check, A=1 x, git status]}\nrepos: [{repo: a/b, agent: {setup: [no-such-tool ci]}}]")
	expect(t, e.path(t.Context()), Warning, "runs no-such-tool,")
}

func TestSSHAgent(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path must be short.
	e := examOf(t, "", "SSH_AUTH_SOCK=agent")
	expect(t, e.sshAgent(t.Context()), Warning, "nothing answers")
	listener, err := net.Listen("unix", "agent")
	must(t, err)
	defer listener.Close()
	go func() {
		for _, keys := range []byte{0, 2} {
			if conn, err := listener.Accept(); err == nil {
				_, _ = io.ReadFull(conn, make([]byte, 5))
				_, _ = conn.Write([]byte{0, 0, 0, 5, 12, 0, 0, 0, keys})
				conn.Close()
			}
		}
	}()
	expect(t, e.sshAgent(t.Context()), Warning, "ssh-add")
	expect(t, e.sshAgent(t.Context()), OK, "2 keys")
}

func TestAnAgentThatHangsIsEnded(t *testing.T) {
	e := examOf(t, "")
	e.policy.Agent.Command, e.Timeout = []string{e.write(t, "claude", "#!/bin/sh\nsleep 600\n")}, 50*time.Millisecond
	expect(t, e.timed("agent", e.agents)(t.Context()), Warning, "no answer within 50ms")
}

func TestAGhThatHangsIsNotWaitedFor(t *testing.T) {
	e := examOf(t, "github: {api_url: 'http://127.0.0.1:1'}")
	e.Timeout = 50 * time.Millisecond
	// It hangs for as long as the test's folder is there.
	t.Setenv("GH_PATH", e.write(t, "gh", "#!/bin/sh\nwhile test -e \"$0\"; do sleep 0.2; done\n"))
	t.Setenv("GH_CONFIG_DIR", t.TempDir())
	for _, name := range []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"} {
		t.Setenv(name, "")
	}
	expect(t, e.databaseAndGitHub(t.Context())[1:2], Failed, "no answer within 50ms")
}

func TestAnOperatorThatDoesNotAnswer(t *testing.T) {
	e := examOf(t, "")
	expect(t, e.ask(t.Context(), Request{Timeout: time.Hour}), Warning, "has ended")
	must(t, e.Home.Create())
	lock := flock.New(e.Home.OperatorLock())
	must(t, lock.Lock())
	defer lock.Close()
	expect(t, e.ask(t.Context(), Request{Timeout: time.Millisecond}), Failed, "restart it")
	if left, _ := os.ReadDir(e.exchange()); len(left) > 0 {
		t.Errorf("the request was left behind: %v", left)
	}
}

func TestTheLoginsOfTheRealAgents(t *testing.T) {
	for kind, key := range map[string]string{"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY"} {
		t.Run(kind, func(t *testing.T) {
			yaml := auto + "agent: {kind: " + kind + "}\n"
			e := examOf(t, yaml)
			results := e.agents(t.Context())
			if strings.Contains(results[0].Message, "not on PATH") {
				t.Skip(kind + " is not installed")
			}
			expect(t, results, Failed, "not logged in")
			expect(t, examOf(t, yaml, key+"=dummy-agent-key").agents(t.Context()), OK, kind)
			shared := yaml + "operator: {llm: {api_key_env: " + key + "}}"
			expect(t, examOf(t, shared, key+"=dummy-agent-key").agents(t.Context()), Failed, "not logged in")
			e.write(t, ".claude/settings.json", `{"env": {"ANTHROPIC_API_KEY": "dummy"}}`)
			e.write(t, ".codex/auth.json", `{"OPENAI_API_KEY": "dummy-agent-key"}`)
			expect(t, e.agents(t.Context()), OK, ", logged in")
			if e.write(t, ".codex/config.toml", "model_provider = 'own'\n[model_providers.own]\nenv_key = 'OWN_KEY'"); kind == "codex" {
				expect(t, e.agents(t.Context()), Failed, "OWN_KEY")
			}
		})
	}
}
