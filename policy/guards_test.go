package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

const guarded = `guards:
  - {name: main, when: pr.draft, action: Hold, reason: "it changes {diff.size}"}
repos:
  - repo: acme/*
    guards: [{name: pattern, when: true, action: allow, lifts: []}]
  - repo: acme/web
    guards: [{name: exact, when: 'any(diff.renames, .to == "a")', action: allow, lifts: [large-fix]}]
`

func TestWhatIsShownHasTheGuardsThatApply(t *testing.T) {
	p, facts := parse(t, guarded), &rules.GuardFacts{PR: rules.PR{DefaultBranch: true}}
	for _, repo := range []string{"acme/web", "acme/api", "other/api"} {
		for _, shown := range []string{effective(t, p, repo).YAML(), effective(t, p, "").YAML()} {
			want, got := p.GuardsFor(repo).Judge(facts, time.Time{}), parse(t, shown).GuardsFor(repo).Judge(facts, time.Time{})
			if d := cmp.Diff(want, got); d != "" || len(got.Holding()) != 1 || !strings.Contains(shown, "\n# - name: large-fix\n") {
				t.Errorf("%s: %v hold it\n%s%s", repo, got.Holding(), d, shown)
			}
			if err := validator(t)(shown); err != nil {
				t.Errorf("the schema refuses\n%s\n%v", shown, err)
			}
		}
	}
	sources := effective(t, p, "acme/web").Sources
	for path, want := range map[string]string{"guards[0].when": "p.yaml:7, the entry for acme/web", "guards[2].reason": "p.yaml:2"} {
		if got := sources[path].String(); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestMistakesInGuards(t *testing.T) {
	guard := func(keys string) string { return "guards: [{name: a, " + keys + "}]" }
	for text, want := range map[string]string{
		guard("when: true, action: ignore"):                         `guards[0].action: in "a": unknown action "ignore"; use one of hold, allow`,
		guard("when: true, action: allow, lifts: [larg-fix]"):       `unknown built-in guard "larg-fix"; did you mean large-fix?`,
		guard("when: true, action: allow, lifts: "):                 "has no value; write [] for none",
		guard("when: true, action: hold, lifts: [workflows]"):       "only a guard with action: allow lifts others",
		guard("when: diff.file > 1, action: hold"):                  "did you mean diff.files?",
		guard("when: feedback.new > 1, action: hold"):               "feedback has items",
		guard("when: item.bot, action: hold"):                       "a guard sees diff, feedback.items, pr and run",
		guard("when: 'any(diff.renames, .form == .to)'"):            "did you mean from?",
		guard("when: 'isTest(diff.paths)', action: hold"):           "to call isTest",
		guard("when: true, action: hold, reason: '{diff.paths}'"):   "a hold names its files anyway",
		guard("when: true, action: hold, reason: '{policy.mode}'"):  "unknown fact {policy.mode}",
		"guards: [{name: Large-Fix, when: true, action: hold}]":     "already the name of a built-in guard",
		"rules: [{name: a, when: diff.files > 1, intent: noop}]":    "write a guard instead",
		strings.Replace(guarded, "name: exact", "name: pattern", 1): `:7: repos[1].guards[0].name: "pattern" is already the name of repos[0].guards[0]`,

		"guards:\n" + strings.Repeat("- {name: a, when: true, action: hold}\n", 201): "there are 201 guards and the limit is 200",
		"guards:\n- name: a\n  when: any(diff.paths, # == 'a')\n  action: hold":      "if it holds a #, put all of it in single quotes",
	} {
		if _, err := policy.Parse([]byte(text), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100q: got %v, want %q", text, err, want)
		}
	}
}
