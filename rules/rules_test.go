package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/rules"
)

var monday = time.Date(2030, 1, 7, 9, 30, 0, 0, time.UTC)

// ready returns facts for which the built-in rules would dispatch.
func ready() *rules.Facts {
	return &rules.Facts{
		Run: rules.Run{Repo: "Acme/Web", Complete: true},
		PR:  rules.PR{Number: 12, Title: "Add a cache", Author: "Me", Labels: []string{"wip"}},
		Feedback: rules.Feedback{New: 2, QuietFor: time.Minute, WaitedFor: time.Minute, Items: []rules.Item{
			{Author: "linter[bot]", Bot: true, Severity: "nit", Body: "Rename it.", Confidence: 0.7},
			{Author: "reviewer", Body: "Handle nil."},
		}},
		Policy: rules.Policy{Mode: "auto", QuietPeriod: 20 * time.Second},
	}
}

func compile(t testing.TB, list []rules.Rule, filters ...rules.Filter) *rules.Set {
	t.Helper()
	set, err := rules.Compile(list, filters)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func when(condition string) []rules.Rule {
	return []rules.Rule{{Name: "mine", When: condition, Intent: intents.Noop}}
}

func TestBuiltInRules(t *testing.T) {
	set := compile(t, nil)
	for _, c := range []struct {
		change       func(*rules.Facts)
		intent       intents.Intent
		rule, reason string
	}{
		{func(*rules.Facts) {}, intents.ReviewFeedbackReady, "feedback-ready", "ready"},
		{func(f *rules.Facts) { f.Run.Blocked = "out of rounds" }, intents.EscalateBlocked, "blocked", "out of rounds"},
		{func(f *rules.Facts) { f.Feedback.Held = 1 }, intents.ReviewFeedbackReady, "feedback-ready", "ready"},
		{func(f *rules.Facts) { f.Feedback.QuietFor = 20 * time.Second }, intents.ReviewFeedbackReady, "feedback-ready", "ready"},
		{func(f *rules.Facts) { f.Feedback.QuietFor, f.Feedback.WaitedFor = 0, 119*time.Second }, intents.Noop, "", "quiet period"},
		{func(f *rules.Facts) { f.Feedback.QuietFor, f.Feedback.WaitedFor = 0, 120*time.Second }, intents.ReviewFeedbackReady, "feedback-ready", "ready"},
		{func(f *rules.Facts) { f.Feedback.Unlabelled = 1 }, intents.Noop, "", "labels"},
		{func(f *rules.Facts) { f.Run.Complete = false }, intents.Noop, "", "under way"},
		{func(f *rules.Facts) { f.Run, f.Feedback.Held = rules.Run{AwaitingPublish: true}, 1 }, intents.EscalateGuidance, "awaiting-publish", "approval"},
		{func(f *rules.Facts) { f.Feedback = rules.Feedback{Held: 1} }, intents.EscalateGuidance, "feedback-held", "held"},
		{func(f *rules.Facts) { f.Feedback = rules.Feedback{} }, intents.Noop, "", "no feedback"},
	} {
		facts := ready()
		c.change(facts)
		v := set.Evaluate(facts, monday)
		if v.Intent != c.intent || v.Rule != c.rule || v.BuiltIn != (c.rule != "") || v.Mode != "" || !strings.Contains(v.Reason, c.reason) {
			t.Errorf("got %+v, want %s by %q", v, c.intent, c.rule)
		}
	}
}

func TestTheFirstMatchWinsAndIsTraced(t *testing.T) {
	set := compile(t, []rules.Rule{
		{Name: "drafts", When: "pr.draft", Intent: intents.Noop},
		{Name: "ask", When: "feedback.new > 0", Intent: "Review_Feedback_Ready", Mode: "Assist", Reason: "{feedback.new} in {run.repo}."},
	})
	v := set.Evaluate(ready(), monday)
	if v.Intent != intents.ReviewFeedbackReady || v.Mode != "assist" || v.BuiltIn || v.Reason != "2 in Acme/Web." {
		t.Errorf("got %+v", v)
	}
	want := "[{drafts unmatched } {ask matched } {blocked skipped } {feedback-ready skipped } {awaiting-publish skipped } {feedback-held skipped } " +
		"{conflict skipped } {checks-failed skipped } {ready-to-merge skipped }]"
	if got := fmt.Sprint(v.Trace); got != want {
		t.Errorf("trace %s", got)
	}
}

func TestAFailedRuleHoldsWorkBack(t *testing.T) {
	set := compile(t, append(when(`pr.labels[1] == "x"`), rules.Rule{Name: "go", When: "true", Intent: intents.ReviewFeedbackReady, Mode: "auto"}))
	facts := ready()
	v := set.Evaluate(facts, monday)
	if failed := v.Failures(); v.Rule != "go" || v.Mode != "assist" || len(failed) != 1 || !strings.Contains(failed[0].Error, "out of range") {
		t.Errorf("got %+v", v)
	}
	facts.PR.Labels = []string{"a", "b"}
	if v := set.Evaluate(facts, monday); v.Mode != "" || v.Failures() != nil {
		t.Errorf("the failure outlived its evaluation: %+v", v)
	}
}

func TestConditions(t *testing.T) {
	for _, condition := range []string{
		`now() == date("2030-01-07T09:30:00Z")`,
		`now().Hour() == 9 && now().Weekday().String() == "Monday"`,
		`now(timezone("Asia/Tokyo")).Hour() == 18`,
		`duration("2d") == duration("48h") && feedback.quiet_for < duration("1d")`,
		`any(feedback.items, .bot && .confidence >= 0.7) && !all(feedback.items, .bot)`,
		`count(feedback.items, .severity == "NIT") == 1 && len(filter(feedback.items, #.bot)) == 1`,
		`any(feedback.items, .author in ["@Linter"]) && none(feedback.items, .author not in ["linter", "REVIEWER"])`,
		`any(feedback.items, .author in ["LINTER", pr.author])`,
		`"me" == pr.author && run.repo == "acme/web" && pr.title != "add a cache"`,
		`"wip" in pr.labels && pr.number in 1..100 && pr.title matches "(?i)CACHE"`,
		`let few = 3; feedback.new < few && sum(feedback.items, .line) == 0`,
		`any(pr.labels, # startsWith "w") && feedback.items[0].bot`,
	} {
		if v := compile(t, when(condition)).Evaluate(ready(), monday); v.Rule != "mine" {
			t.Errorf("%s: %+v", condition, v.Trace[0])
		}
	}
}

func TestBadConditions(t *testing.T) {
	for condition, want := range map[string]string{
		``:                                       "is missing",
		`pr.darft`:                               "did you mean pr.draft?",
		`pr.darft || feedback.nwe > 0`:           "did you mean feedback.new?",
		`run.draft`:                              "did you mean pr.draft?",
		`draft`:                                  "did you mean pr.draft?",
		`item.bot`:                               "any(feedback.items",
		`any(feedback.items, .bdy == "")`:        "did you mean body?",
		`any(feedback.items, .severity=="nits")`: "did you mean nit?",
		`feedback.new`:                           "true or false",
		`feedback.new = 1`:                       "==",
		`pr.draft == True`:                       "lower case",
		`feedback.quiet_for > 30`:                `duration("30s")`,
		`feedback.quiet_for > duration("30")`:    "needs a unit",
		`feedback.quiet_for > duration(30)`:      "quoted text",
		`now(timezone("Mars")).Hour() > 1`:       "not a known timezone",
		`lowr(pr.title) == ""`:                   "did you mean lower?",
		`pr.title matches "("`:                   "missing closing",
		`pr.title matches pr.base`:               "in quotes",
		`repeat("x", 9) == ""`:                   "not available",
		`all(1..999999, # > 0)`:                  "a range",
		`$env.pr.draft`:                          "unknown name",
		`$now.Hour() > 1`:                        "unknown name",
		strings.Repeat("true && ", 999) + "true": "limit is 4096",
	} {
		if _, err := rules.Compile(when(condition), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.50s: got %v, want %q", condition, err, want)
		}
	}
}

func TestCompileReportsEveryMistake(t *testing.T) {
	_, err := rules.Compile([]rules.Rule{
		{Name: "blocked", When: "true", Intent: "nop"},
		{Name: "a", When: "true", Intent: "merge", Mode: "manual"},
		{Name: "A", When: "true", Intent: intents.Noop, Reason: "{pr.titel}"},
		{Name: "two\nlines", When: "true"},
	}, []rules.Filter{{When: "feedback.new > 0", Action: "drop"}})
	var bad *rules.Error
	if !errors.As(err, &bad) {
		t.Fatal(err)
	}
	var got []string
	for _, m := range bad.Mistakes {
		got = append(got, fmt.Sprintf("%c%d.%s", m.List[0], m.Index, m.Field))
	}
	if want := "f0.name f0.when f0.action r0.name r0.intent r1.intent r1.mode r2.name r2.reason r3.name r3.intent"; strings.Join(got, " ") != want {
		t.Errorf("got %v in\n%v", got, err)
	}
	if _, err := rules.Compile(slices.Repeat(when("true"), 201), nil); !strings.Contains(fmt.Sprint(err), "limit is 200") {
		t.Errorf("201 rules: %v", err)
	}
}

func TestLoopsAreMetered(t *testing.T) {
	facts := ready()
	facts.Feedback.Items = make([]rules.Item, 5000)
	if v := compile(t, when(`all(feedback.items, !(.body contains "x"))`)).Evaluate(facts, monday); v.Rule != "mine" {
		t.Errorf("one loop: %+v", v.Trace[0])
	}
	v := compile(t, when(`all(feedback.items, all(feedback.items, all(feedback.items, !.bot)))`)).Evaluate(facts, monday)
	if !strings.Contains(v.Trace[0].Error, "too much work") || v.Rule != "feedback-ready" || v.Mode != "assist" {
		t.Errorf("three loops: %+v", v)
	}
}

func TestScreenConcurrently(t *testing.T) {
	set := compile(t, nil,
		rules.Filter{Name: "nits", When: `item.bot && item.severity == "nit"`, Action: "Ignore"},
		rules.Filter{Name: "bots", When: `item.bot && pr.number == 12 && now().Year() == 2030`, Action: rules.Hold},
		rules.Filter{Name: "fragile", When: `item.body != "" && int(item.body) > 1`, Action: rules.Ignore},
	)
	facts := ready()
	var group sync.WaitGroup
	for want, item := range map[string]rules.Item{
		"ignore nits false": {Bot: true, Severity: "nit"},
		"hold bots false":   {Bot: true},
		"hold fragile true": {Body: strings.Repeat("word\n", 500)},
		"  false":           {},
	} {
		group.Go(func() {
			for range 50 {
				s := set.Screen(&facts.Run, &facts.PR, &item, monday)
				if got := fmt.Sprint(s.Action, " ", s.Filter, " ", s.Error != ""); got != want || len(s.Error) > 200 {
					t.Errorf("got %+v, want %q", s, want)
					return
				}
			}
		})
	}
	group.Wait()
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1h 30m": 90 * time.Minute, "1.5D": 36 * time.Hour, "2 weeks": 336 * time.Hour, "250ms": 250 * time.Millisecond, "5 mins": 5 * time.Minute,
	} {
		if got, err := rules.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "30", "1h30", "-5m", "1M", "3 moons", "d", "1,5h", "99999999999999999999d"} {
		if got, err := rules.ParseDuration(text); err == nil {
			t.Errorf("%q = %v", text, got)
		}
	}
}

// BenchmarkEvaluate runs 50 rules, none of which matches, over 10,000 runs.
func BenchmarkEvaluate(b *testing.B) {
	shapes := []string{`pr.draft && feedback.new > %d`, `run.repo == "acme/r%d"`, `"label%d" in pr.labels`, `feedback.quiet_for > duration("1%dd")`, `pr.base == "release-%d" && pr.approved`}
	var list []rules.Rule
	for i := range 50 {
		list = append(list, rules.Rule{Name: fmt.Sprint("r", i), When: fmt.Sprintf(shapes[i%len(shapes)], i), Intent: intents.Noop})
	}
	set, facts := compile(b, list), ready()
	facts.Run.Repo = "acme/web"
	for b.Loop() {
		for range 10_000 {
			set.Evaluate(facts, monday)
		}
	}
}

// BenchmarkScreen runs one filter over 10,000 items.
func BenchmarkScreen(b *testing.B) {
	set, facts := compile(b, nil, rules.Filter{Name: "nits", When: `item.bot && item.severity == "nit"`, Action: rules.Ignore}), ready()
	for b.Loop() {
		for range 10_000 {
			set.Screen(&facts.Run, &facts.PR, &facts.Feedback.Items[0], monday)
		}
	}
}
