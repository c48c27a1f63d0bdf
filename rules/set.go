package rules

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
)

// Set is compiled rules and filters. It is safe for concurrent use.
type Set struct {
	rules   []compiledRule
	filters []compiledFilter
	// traces[i] is the trace when rule i matches and none fails; the last is for
	// no match. Building them once keeps them off the path of every tick.
	traces [][]Step

	fingerprint string
	readsTime   bool
}

type compiledRule struct {
	Rule
	builtIn   bool
	condition condition
	reason    template
}

type compiledFilter struct {
	Filter
	condition condition
}

// Evaluate returns the verdict of the first rule that matches, or noop. A rule
// that fails might have held the run, so the verdict of a later one is in assist mode.
func (s *Set) Evaluate(f *Facts, now time.Time) Verdict {
	m := borrowMachine()
	defer m.release()
	var env any = runEnv{Run: f.Run, PR: f.PR, Feedback: f.Feedback, Policy: f.Policy, Now: now, Meter: &m.meter}

	var failures map[int]error
	match := len(s.rules)
	for i := range s.rules {
		matched, err := m.test(s.rules[i].condition, env)
		if err != nil {
			if failures == nil {
				failures = map[int]error{}
			}
			failures[i] = err
		}
		if matched {
			match = i
			break
		}
	}

	verdict := s.verdict(match, f)
	if failures != nil {
		verdict.Mode = assist
		verdict.Trace = slices.Clone(verdict.Trace)
		for i, err := range failures {
			verdict.Trace[i].Result, verdict.Trace[i].Error = Failed, err.Error()
		}
	}
	return verdict
}

func (s *Set) verdict(match int, f *Facts) Verdict {
	if match == len(s.rules) {
		return Verdict{Intent: intents.Noop, Reason: idleReason(f), Trace: s.traces[match]}
	}
	rule := &s.rules[match]
	verdict := Verdict{Intent: rule.Intent, Rule: rule.Name, BuiltIn: rule.builtIn, Reason: rule.reason.render(f), Trace: s.traces[match]}
	if rule.Mode == assist {
		verdict.Mode = assist
	}
	return verdict
}

// idleReason says why no built-in rule matched.
func idleReason(f *Facts) string {
	switch {
	case !f.Run.Complete:
		return "a dispatch is under way"
	case f.Feedback.Unlabelled > 0:
		return "waiting for the model's labels"
	case f.Feedback.New > 0:
		return "waiting for the quiet period to pass"
	}
	return "no feedback is waiting"
}

// Screen returns the action of the first filter that matches. One that fails holds the item.
func (s *Set) Screen(run *Run, pr *PR, item *Item, now time.Time) Screening {
	if len(s.filters) == 0 {
		return Screening{}
	}
	m := borrowMachine()
	defer m.release()
	var env any = itemEnv{Run: *run, PR: *pr, Item: *item, Now: now, Meter: &m.meter}
	for i := range s.filters {
		filter := &s.filters[i]
		matched, err := m.test(filter.condition, env)
		if err != nil {
			return Screening{Action: Hold, Filter: filter.Name, Error: err.Error()}
		}
		if matched {
			return Screening{Action: filter.Action, Filter: filter.Name}
		}
	}
	return Screening{}
}

func tracesOf(rules []compiledRule) [][]Step {
	traces := make([][]Step, len(rules)+1)
	for match := range traces {
		traces[match] = make([]Step, len(rules))
		for i, rule := range rules {
			result := Unmatched
			if i == match {
				result = Matched
			} else if i > match {
				result = Skipped
			}
			traces[match][i] = Step{Rule: rule.Name, Result: result}
		}
	}
	return traces
}
