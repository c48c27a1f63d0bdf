package rules

import (
	"slices"
	"time"
)

// AutoWhen is the compiled condition under which a run is in auto mode. It is safe
// for concurrent use. A nil one stands for no condition.
type AutoWhen struct {
	source    string
	condition condition
	readsTime bool
}

// ModeStep is what became of an AutoWhen for one run. It is zero if none was evaluated. The JSON names are a storage format.
type ModeStep struct {
	When   string `json:"when"`
	Result Result `json:"result"`
	Error  string `json:"error,omitempty"`
}

// AutoWhenName is what the condition is called in traces.
const AutoWhenName = "auto_when"

// dispatchFacts change with a dispatch, which would then put its own run in assist before its push.
var dispatchFacts = []string{"run.complete", "run.rounds", "run.blocked", "run.awaiting_publish"}

// CompileAutoWhen checks a condition on pr and run, and returns it or what is wrong with it.
func CompileAutoWhen(source string) (*AutoWhen, []string) {
	compiled, problems := compileCondition(source, modeScope)
	for _, fact := range Reads(source) {
		if slices.Contains(dispatchFacts, fact) {
			problems = append(problems, fact+" is not available here: "+modeScope.elsewhere)
		}
	}
	if problems != nil {
		return nil, problems
	}
	return &AutoWhen{source, compiled, readsTime(source)}, nil
}

// Lower returns assist in place of auto, unless the condition holds.
func (a *AutoWhen) Lower(mode string, run *Run, pr *PR, now time.Time) (string, ModeStep) {
	if a == nil || mode != auto {
		return mode, ModeStep{}
	}
	m := borrowMachine()
	defer m.release()
	switch holds, err := m.test(a.condition, modeEnv{Run: *run, PR: *pr, Now: now, Meter: &m.meter}); {
	case err != nil:
		return assist, ModeStep{a.source, Failed, err.Error()}
	case !holds:
		return assist, ModeStep{When: a.source, Result: Unmatched}
	}
	return auto, ModeStep{When: a.source, Result: Matched}
}

// ReadsTime reports whether time alone could change what the condition says.
func (a *AutoWhen) ReadsTime() bool { return a != nil && a.readsTime }

// WhyAssist says how the condition lowered the mode, or "" if it did not.
func (s ModeStep) WhyAssist() string {
	switch s.Result {
	case Failed:
		return AutoWhenName + " failed"
	case Unmatched:
		return AutoWhenName + " is false"
	default:
		return ""
	}
}
