package ruletest_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reviewloop/reviewloop/internal/trial/ruletest"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

var defaults = ruletest.Policies{Fallback: func() (*policy.Policy, error) { return policy.Default(), nil }}

func load(t *testing.T, text string) (*ruletest.File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ruletest.Load(path, defaults)
}

func pass(t *testing.T, file *ruletest.File, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range file.Cases {
		if f := c.Run(); f != nil {
			t.Errorf("%s:%d: %s\n%s\n%s", file.Path, f.Line, c.Name, strings.Join(f.Mismatches, "\n"), strings.Join(f.Trace, "\n"))
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryBuiltInRule(t *testing.T) {
	const path = "../../../rules/builtin_test.yaml"
	file, err := ruletest.Load(path, ruletest.Policies{})
	pass(t, file, err)
	builtIn, _ := policy.Default().RuleSet().Rules()
	for _, rule := range builtIn {
		if !strings.Contains(read(t, path), "rule: "+rule.Name) {
			t.Errorf("no case expects the rule %s", rule.Name)
		}
	}
}

func TestEveryBuiltInGuard(t *testing.T) {
	const path = "../../../rules/builtin_guards_test.yaml"
	file, err := ruletest.Load(path, ruletest.Policies{})
	pass(t, file, err)
	for _, guard := range rules.BuiltInGuards() {
		if !strings.Contains(read(t, path), "guards: "+guard.Name) {
			t.Errorf("no case expects the guard %s alone", guard.Name)
		}
	}
}

func TestEverySamplePolicy(t *testing.T) {
	samples, _ := filepath.Glob("../../../fixtures/policies/*.yaml")
	tests, _ := filepath.Glob("../../../fixtures/policies/*_test.yaml")
	if len(tests) < 5 || 2*len(tests) != len(samples) {
		t.Fatalf("the samples %v and their tests %v are not in pairs", samples, tests)
	}
	for _, path := range tests {
		file, err := ruletest.Load(path, ruletest.Policies{})
		pass(t, file, err)
		if p, err := policy.Load(strings.Replace(path, "_test.yaml", ".yaml", 1)); err != nil {
			t.Error(err)
		} else if p.Warnings() != nil {
			t.Errorf("%s: the policy is doubted: %v", path, p.Warnings())
		}
	}
}

func TestTheExamplesInTheDocsWork(t *testing.T) {
	for _, page := range []string{"../../../docs/guides/rules.md", "../../../docs/reference/rules.md", "../../../docs/reference/guards.md", "../../../docs/reference/samples.md", "../../../docs/guides/guards.md"} {
		for _, block := range strings.Split(read(t, page), "```yaml\n")[1:] {
			example, _, _ := strings.Cut(block, "```")
			if strings.Contains(example, "tests:\n") {
				file, err := load(t, example)
				pass(t, file, err)
			} else if p, err := policy.Parse([]byte(example), page); err != nil || p.Warnings() != nil {
				t.Errorf("the example\n%s is refused or doubted: %v", example, err)
			}
		}
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const text = `policy: &auto {git_pr: {review_feedback: {mode: Auto}}}
Tests:
  - name: café
    facts: &ready {feedback: {new: 1, quiet_for: 1 day}, pr: {labels: wip, draft: no}}
    expect: {Intent: Review_Feedback_Ready, mode: AUTO}
  - name: merged
    policy: *auto
    facts: {<<: *ready, run: {complete: false}}
    expect: {intent: noop}
`
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
	for _, saved := range []string{
		text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n",
		utf16(unicode.LittleEndian, unicode.UseBOM), utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		file, err := load(t, saved)
		if pass(t, file, err); len(file.Cases) != 2 || file.Cases[0].Name != "café" {
			t.Errorf("%q was read as %+v", saved, file.Cases)
		}
	}
	if _, err := load(t, utf16(unicode.LittleEndian, unicode.IgnoreBOM)); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
		t.Errorf("UTF-16 without a byte order mark: got %v", err)
	}
}

func TestBareFactsAreReadAsGitHubWouldGiveThem(t *testing.T) {
	file, err := load(t, `policy: {filters: [{name: nits, when: 'item.bot && item.severity == "nit"', action: ignore}, {name: mine, when: item.by_me, action: hold}]}
tests:
  - {name: bot, facts: {item: {author: "cursor[bot]", severity: Nit}}, expect: {filter: nits}}
  - {name: me, facts: {item: {author: me, severity: ""}}, expect: {filter: mine}}
`)
	pass(t, file, err)
}

func TestMistakesHaveTheirLines(t *testing.T) {
	const head = "tests:\n  - name: a\n"
	bomb := "policy:\n  a0: &a0 [x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	const fine = head + "    expect: {intent: noop}\n"
	for text, want := range map[string]string{
		"":                                    ":1: there are no tests",
		head:                                  ":2: the test expects nothing",
		head + "    expect: {}":               ":2: the test expects nothing",
		head + "    expect:":                  ":3: expect has no value",
		head + "    steps: []":                ":2: the test expects nothing",
		head + "    steps: [{wait: 1s}]":      ":2: the test expects nothing",
		head + "    expect: {intnet: noop}":   ":3: unknown key \"intnet\" in expect; did you mean intent?",
		head + "    expect: {intent: nop}":    ":3: intent: unknown value",
		head + "    expect: {action: hold}":   ":3: filter and action are about one item",
		head + "\texpect: {}":                 "not valid YAML",
		head + "    steps: [{wait: 30}]":      ":3: wait: \"30\" needs a unit",
		head + "    steps: [{wait: 32d}]":     ":3: the test waits for more than",
		head + "    steps: [{approve: b}]":    ":3: no comment so far is named \"b\"",
		head + "    steps: [{run: web}]":      ":3: run: \"web\" does not name a pull request",
		head + "    name: b":                  ":3: name is given twice",
		fine + "    facts: {pr: {drat: yes}}": ":4: unknown key \"drat\" in pr; did you mean draft?",
		fine + "    facts: {pr: {draft: 2}}":  ":4: draft: \"2\" is not true or false",
		fine + "    at: tomorrow":             ":4: at: \"tomorrow\" is not a time",
		fine + "    steps: [{wait: 1s}]":      ":2: a test has either steps",
		fine + "  - name: a":                  ":4: there is already a test named",
		fine + "---\ntests: []":               ":4: a second document",
		fine + "policy: absent.yaml":          ":4: cannot read the policy",
		fine + "policy: {rulez: []}":          ":4: the policy given here",
		bomb + fine:                           "more than 200000 values",
		strings.Repeat("#", 1<<20+1):          "larger than the limit of 1 MiB",

		fine + "    facts: {pr: {labels: [&s " + strings.Repeat("x", 100_000) + strings.Repeat(", *s", 50) + "]}}": "more than 4 MiB of text",
		fine + "policy: {agent: {args: [&s " + strings.Repeat("x", 100_000) + strings.Repeat(", *s", 50) + "]}}":   "more than 4 MiB of text",

		head + "    steps: [{expect: {statuses: {}}}]": ":3: this expects nothing",
		fine + "    facts: {pr: {checks: failed}}":     ":4: checks: unknown value",
		fine + "    facts: {item: {bot: true}}":        ":3: only filters see item",

		head + "    expect: {guards: none}":                    ":3: guards are about a fix",
		fine + "    facts: {diff: [{path: a}]}":                ":3: only guards see diff",
		fine + "    facts: {diff: [{added: 1}]}":               ":4: the changed file has no path",
		fine + "    facts: {diff: [{path: a, count: 2}]}":      ":4: count takes",
		fine + "    facts: {diff: [{path: a*, count: 20001}]}": ":4: the diff has more than the limit",
		head + "    steps: [{diff: [{path: a}]}]":              ":3: a diff is that of a fix",

		head + "    steps: [{expect: {dispatches: 0}}, {comment: {}}]":                      ":3: nothing checks what this last step does",
		head + "    steps: [{comment: {run: a/b#7}}, {run: a/b#8, expect: {intent: noop}}]": ":3: nothing has happened on a/b#8 so far; did you mean a/b#7?",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %q", text, err, want)
		}
	}
}

func TestEveryExpectationCanFail(t *testing.T) {
	const failing = `policy: {rules: [{name: r, when: "pr.labels[3] == 'x'", intent: noop}], filters: [{name: f, when: "pr.labels[3] == 'x'", action: hold}]}, `
	const failingGuard = `policy: {git_pr: {review_feedback: {mode: auto}}, guards: [{name: g, when: "pr.labels[3] == 'x'", action: hold}]}, `
	for test, want := range map[string]string{
		"expect: {intent: ci_failed}":                                                     "intent: expected ci_failed, got noop",
		"expect: {rule: blocked}":                                                         "unmatched  blocked: run.blocked = \"\"",
		"expect: {mode: auto}":                                                            "mode: expected auto, got assist",
		"facts: {item: {}}, expect: {action: hold}":                                       "action: expected hold, got none",
		"facts: {item: {}}, expect: {filter: nits}":                                       "filter: expected nits, got none",
		failing + "expect: {intent: noop}":                                                "failed: expected [], got [r]",
		failing + "facts: {item: {}}, expect: {failed: r, action: hold}":                  "the filter f failed",
		failing + "steps: {comment: {name: b}, expect: {failed: r, statuses: {b: held}}}": "b: the filter f failed",
		"steps: {expect: {gate: open}}":                                                   "gate: expected open, got none",
		"steps: {expect: {dispatches: 1}}":                                                "dispatches: expected 1, got 0",
		"steps: {comment: {}, wait: 1m, expect: {alerts: []}}":                            "alerts: expected [], got [review_feedback_ready]",
		"steps: {comment: {name: b}, expect: {statuses: {b: held}}}":                      "status of b: expected held, got new",
		"steps: {agent: fixed, expect: {intent: noop}}":                                   "expected an agent at work on acme/web#1",
		"steps: {publish: true, expect: {intent: noop}}":                                  "expected work that waits for you",

		"facts: {diff: {path: CODEOWNERS}}, expect: {guards: none}":                            `matched    guard code-owners: diff.unrelated_paths = ["CODEOWNERS"]`,
		"steps: {expect: {guards: large-fix}}":                                                 "guards: expected [large-fix], got []",
		failingGuard + "facts: {diff: {path: a}}, expect: {guards: g}":                         "the guard g failed",
		failingGuard + "steps: [{comment: {}, wait: 1m}, {agent: fixed, expect: {guards: g}}]": "the guard g failed",
	} {
		file, err := load(t, "tests:\n  - {name: a, "+test+"}")
		if err != nil {
			t.Fatal(err)
		}
		if f := file.Cases[0].Run(); f == nil || f.Line != 2 || !strings.Contains(fmt.Sprint(f.Mismatches, f.Trace), want) {
			t.Errorf("%s: got %+v, want %q", test, f, want)
		}
	}
}

func TestAMissingFileIsNamed(t *testing.T) {
	if _, err := ruletest.Load("absent.yaml", defaults); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
