package agent

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const session = "11111111-1111-4111-8111-111111111111"

var noon = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

// assignment has no real agent: execute plays its part.
func assignment(t *testing.T, kind string, log io.Writer, execute func(Process) error) Assignment {
	home := t.TempDir()
	return Assignment{
		Task:     feedback.AgentTask{Kind: kind, Command: []string{"/bin/sh"}, ItemIDs: []int64{7}},
		Worktree: home + "/tree", Scratch: home + "/scratch", Env: []string{"HOME=" + home},
		Log: log, Execute: execute, Now: func() time.Time { return noon },
	}
}

func TestReadingClaude(t *testing.T) {
	const (
		start   = `{"type":"system","subtype":"init","session_id":"` + session + `"}` + "\n"
		used    = `"model_usage_since_last_result":{"m":{"inputTokens":1,"cacheReadInputTokens":9,"costUSD":0.5}}`
		report  = `{"type":"result","structured_output":` + goodReport + `,` + used + "}\n"
		limited = `{"type":"system","subtype":"api_retry","error":"rate_limit"}` + "\n"
		working = `{"type":"assistant","message":{"content":[{"type":"text","text":"Working."}]}}` + "\n"
	)
	for name, c := range map[string]struct {
		output, failure, log string
		exit                 error
		tokens               int64
		limit                bool
	}{
		"a second result":       {output: report + `{"type":"result",` + used + "}", tokens: 20},
		"a huge line":           {output: strings.Repeat("x", 2*maxEventBytes) + "\n" + report, tokens: 10, log: "not shown"},
		"text and new events":   {output: "Update available\n" + `{"type":"new","message":3}` + "\n" + report, tokens: 10, log: "Update available"},
		"an error with exit 0":  {output: `{"type":"result","subtype":"success","is_error":true,"result":"Overloaded"}`, failure: "claude failed: Overloaded"},
		"no result":             {output: working, failure: "without a report", log: "Working."},
		"a limit that passed":   {output: limited + working, exit: errors.New("timed out"), failure: "claude timed out"},
		"a limit that outlasts": {output: working + limited, exit: errors.New("timed out"), failure: "usage limit", limit: true},
		"no credit":             {output: `{"type":"assistant","error":"billing_error"}`, exit: errors.New("exited"), failure: "usage limit", limit: true},
	} {
		var log strings.Builder
		got := Run(assignment(t, "claude", &log, func(p Process) error {
			for chunk := range slices.Chunk([]byte(start+c.output), 4096) {
				_, _ = p.Stdout.Write(chunk)
			}
			return c.exit
		}))
		if !strings.Contains(got.Failure, c.failure) || (got.Report != nil) != (c.failure == "") || (got.Limit != nil) != c.limit ||
			got.Tokens != c.tokens || got.Session != session || !strings.Contains(log.String(), c.log) {
			t.Errorf("%s: %+v\n%s", name, got, &log)
		}
	}
}

func TestAFailureToStartQuotesTheCLI(t *testing.T) {
	got := Run(assignment(t, "codex", io.Discard, func(p Process) error {
		_, _ = io.WriteString(p.Stderr, "error: no config\n\nFor more, try --help\n")
		return errors.New("exited with status 2")
	}))
	if want := "codex exited with status 2: error: no config"; got.Failure != want {
		t.Errorf("got %q", got.Failure)
	}
}

func TestCodexLimit(t *testing.T) {
	for message, wait := range map[string]time.Duration{
		"You’ve hit your usage limit. Or try again at 3:05 PM.":               3*time.Hour + 6*time.Minute,
		"You've hit your usage limit. Try again at Mar 2nd, 2030 11:59 AM.":   24 * time.Hour,
		"You've hit your usage limit. Try again at Mar 2nd, 2099 11:59 AM.":   limitRetry,
		"You've hit your usage limit. Try again at 9:00 AM.":                  limitRetry,
		"exceeded retry limit, last status: 429 Too Many Requests":            limitRetry,
		"unexpected status 401 Unauthorized":                                  loginRetry,
		"unexpected status 400: You've hit your usage limit":                  0,
		"exceeded retry limit, last status: 500\nunexpected status 401 later": outageRetry,
	} {
		got := codexLimit(message, noon)
		if (got == nil) != (wait == 0) || got != nil && got.Until.Sub(noon) != wait {
			t.Errorf("%q: %+v", message, got)
		}
	}
}

func TestOnlyModelSettingsAreCarriedOver(t *testing.T) {
	const key = "dummy-provider-key"
	for _, c := range []struct {
		kind, file, content, output string
		kept                        []string
	}{{
		kind: "claude", file: ".claude/settings.json",
		content: "\ufeff" + `{"model":"mine","hooks":"DROPPED","permissions":{"allow":["DROPPED"],"deny":["Read(.env)"]},
			"env":{"ANTHROPIC_AUTH_TOKEN":"` + key + `","GH_TOKEN":"DROPPED","ANTHROPIC_API_KEY":"DROPPED"}}`,
		output: `{"type":"result","structured_output":{"items":[{"id":7,"outcome":"fixed","reply":"` + key + `"}]}}`,
		kept:   []string{`"model":"mine"`, "Read(.env)", key},
	}, {
		kind: "codex", file: ".codex/config.toml",
		content: "\ufeff" + `profile = "work"
			model = "DROPPED"
			model_provider = "my.co"
			notify = ["DROPPED"]
			profiles.work.model = "mine"
			mcp_servers.x.command = "DROPPED"
			model_providers.other.name = "DROPPED"
			model_providers."my.co" = {experimental_bearer_token = "` + key + `", http_headers = {X-Key = "` + key + `"}, auth = {args = ["a\"b", 1]}}`,
		output: `{"type":"item.completed","item":{"type":"agent_message","text":"{\"items\":[{\"id\":7,\"outcome\":\"fixed\",\"reply\":\"` + key + `\"}]}"}}
			{"type":"turn.completed"}`,
		kept: []string{`model="mine"`, `{"my.co"={"auth"={"args"=["a\"b",1]},"env_http_headers"={"X-Key"=`, key},
	}} {
		var log strings.Builder
		var argv, given string
		a := assignment(t, c.kind, &log, nil)
		a.SecretEnv, a.Task.Args = []string{"ANTHROPIC_API_KEY"}, []string{"--extra"}
		a.Execute = func(p Process) error {
			settings, _ := os.ReadFile(a.Scratch + "/settings.json")
			argv = strings.Join(p.Argv, " ")
			given = argv + strings.Join(p.Env, " ") + string(settings)
			_, err := io.WriteString(p.Stdout, c.output+"\nusing "+key)
			return err
		}
		path := getenv(a.Env, "HOME") + "/" + c.file
		write(t, path, c.content)
		got := Run(a)
		for _, part := range append(c.kept, "--extra") {
			if !strings.Contains(given, part) || strings.Contains(given, "DROPPED") {
				t.Fatalf("%s: looking for %s in %s\n%+v", c.kind, part, given, got)
			}
		}
		if _, err := os.Stat(a.Scratch); err == nil || strings.Contains(argv+log.String(), key) || got.Report.Items[0].Reply != "[redacted]" {
			t.Errorf("%s: the key leaks: %s\n%s\n%+v", c.kind, argv, &log, got.Report)
		}

		write(t, path, "key = "+key)
		if got := Run(a); !strings.Contains(got.Failure, "correct "+path) || strings.Contains(got.Failure, key) {
			t.Errorf("%s: %q", c.kind, got.Failure)
		}
	}
}
