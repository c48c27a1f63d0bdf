package policy_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

const clean = `watch:
  repos: [acme/web, acme/api]
git_pr:
  review_feedback:
    mode: auto
    reply: false
    ignore_authors: ["noisy[bot]"]
    backlog_age: 48h
agent:
  verify: [make test]
rules:
  - name: drafts
    when: '!pr.draft && pr.title != "👍"'
    intent: noop
`

func parse(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(text), "p.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func diff(a, b *policy.Policy) string {
	return cmp.Diff(a, b, cmpopts.IgnoreUnexported(policy.Policy{}), cmpopts.EquateEmpty())
}

func feedback(keys string) string { return "git_pr: {review_feedback: {" + keys + "}}\n" }

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestDefaults(t *testing.T) {
	parse(t, clean) // Loading a policy must leave the defaults alone.
	p := policy.Default()
	f := p.For("acme/web").ReviewFeedback
	if !f.Enabled || f.Mode != policy.Assist || f.BacklogAge != 168*time.Hour || len(f.TrustedBots) != 6 || p.Operator.LLM.Mode != policy.Off ||
		p.Agent.IdleTimeout != 10*time.Minute || !slices.Equal(p.Watch.Authors, []string{"@me"}) || p.Warnings() != nil {
		t.Errorf("got %+v", p)
	}
	for _, text := range []string{"", "# soon\n", "---\n", "{}", "agent:\nrules:\nwatch: {repos: }", "permissions_mcp: {review_feedback_timeout: null}", "operator: {llm: {mode: false}}"} {
		if d := diff(p, parse(t, text)); d != "" {
			t.Errorf("%q: %s", text, d)
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	want := parse(t, clean)
	if f := want.GitPR.ReviewFeedback; f.Mode != policy.Auto || f.Reply || f.MaxRounds != 5 || want.RuleSet().Evaluate(&rules.Facts{}, time.Time{}).Rule != "drafts" {
		t.Fatalf("got %+v", want)
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"BOM and CRLF":    "\uFEFF" + edit("\n", "\r\n"),
		"UTF-16 LE":       inUTF16("\uFEFF"+clean, binary.LittleEndian),
		"UTF-16 BE":       inUTF16("\uFEFF"+clean, binary.BigEndian),
		"letter case":     edit("auto", "Auto", "false", "NO", "noop", "NOOP", "agent", "Agent", "[bot]", "[BOT]"),
		"lone strings":    edit("[make test]", "make test", `["noisy[bot]"]`, `"@noisy[bot]"`, "[acme/web, acme/api]", "acme/web, acme/api"),
		"URLs":            edit("acme/web", "https://github.com/acme/web/pull/3", "acme/api", `"git@github.com:acme/api.git", github.com/ACME/web/`),
		"API URLs":        edit("acme/web", "https://api.github.com/repos/acme/web", "acme/api", "https://git.example.com/api/v3/repos/acme/api/pulls/1"),
		"joined files":    edit("agent:", "\uFEFFagent:"),
		"wrapped command": edit("[make test]", "\n    - make\n      test"),
		"days":            edit("48h", "2d"),
		"markers":         "---\n" + clean + "\t\n---\n# nothing more\n",
		"merge key":       edit("    mode: auto\n", "    <<: {mode: auto, reply: true}\n"),
		"JSON": "\t" + `{"watch":{"repos":["acme\/web","acme/api"]},"agent":{"verify":["make test"]},
	"git_pr":{"review_feedback":{"mode":"auto","reply":false,"ignore_authors":["noisy[bot]"],"backlog_age":"48h"}},
	"rules":[{"name":"drafts","when":"!pr.draft && pr.title != \"\ud83d\udc4d\"","intent":"noop"}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			if d := diff(want, parse(t, text)); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	rule := func(when string) string { return "rules:\n  - name: mine\n    intent: noop\n    when: " + when + "\n" }
	for text, want := range map[string]string{
		feedback("auto_dispatch_cap_per_intreval: 2"):                    "p.yaml:1: git_pr.review_feedback.auto_dispatch_cap_per_intreval: unknown key; did you mean auto_dispatch_cap_per_interval?",
		"quiet_period: 5s":                                               "did you mean git_pr.review_feedback.quiet_period?",
		"watch: {verfy: []}":                                             "did you mean agent.verify?",
		inUTF16(clean, binary.BigEndian):                                 "p.yaml:1: this line is not plain UTF-8 text; save the file as UTF-8",
		"agent.kind: codex":                                              "dotted key",
		"repos: [{repo: a/b, mode: assist}]":                             "repos[].review_feedback.mode",
		feedback("quiet_period: 30"):                                     "needs a unit",
		feedback("dispatch_interval: 0s"):                                "longer than zero",
		feedback("max_rounds: 1.9"):                                      "whole number",
		feedback("max_dispatches_per_day: -1"):                           "use 0 or more",
		feedback("mode: off"):                                            "enabled: false",
		feedback("mode: atuo"):                                           "did you mean auto?",
		feedback("mode: "):                                               "has no value",
		feedback("trusted_bots: "):                                       "write [] for none",
		feedback("reply: maybe"):                                         "neither true nor false",
		feedback("trusted_authors: [acme/team]"):                         "not a GitHub login",
		feedback("ticket_docs: ../x"):                                    "out of the worktree",
		rule("! pr.draft"):                                               "p.yaml:4: rules[0].when: YAML takes a leading !",
		rule("!pr.draft"):                                                "p.yaml:4: rules[0].when: YAML takes a leading !",
		rule("!pr.draft && pr.fork"):                                     "p.yaml:4: YAML takes a leading !",
		rule(`pr.title contains "a #1"`):                                 "holds a #",
		rule(`"wip" in pr.labels`):                                       "p.yaml:4: the value goes on after its closing quote",
		rule("pr.darft"):                                                 `p.yaml:4: rules[0].when: in "mine": unknown fact pr.darft; did you mean pr.draft?`,
		"agent:\n\tkind: codex\n":                                        "p.yaml:2: this line is indented with a tab",
		"watch:\n  authors: [@me]\n":                                     "p.yaml:2: a value that starts with @",
		"agent: {}\n---\nwatch: {}\n":                                    "p.yaml:2: a second document",
		"agent: {}\nagent: {}\n":                                         "p.yaml:2: agent: is already set on line 1",
		"agent: {}\n# caf\xe9\n":                                         "p.yaml:2: this line is not plain UTF-8",
		"```yaml\nagent: {}\n":                                           "p.yaml:1: this line is a Markdown code fence",
		"agent:\n  kind:\u00a0codex\n  model: m\n":                       "p.yaml:2: the line holds a non-breaking",
		"// mine\n{\n agent: {}\n}":                                      "p.yaml:1: a comment starts with #",
		rule(`any(pr.labels, # == "a")`):                                 "holds a #",
		"# a\u2028\n" + rule("! pr.draft"):                               "p.yaml:1: this line holds an invisible Unicode line break",
		"agent: {}\n...\nwatch: {}\n":                                    "p.yaml:2: the document ends here",
		"agent:\n  verify:\n    echo a\n    make test\n":                 "p.yaml:3: agent.verify: YAML joins",
		"agent:\n  verify:\n    - echo a\n      - make test\n":           "p.yaml:3: agent.verify: YAML joins",
		"watch: {repos: https://github.com/orgs/acme/repositories}":      "write owner/name",
		feedback("max_rounds: 1.000"):                                    "without the point",
		feedback(`bot_wait: "1:30"`):                                     "1h30m",
		"- a\n":                                                          "expected keys",
		"agent: {kind: [":                                                "not valid YAML",
		"agent: {kind: command}":                                         "agent.command: is needed",
		"agent: {kind: command, command: my agent}":                      "write a list",
		"agent:\n  verify:\n    - echo a: b\n":                           "p.yaml:3: agent.verify: expected a single value",
		"agent: {daily_budget_usd: NaN}":                                 "not a number",
		`watch: {authors: "*"}`:                                          "watch.repos",
		`watch: {authors: "*", repos: [web]}`:                            "write owner/name",
		"watch: {repos: [acme/*]}":                                       "is a pattern",
		"operator: {llm: {mode: auto}}":                                  "operator.llm.model: is needed",
		"operator: {llm: {min_confidence: 80}}":                          "from 0 to 1",
		"operator: {llm: {allowed_intents: [noop]}}":                     "add review_feedback_ready",
		"server: {listen: ':7117'}":                                      "not a loopback address",
		"server: {listen: 7117}":                                         "127.0.0.1:7117",
		"repos: [acme/web]":                                              "watch.repos",
		"repos: [{agent: {model: m}}]":                                   "repos[0].repo: is missing",
		"repos: [{repo: a/*, agent: {kind: command}}]":                   "repos[0].agent.command: is needed",
		"repos: [{repo: a/b, agent: {max_concurrent: 1}}]":               "move it to agent.max_concurrent",
		"repos: [{repo: a/b, review_feedback: {dispatch_interval: 1m}}]": "move it to git_pr.review_feedback.dispatch_interval",
		"agent: &a {<<: *a}":                                             "limit of 20000 values",
		strings.Repeat("# padding\n", 30_000):                            "limit of 256 KiB",
	} {
		_, err := policy.Parse([]byte(text), "p.yaml")
		var bad *policy.Error
		if !errors.As(err, &bad) || len(bad.Mistakes) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestEveryMistakeIsListedInOrder(t *testing.T) {
	_, err := policy.Parse([]byte(strings.NewReplacer("auto", "automatic", "48h", "48", "verify", "verfiy", "draft ", "darft ").Replace(clean)), "p.yaml")
	var bad *policy.Error
	if !errors.As(err, &bad) {
		t.Fatal(err)
	}
	var lines []int
	for _, m := range bad.Mistakes {
		lines = append(lines, m.Line)
	}
	if !slices.Equal(lines, []int{5, 8, 10, 13}) {
		t.Error(err)
	}
}

func TestErrorsHoldNoSecretOrEscape(t *testing.T) {
	for _, text := range []string{
		"operator: {llm: {api_key: sk-SECRET}}", "operator: {llm: {api_key_env: sk-SECRET}}", "operator: {llm: {api_key:sk-SECRET}}",
		"github: {api_url: 'https://me:SECRET@host'}", "alerts: {slack: {webhook_url_env: 'https://host/SECRET'}}", "alerts: {slack: 'https://host/SECRET'}",
		"watch: {repos: ['https://SECRET@host/web']}", `"\e[2J": 1`,
	} {
		if _, err := policy.Parse([]byte(text), ""); err == nil || strings.Contains(err.Error(), "SECRET") || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%s: %q", text, err)
		}
	}
}

func TestSchedule(t *testing.T) {
	monday := time.Date(2030, 1, 7, 0, 30, 0, 0, time.UTC)
	text := func(line string) string { return fmt.Sprintf("operator: {schedule: %q}", line) }
	for line, want := range map[string]time.Duration{
		"@every 15s": 15 * time.Second, "@Every 1d": 24 * time.Hour, "5m": 5 * time.Minute, "TZ=UTC @hourly": 30 * time.Minute,
		"CRON_TZ=Asia/Tokyo 0 10 * * MON": 30 * time.Minute, "TZ=UTC 30 0 * * 7": 144 * time.Hour, "TZ=UTC 30 0 * * Sat-Sun": 120 * time.Hour, "TZ=UTC 30 0 * * 6-7": 120 * time.Hour,
	} {
		if got := parse(t, text(line)).Schedule().Next(monday).Sub(monday); got != want {
			t.Errorf("%q comes after %s, want %s", line, got, want)
		}
	}
	for _, line := range []string{"", "@every 0s", "@every -5m", "@every 1500ms", "@every", "30", "TZ=UTC", "TZ=Mars 0 9 * * *", "0 0 30 2 *", "* * * * * *", "61 * * * *", "@reboot", "*/90 * * * *"} {
		if _, err := policy.Parse([]byte(text(line)), ""); !strings.Contains(fmt.Sprint(err), "operator.schedule") {
			t.Errorf("%q: %v", line, err)
		}
	}
}

const overridden = `agent: {verify: [main], model: main}
repos:
  - {repo: "acme/*", agent: {verify: [acme], timeout: 1h}}
  - {repo: "*", review_feedback: {mode: assist}, agent: {verify: [all]}}
  - {repo: Acme/Web, review_feedback: {mode: auto, enabled: true, reply: false}, agent: {verify: []}}
  - {repo: acme/web, review_feedback: {reply: true, max_rounds: 9}}
`

func TestOverrides(t *testing.T) {
	p := parse(t, feedback("mode: auto")+overridden)
	for range 2 {
		for repo, want := range map[string]string{
			"acme/WEB":  "auto false 9 [] 1h0m0s main",
			"acme/api":  "assist true 5 [acme] 1h0m0s main",
			"other/api": "assist true 5 [all] 30m0s main",
		} {
			s := p.For(repo)
			got := fmt.Sprintln(s.ReviewFeedback.Mode, s.ReviewFeedback.Reply, s.ReviewFeedback.MaxRounds, s.Agent.Verify, s.Agent.Timeout, s.Agent.Model)
			if got != want+"\n" {
				t.Errorf("%s: got %s, want %s", repo, got, want)
			}
		}
	}
	if f := parse(t, feedback("enabled: false")+overridden).For("acme/web").ReviewFeedback; f.Mode != policy.Assist || f.Enabled {
		t.Errorf("an override raised the main settings: %+v", f)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		clean:                               "",
		feedback("mode: auto"):              "agent.verify",
		feedback("mode: auto") + overridden: "repos[2]: auto mode will push",
		overridden:                          "repos[2].review_feedback.mode: has no effect",
		feedback(`trusted_authors: "*"`):    "anyone",
		"rules:\n- name: a\n  intent: noop\n  when: pr.draft #1 && pr.fork\n": "ends at the #",
		"agent: {command: [x]}":                       "kind: command",
		"agent: {kind: codex, ask_permission: true}":  "ask_permission: has no effect",
		"agent: {kind: claude, ask_permission: true}": "",
		"agent: {prompt_template: none.md}":           "no file",
		"github: {api_url: 'http://host'}":            "unencrypted",
		"operator:\n llm:\n  guidance: see #12\n":     "ends at the #",
	} {
		got := parse(t, text).Warnings()
		if len(got) != min(1, len(want)) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", filepath.Join(dir, "home"))
	path := filepath.Join(dir, "policy.yaml")
	if _, err := policy.Load(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: %v", err)
	}
	write(t, path, "agent: {prompt_template: a.md}\nrepos: [{repo: a/b, agent: {prompt_template: ~/b.md}}]")
	p, err := policy.Load(path)
	if err != nil || p.Agent.PromptTemplate != filepath.Join(dir, "a.md") || p.For("a/b").Agent.PromptTemplate != filepath.Join(dir, "home", "b.md") {
		t.Errorf("got %+v, %v", p, err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte(overridden))
	f.Add([]byte("operator: {schedule: TZ=UTC 0 9 * * 7}\nfilters: [&a {name: a, when: 'any(pr.labels, # == item.body)', action: hold}, {<<: *a, name: b}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := policy.Parse(data, "p.yaml")
		var bad *policy.Error
		if errors.As(err, &bad) {
			return
		}
		if d := diff(p, parse(t, effective(t, p, "").YAML())); d != "" && p.GitPR.Checks.Mode != policy.Auto && p.GitPR.Conflicts.Mode != policy.Auto {
			t.Error(d)
		}
		if mode := p.For("acme/web").ReviewFeedback.Mode; p.Schedule() == nil || p.RuleSet() == nil || (mode == policy.Auto && p.GitPR.ReviewFeedback.Mode != policy.Auto) {
			t.Errorf("got %+v", p)
		}
	})
}

func BenchmarkFor(b *testing.B) {
	p := parse(b, overridden)
	for b.Loop() {
		p.For("acme/web")
	}
}
