package rules

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/spelling"
)

// Names that only rewritten expressions use.
const (
	nowName   = "$now"
	meterName = "$meter"
)

// The environments hold values, not pointers, which lets expr read a fact without allocating.
type runEnv struct {
	Run      Run       `expr:"run"`
	PR       PR        `expr:"pr"`
	Feedback Feedback  `expr:"feedback"`
	Policy   Policy    `expr:"policy"`
	Now      time.Time `expr:"$now"`
	Meter    *meter    `expr:"$meter"`
}

type itemEnv struct {
	Run   Run       `expr:"run"`
	PR    PR        `expr:"pr"`
	Item  Item      `expr:"item"`
	Now   time.Time `expr:"$now"`
	Meter *meter    `expr:"$meter"`
}

type guardEnv struct {
	Run      Run       `expr:"run"`
	PR       PR        `expr:"pr"`
	Feedback Batch     `expr:"feedback"`
	Diff     Diff      `expr:"diff"`
	Now      time.Time `expr:"$now"`
	Meter    *meter    `expr:"$meter"`
}

type modeEnv struct {
	Run   Run       `expr:"run"`
	PR    PR        `expr:"pr"`
	Now   time.Time `expr:"$now"`
	Meter *meter    `expr:"$meter"`
}

// scope is what one kind of expression can read.
type scope struct {
	env any
	// facts holds the fields of each group, such as "pr".
	facts map[string][]string
	// elsewhere is the advice for reading a group that only another scope has.
	elsewhere string
}

var (
	runScope  = newScope(runEnv{}, "a rule sees a whole run, so reach items with any(feedback.items, .bot) and the like")
	itemScope = newScope(itemEnv{}, "a filter sees only item, pr and run; write a rule instead")

	modeScope  = newScope(modeEnv{}, "auto_when must hold until the reply is posted, so it sees only the pull request and which run it is; write a rule with mode: assist instead")
	guardScope = newScope(guardEnv{}, "a guard sees diff, feedback.items, pr and run, so reach items with any(feedback.items, .bot) and the like")
)

func newScope(env any, elsewhere string) *scope {
	s := &scope{env: env, facts: map[string][]string{}, elsewhere: elsewhere}
	for group := range reflect.TypeOf(env).Fields() {
		name := group.Tag.Get("expr")
		if strings.HasPrefix(name, "$") {
			continue
		}
		for field := range group.Type.Fields() {
			s.facts[name] = append(s.facts[name], field.Tag.Get("expr"))
		}
	}
	return s
}

// entryFields lists the fields of what a loop can go through.
func (s *scope) entryFields() []string {
	if s == guardScope {
		return slices.Concat(itemScope.facts["item"], []string{"from", "to"})
	}
	return itemScope.facts["item"]
}

func (s *scope) groups() []string { return slices.Sorted(maps.Keys(s.facts)) }

// adviseOnFact finds what was meant by a field, in its group or in another.
func (s *scope) adviseOnFact(group, field string) string {
	for _, other := range s.groups() {
		if slices.Contains(s.facts[other], field) {
			return fmt.Sprintf("did you mean %s.%s?", other, field)
		}
	}
	if s.facts[group] == nil {
		return suggest(field, s.groups()) + " (text goes in double quotes)"
	}
	if near := spelling.Nearest(field, s.facts[group]); near != "" {
		return fmt.Sprintf("did you mean %s.%s?", group, near)
	}
	return fmt.Sprintf("%s has %s", group, strings.Join(s.facts[group], ", "))
}

func suggest(word string, choices []string) string {
	if near := spelling.Nearest(word, choices); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}
