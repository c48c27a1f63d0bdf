// Package rules decides what should happen to a run, which items to set aside,
// and which fixes to hold. Decisions are pure functions of facts and a time: there is no I/O.
package rules

import "github.com/reviewloop/reviewloop/intents"

// What a filter can do to an item.
const (
	Ignore = "ignore"
	Hold   = "hold"
)

const (
	assist = "assist"
	auto   = "auto"
)

// Rule gives a run an intent when its condition holds.
type Rule struct {
	Name   string         `yaml:"name" json:"name"`
	When   string         `yaml:"when" json:"when"`
	Intent intents.Intent `yaml:"intent" json:"intent"`
	// Mode "assist" keeps a match from being dispatched. "auto" is the same as
	// leaving it empty: no rule can raise the policy's mode.
	Mode string `yaml:"mode" json:"mode,omitempty"`
	// Reason is what people are told about a match.
	Reason string `yaml:"reason" json:"reason,omitempty"`
}

// Filter ignores or holds an item when its condition holds.
type Filter struct {
	Name   string `yaml:"name" json:"name"`
	When   string `yaml:"when" json:"when"`
	Action string `yaml:"action" json:"action"`
}

// Verdict is the outcome of the rules for one run.
type Verdict struct {
	Intent intents.Intent `json:"intent"`
	// Rule names the first rule that matched. It is empty when none did.
	Rule    string `json:"rule"`
	BuiltIn bool   `json:"built_in,omitempty"`
	// Mode is "assist" when the verdict must not start work on its own, and otherwise empty.
	Mode   string `json:"mode,omitempty"`
	Reason string `json:"reason"`
	// Trace has a step for every rule, in order. Verdicts may share it: do not modify it.
	Trace []Step `json:"trace"`
}

// Step is what became of one rule in an evaluation.
type Step struct {
	Rule   string `json:"rule"`
	Result Result `json:"result"`
	Error  string `json:"error,omitempty"`
}

// Result is the kind of a Step.
type Result string

// The results of a rule.
const (
	Matched   Result = "matched"
	Unmatched Result = "unmatched"
	Failed    Result = "failed"
	// Skipped means that an earlier rule matched.
	Skipped Result = "skipped"
)

// Failures lists the rules that could not be evaluated.
func (v Verdict) Failures() []Step {
	var failed []Step
	for _, step := range v.Trace {
		if step.Result == Failed {
			failed = append(failed, step)
		}
	}
	return failed
}

// Screening is the outcome of the filters for one item. It is zero when none matched.
type Screening struct {
	// Action is Ignore, Hold or empty.
	Action string `json:"action,omitempty"`
	Filter string `json:"filter,omitempty"`
	// Error is set when the item is held because Filter could not be evaluated.
	Error string `json:"error,omitempty"`
}
