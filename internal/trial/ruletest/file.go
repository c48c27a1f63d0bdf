// Package ruletest runs a user's test cases for a policy through the real
// screening, rules, gate and guards, on a clock of its own and with nothing stored.
package ruletest

import (
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// File is a valid file of test cases.
type File struct {
	Path  string
	Cases []*Case
}

type document struct {
	Policy *yaml.Node `yaml:"policy"`
	Tests  []*Case    `yaml:"tests"`
}

// place is where a mapping starts. The reader fills it in.
type place struct{ line int }

func (p *place) setLine(line int) { p.line = line }

// Case is one test: bare facts with what to expect of them, or a timeline.
type Case struct {
	place
	Name   string     `yaml:"name"`
	Policy *yaml.Node `yaml:"policy"`
	At     *time.Time `yaml:"at"`

	Facts  *yaml.Node       `yaml:"facts"`
	Expect *factExpectation `yaml:"expect"`
	Steps  []*step          `yaml:"steps"`

	policy *policy.Policy
	facts  bareFacts
}

type bareFacts struct {
	Run      rules.Run      `yaml:"run"`
	PR       rules.PR       `yaml:"pr"`
	Feedback rules.Feedback `yaml:"feedback"`
	Policy   rules.Policy   `yaml:"policy"`
	Item     *rules.Item    `yaml:"item"`
	Diff     []*fileChange  `yaml:"diff"`
}

// verdictExpectation is what either kind of case can expect of the rules.
type verdictExpectation struct {
	Intent *string `yaml:"intent" oneof:"noop review_feedback_ready escalate_guidance escalate_blocked ci_failed merge_conflict ready_to_merge"`
	Rule   *string `yaml:"rule"`
	Mode   *string `yaml:"mode" oneof:"assist auto"`
	// Failed names the rules that cannot be evaluated. Any other that cannot fails the case.
	Failed *[]string `yaml:"failed"`
}

type factExpectation struct {
	place
	Verdict verdictExpectation `yaml:",inline"`
	Filter  *string            `yaml:"filter"`
	Action  *string            `yaml:"action" oneof:"ignore hold none"`
	Guards  *[]string          `yaml:"guards"`
}

type stepExpectation struct {
	place
	Verdict    verdictExpectation `yaml:",inline"`
	Gate       *string            `yaml:"gate" oneof:"none open cap concurrency paused busy untrusted rounds daily retry"`
	Statuses   map[string]string  `yaml:"statuses" oneof:"new queued addressed answered declined held ignored"`
	Guards     *[]string          `yaml:"guards"`
	Agent      *string            `yaml:"agent"`
	Dispatches *int               `yaml:"dispatches"`
	Alerts     *[]string          `yaml:"alerts" oneof:"review_feedback_ready escalate_guidance escalate_blocked ci_failed merge_conflict ready_to_merge"`
}

// step is what happens before one tick, in the order of the fields, and what to expect after it.
type step struct {
	place
	Run string `yaml:"run"`

	Agent     string            `yaml:"agent" oneof:"fixed answered declined needs_human failed"`
	Diff      []*fileChange     `yaml:"diff"`
	Publish   *bool             `yaml:"publish"`
	PR        *prChange         `yaml:"pr"`
	Push      bool              `yaml:"push"`
	Checks    map[string]string `yaml:"checks" oneof:"pending passing failing"`
	ReviewBot string            `yaml:"review_bot" oneof:"running done"`
	Comments  []*comment        `yaml:"comment"`
	Edit      map[string]string `yaml:"edit"`
	Resolve   []string          `yaml:"resolve"`
	Delete    []string          `yaml:"delete"`
	Labels    []*label          `yaml:"label"`
	Approve   []string          `yaml:"approve"`
	Ignore    []string          `yaml:"ignore"`
	Pause     *bool             `yaml:"pause"`
	Wait      time.Duration     `yaml:"wait"`

	Expect *stepExpectation `yaml:"expect"`
}

type prChange struct {
	Title     *string   `yaml:"title"`
	Author    *string   `yaml:"author"`
	Branch    *string   `yaml:"branch"`
	Base      *string   `yaml:"base"`
	Labels    *[]string `yaml:"labels"`
	Draft     *bool     `yaml:"draft"`
	Fork      *bool     `yaml:"fork"`
	Approved  *bool     `yaml:"approved"`
	Open      *bool     `yaml:"open"`
	Mergeable *string   `yaml:"mergeable" oneof:"mergeable conflicting unknown"`
	Ticket    *string   `yaml:"ticket"`
	TaskType  *string   `yaml:"task_type" oneof:"review"`

	DefaultBranch *bool `yaml:"default_branch"`
}

type comment struct {
	place
	Name     string        `yaml:"name"`
	Run      string        `yaml:"run"`
	Author   string        `yaml:"author"`
	CanWrite *bool         `yaml:"can_write"`
	Source   string        `yaml:"source" oneof:"inline review conversation"`
	Path     string        `yaml:"path"`
	Line     int           `yaml:"line"`
	Body     string        `yaml:"body"`
	Severity string        `yaml:"severity" oneof:"critical major minor nit"`
	Outdated bool          `yaml:"outdated"`
	Age      time.Duration `yaml:"age"`
}

type label struct {
	place
	Item       string   `yaml:"item"`
	Intent     string   `yaml:"intent" oneof:"review_feedback_ready noop escalate_guidance error"`
	Confidence *float64 `yaml:"confidence"`
}
