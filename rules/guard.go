package rules

import (
	"slices"
	"time"
)

// Allow is what a guard can do besides Hold.
const Allow = "allow"

// Guard holds a finished fix for a person, or lets it past other guards, when its condition holds.
type Guard struct {
	Name   string `yaml:"name" json:"name"`
	When   string `yaml:"when" json:"when"`
	Action string `yaml:"action" json:"action"`
	// Lifts names the built-in guards that an allow lifts. Nil lifts them all, and an empty list none.
	Lifts []string `yaml:"lifts" json:"lifts,omitzero"`
	// Reason is what people are told about a match.
	Reason string `yaml:"reason" json:"reason,omitempty"`
}

// Lifted is the result of a built-in guard that an allow kept from running.
const Lifted Result = "lifted"

// GuardStep is what became of one guard. The JSON names are a storage format.
type GuardStep struct {
	Name    string `json:"name"`
	BuiltIn bool   `json:"built_in,omitempty"`
	When    string `json:"when"`
	Action  string `json:"action"`
	Result  Result `json:"result"`
	// Reason is set for a match, if the guard has one.
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Holds reports whether the step keeps the fix back, as a guard that fails does.
func (s GuardStep) Holds() bool { return s.Result == Failed || s.Result == Matched && s.Action == Hold }

// Why completes "the work waits, since" for a step that Holds.
func (s GuardStep) Why() string {
	switch {
	case s.Result == Failed:
		return "the guard " + s.Name + " failed, which holds it: " + s.Error
	case s.Reason == "":
		return "the guard " + s.Name + " holds it"
	}
	return "the guard " + s.Name + " holds it: " + s.Reason
}

// Ran reports whether the guard's condition was evaluated.
func (s GuardStep) Ran() bool { return s.Result != Skipped && s.Result != Lifted }

// GuardTrace has a step for every guard, in order.
type GuardTrace []GuardStep

// Holding names the guards that keep the fix back.
func (t GuardTrace) Holding() []string {
	names := []string{}
	for _, step := range t {
		if step.Holds() {
			names = append(names, step.Name)
		}
	}
	return names
}

// GuardSet is compiled guards, the built-in ones last. It is safe for concurrent use.
type GuardSet struct {
	guards []compiledGuard
}

type compiledGuard struct {
	Guard
	// list is the Name of its GuardList.
	list      string
	builtIn   bool
	condition condition
	reason    template
}

// Only returns the guards of the named lists, in that order, and then the built-in ones.
func (s *GuardSet) Only(lists ...string) *GuardSet {
	only := &GuardSet{}
	for _, list := range lists {
		for _, guard := range s.guards {
			if guard.list == list && !guard.builtIn {
				only.guards = append(only.guards, guard)
			}
		}
	}
	only.guards = append(only.guards, builtinGuards()...)
	return only
}

// Judge tries the user's guards until one matches or fails, and then every built-in
// guard that is not lifted, so that a person who publishes has seen all that they object to.
func (s *GuardSet) Judge(f *GuardFacts, now time.Time) GuardTrace {
	m := borrowMachine()
	defer m.release()
	env := m.guardEnv(f, now)

	trace := make(GuardTrace, len(s.guards))
	var decided bool
	var allow *compiledGuard
	for i := range s.guards {
		guard, step := &s.guards[i], &trace[i]
		*step = GuardStep{Name: guard.Name, BuiltIn: guard.builtIn, When: guard.When, Action: guard.Action}
		switch {
		case decided && !guard.builtIn:
			step.Result = Skipped
			continue
		case allow != nil && (allow.Lifts == nil || slices.Contains(allow.Lifts, guard.Name)):
			step.Result = Lifted
			continue
		}
		switch matched, err := m.testWithin(budgetFor(&f.Diff), guard.condition, env); {
		case err != nil:
			step.Result, step.Error, decided = Failed, err.Error(), true
		case matched:
			step.Result, step.Reason, decided = Matched, guard.reason.render(f), true
			if guard.Action == Allow {
				allow = guard
			}
		default:
			step.Result = Unmatched
		}
	}
	return trace
}

func (m *machine) guardEnv(f *GuardFacts, now time.Time) any {
	return guardEnv{Run: f.Run, PR: f.PR, Feedback: f.Feedback, Diff: f.Diff, Now: now, Meter: &m.meter}
}

// budgetFor grows with a diff, so that a guard can try some fifty patterns on every path.
func budgetFor(diff *Diff) int { return maxLoopCost + 50*searchCost*len(diff.Paths) }
