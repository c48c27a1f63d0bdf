package ruletest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/rules"
)

// What a case is about unless it says otherwise. The time is a Monday noon.
var (
	defaultRun  = feedback.Ref{Repo: "acme/web", Number: 1}
	defaultTime = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)
)

const viewer = "me"

// Failure is the first point at which a case went otherwise than expected.
type Failure struct {
	Line int
	// Mismatches holds a line for each value that is not as expected.
	Mismatches []string
	// Trace shows how it came about.
	Trace []string
}

// Run returns nil if the case passes.
func (c *Case) Run() *Failure {
	now := defaultTime
	if c.At != nil {
		now = *c.At
	}
	if c.Steps != nil {
		return newTimeline(c.policy, now).run(c.Steps)
	}
	set, bare := c.policy.RuleSet(), c.facts
	facts := rules.Facts{Run: bare.Run, PR: bare.PR, Feedback: bare.Feedback, Policy: bare.Policy}
	var autoWhen rules.ModeStep
	facts.Policy.Mode, autoWhen = c.policy.AutoWhen(facts.Run.Repo).Lower(facts.Policy.Mode, &facts.Run, &facts.PR, now)
	verdict := set.Evaluate(&facts, now)
	f := &Failure{Line: c.Expect.line}
	f.compareVerdict(c.Expect.Verdict, verdict, facts.Policy.Mode, autoWhen)
	if c.Expect.Verdict != (verdictExpectation{}) || len(f.Mismatches) > 0 {
		f.traceRules(set, verdict, autoWhen, &facts, now)
	}
	if bare.Item != nil {
		screening := set.Screen(&bare.Run, &bare.PR, bare.Item, now)
		f.compare("filter", c.Expect.Filter, cmp.Or(screening.Filter, none))
		f.compare("action", c.Expect.Action, cmp.Or(screening.Action, none))
		if screening.Error != "" {
			f.Mismatches = append(f.Mismatches, fmt.Sprintf("the filter %s failed: %s", screening.Filter, screening.Error))
		}
	}
	if bare.Diff != nil {
		items := bare.Feedback.Items
		fix := &rules.GuardFacts{Run: bare.Run, PR: bare.PR, Feedback: rules.Batch{Items: items}, Diff: rules.DiffOf(filesOf(bare.Diff), items)}
		fix.Run.Complete = false // As it always is while there is a fix to judge.
		judged := judge(c.policy.GuardsFor(bare.Run.Repo), fix, now)
		f.compareGuards(c.Expect.Guards, judged)
		f.Mismatches = append(f.Mismatches, judged.failures()...)
		f.traceGuards(judged)
	}
	return f.orNil()
}

func idleFacts(c *Case, repo string) bareFacts {
	settings := c.policy.For(repo).ReviewFeedback
	return bareFacts{
		Run:    rules.Run{ID: feedback.Ref{Repo: repo, Number: defaultRun.Number}.String(), Repo: repo, Complete: true},
		PR:     rules.PR{Number: defaultRun.Number, Author: viewer, Branch: "feature", Base: "main", Checks: string(feedback.NoChecks), Mergeable: "unknown"},
		Policy: rules.Policy{Mode: settings.Mode, QuietPeriod: settings.QuietPeriod, BotWait: settings.BotWait},
	}
}

const none = "none"

func (f *Failure) orNil() *Failure {
	if len(f.Mismatches) == 0 {
		return nil
	}
	return f
}

func (f *Failure) compare(what string, want *string, got string) {
	if want != nil && !strings.EqualFold(cmp.Or(*want, none), got) {
		f.Mismatches = append(f.Mismatches, fmt.Sprintf("%s: expected %s, got %s", what, cmp.Or(*want, none), got))
	}
}

// compareLists disregards the order.
func (f *Failure) compareLists(what string, want *[]string, got []string) {
	written := func(list []string) string { return "[" + strings.Join(slices.Sorted(slices.Values(list)), ", ") + "]" }
	if want != nil {
		f.compare(what, new(written(*want)), written(got))
	}
}

func (f *Failure) compareVerdict(want verdictExpectation, got rules.Verdict, mode string, autoWhen rules.ModeStep) {
	f.compare("intent", want.Intent, string(got.Intent))
	f.compare("rule", want.Rule, cmp.Or(got.Rule, none))
	f.compare("mode", want.Mode, cmp.Or(got.Mode, mode))
	var failed []string
	if autoWhen.Result == rules.Failed {
		failed = append(failed, rules.AutoWhenName)
	}
	for _, step := range got.Failures() {
		failed = append(failed, step.Rule)
	}
	f.compareLists("failed", cmp.Or(want.Failed, &[]string{}), failed)
}

func (f *Failure) traceRules(set *rules.Set, verdict rules.Verdict, autoWhen rules.ModeStep, facts *rules.Facts, now time.Time) {
	trace := func(step rules.Step, when string) {
		var values []string
		for _, name := range rules.Reads(when) {
			values = append(values, name+" = "+facts.Value(name, now))
		}
		if step.Error != "" {
			values = append(values, step.Error)
		}
		f.Trace = append(f.Trace, fmt.Sprintf("%-9s  %s: %s", step.Result, step.Rule, strings.Join(values, ", ")))
	}
	if autoWhen.When != "" {
		trace(rules.Step{Rule: rules.AutoWhenName, Result: autoWhen.Result, Error: autoWhen.Error}, autoWhen.When)
	}
	all, _ := set.Rules()
	for i, step := range verdict.Trace {
		if step.Result != rules.Skipped {
			trace(step, all[i].When)
		}
	}
}
