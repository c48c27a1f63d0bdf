package rules_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/rules"
)

func TestHelpers(t *testing.T) {
	facts := ready()
	facts.PR.Branch, facts.Feedback.Items[0].Path = "release/1.2", "docs/guide/start.md"
	for condition, want := range map[string]bool{
		`any(feedback.items, glob(.path, "docs/**"))`:                 true,
		`any(feedback.items, glob(.path, "*.md", "docs/*"))`:          false,
		`any(feedback.items, glob(.path, "src/**", "**/*.{md,txt}"))`: true,
		`all(feedback.items, glob(.path, "**"))`:                      false, // One has no file.
		`glob(pr.branch, "release/*")`:                                true,
		`weekday() == "Monday" && hour() == 9`:                        true,
		`weekday() in ["sat", "SUN"]`:                                 false,
		`weekday() not in ["mon", "Tue"]`:                             false,
		`"mon" != weekday()`:                                          false,
		`weekday("Pacific/Honolulu") == "sun"`:                        true,
		`hour("Asia/Tokyo") in 18..19`:                                true,
		`feedback.quiet_for < duration("1d12h")`:                      true,
	} {
		if got := compile(t, when(condition)).Evaluate(facts, monday).Trace[0]; (got.Result == rules.Matched) != want || got.Error != "" {
			t.Errorf("%s: %+v, want %t", condition, got, want)
		}
	}
}

func TestMisusedHelpersAreRefusedAtLoad(t *testing.T) {
	for condition, want := range map[string]string{
		`glob(pr.branch)`:                                "quoted patterns",
		`glob(pr.branch, pr.base)`:                       "quoted patterns",
		`glob(pr.number, "*")`:                           "cannot use int",
		`glob(pr.branch, "[a")`:                          "not a valid pattern",
		`glob(pr.branch, "!docs/**")`:                    "does not negate",
		`hour() in 22..6`:                                "write not in 7..21",
		`glob(pr.branch, "docs/")`:                       "can never match",
		`glob(pr.branch, "{a,b}{a,b}{a,b}{a,b}{a,b}/x")`: "groups in braces",
		`weekday() == "Mondy"`:                           "did you mean Monday?",
		`weekday() == 1`:                                 "mismatched types",
		`weekday == "Monday"`:                            "write weekday()",
		`hour("Paris") > 9`:                              "not a known time zone",
		`hour(9) > 9`:                                    "quoted time zone",
		`hours() > 9`:                                    "did you mean hour?",
		`pr.checks == "failed"`:                          "checks is never",
	} {
		if _, err := rules.Compile(when(condition), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", condition, err, want)
		}
	}
}

func TestReadsAndValues(t *testing.T) {
	for condition, want := range map[string][]string{
		`pr.draft || "wip" in pr.labels || pr.draft`:  {"pr.draft = false", `pr.labels = ["wip"]`},
		`all(feedback.items, .bot)`:                   {"feedback.items[].bot = [true, false]"},
		`feedback.items[0].severity == "nit"`:         {`feedback.items[].severity = ["nit", ""]`},
		`len(feedback.items) > 1`:                     {"feedback.items = [2 in all]"},
		`feedback.quiet_for.Hours() > hour()`:         {"feedback.quiet_for = 1m0s", "now() = Monday 2030-01-07 09:30:00 +00:00"},
		`let p = pr; p.draft && p.author == "me"`:     {"pr.draft = false", `pr.author = "Me"`},
		`let n = feedback.new; n > 1 && run.complete`: {"feedback.new = 2", "run.complete = true"},
	} {
		var got []string
		for _, name := range rules.Reads(condition) {
			got = append(got, name+" = "+ready().Value(name, monday))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", condition, got, want)
		}
	}
}
