package view

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Explanation says why a run is, or is not, being acted on. The JSON names are
// those of `explain --json`. Its texts may quote other people, and are unescaped.
type Explanation struct {
	Run   string `json:"run"`
	URL   string `json:"url"`
	Title string `json:"title"`
	// Mode is the one that the decision was made in.
	Mode string `json:"mode"`

	Intent string `json:"intent"`
	// Rule is empty when none matched.
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	Next   string `json:"next"`
	// Waits lists what keeps work from starting now.
	Waits []Wait `json:"waits"`

	// DecidedAt is zero before the first decision.
	DecidedAt time.Time `json:"decided_at,omitzero"`
	// ReadAt is when the pull request was last read from GitHub.
	ReadAt          time.Time `json:"read_at,omitzero"`
	OperatorRunning bool      `json:"operator_running"`
	// SyncedAt is ReadAt, or the later time at which a sync saw no change.
	SyncedAt time.Time `json:"synced_at,omitzero"`
	// Problems holds those of `status --json` that may bear on the run. Unread is set if one keeps it from being read.
	Problems []string `json:"problems"`
	Unread   bool     `json:"unread"`
	// Notes say where the decision may be out of date.
	Notes []string `json:"notes"`

	// AutoWhen, Rules and Gate are as they were at DecidedAt. The rest is as last synced.
	// AutoWhen is nil unless the policy was in auto mode with such a condition. It has no intent.
	AutoWhen *ExplainedRule   `json:"auto_when,omitempty"`
	Rules    []ExplainedRule  `json:"rules"`
	Gate     ExplainedGate    `json:"gate"`
	Items    []ExplainedItem  `json:"items"`
	Checks   []ExplainedCheck `json:"checks"`
	// Mergeable is mergeable, conflicting or unknown.
	Mergeable string `json:"mergeable"`

	// Agent would take the new items now, or else had the last dispatch. It is empty if there is neither.
	Agent       string `json:"agent"`
	AgentReason string `json:"agent_reason"`
	// Agents holds the conditions under agents as they judge the new items now. They have no intent.
	Agents []ExplainedRule `json:"agents"`

	// Guards are as they were at InspectedAt, for the last dispatch whose fix they saw. All three are empty if there is none.
	Guards            []ExplainedGuard `json:"guards"`
	InspectedDispatch string           `json:"inspected_dispatch,omitempty"`
	InspectedAt       time.Time        `json:"inspected_at,omitzero"`
}

// Wait is one cause of inaction.
type Wait struct {
	// Cause is closed, untracked, disabled, paused, busy, publish, label, review_bot, quiet_period, mode, or a limit of the gate.
	Cause string `json:"cause"`
	// Reason includes the time left, if there is an Until.
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"`
}

// ExplainedRule is what became of one rule.
type ExplainedRule struct {
	Name    string `json:"name"`
	BuiltIn bool   `json:"built_in"`
	When    string `json:"when"`
	Intent  string `json:"intent"`
	// Result is matched, unmatched, failed or skipped.
	Result string `json:"result"`
	Error  string `json:"error"`
	// Values holds the facts that the condition names. A skipped rule has none.
	Values []FactValue `json:"values"`
}

// ExplainedGuard is what became of one guard.
type ExplainedGuard struct {
	Name    string `json:"name"`
	BuiltIn bool   `json:"built_in"`
	When    string `json:"when"`
	Action  string `json:"action"`
	// Result is as for a rule, or lifted.
	Result string `json:"result"`
	Reason string `json:"reason"`
	Error  string `json:"error"`
	// Values holds the facts that the condition names, if it was evaluated.
	Values []FactValue `json:"values"`
	// Files names the first few files for which it held the fix, and More counts the rest.
	Files []string `json:"files"`
	More  int      `json:"more"`
}

// FactValue is a fact and its value, written as in a condition.
type FactValue struct {
	Fact  string `json:"fact"`
	Value string `json:"value"`
}

// ExplainedGate is the gate's answer.
type ExplainedGate struct {
	// Asked is whether the rules asked for an automatic dispatch.
	Asked bool   `json:"asked"`
	Open  bool   `json:"open"`
	Limit string `json:"limit"`
	// Answer is never empty, and includes the time left.
	Answer string    `json:"answer"`
	Until  time.Time `json:"until,omitzero"`
}

// ExplainedItem is how one item was screened and labelled.
type ExplainedItem struct {
	ID     int64           `json:"id"`
	Source feedback.Source `json:"source"`
	Author string          `json:"author"`
	Place  string          `json:"place"`
	URL    string          `json:"url"`
	// Excerpt is the start of its text.
	Excerpt string          `json:"excerpt"`
	Status  feedback.Status `json:"status"`
	Reason  string          `json:"reason"`
	// Label is nil if the model was not asked.
	Label *feedback.Label `json:"label"`
}

// ExplainedCheck is one check of the head commit.
type ExplainedCheck struct {
	Name  string              `json:"name"`
	State feedback.CheckState `json:"state"`
	URL   string              `json:"url"`
	// Note says why it does not count as others do.
	Note string `json:"note"`
}
