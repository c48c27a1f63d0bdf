package rules

import (
	_ "embed" // For the built-in rules.
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/intents"
)

// maxEntries bounds the rules, the filters, and the guards.
const maxEntries = 200

// Mistake is one thing wrong with a rule, a filter or a guard.
type Mistake struct {
	// List is "rules", "filters", "agents" or the Name of a GuardList, and Index the place in it, from 0.
	List  string
	Index int
	Name  string
	// Field is the key at fault, such as "when".
	Field   string
	Message string
}

// Error lists every mistake that Compile or CompileGuards found.
type Error struct {
	Mistakes []Mistake
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Mistakes))
	for i, m := range e.Mistakes {
		lines[i] = fmt.Sprintf("%s[%d].%s (%q): %s", m.List, m.Index, m.Field, m.Name, m.Message)
	}
	return strings.Join(lines, "\n")
}

//go:embed builtin.yaml
var builtinYAML []byte

var builtins = sync.OnceValue(func() []compiledRule {
	var rules []Rule
	if err := yaml.Unmarshal(builtinYAML, &rules); err != nil {
		panic(err)
	}
	c := compiler{taken: map[string]string{}}
	compiled := c.rules(rules)
	if c.mistakes != nil {
		panic(&Error{c.mistakes})
	}
	for i := range compiled {
		compiled[i].builtIn = true
	}
	return compiled
})

// Compile checks the user's rules and filters and puts the built-in rules after
// them. Its error is an *Error.
func Compile(rules []Rule, filters []Filter) (*Set, error) {
	c := compiler{taken: map[string]string{}}
	for _, rule := range builtins() {
		c.taken["rules/"+rule.Name] = "a built-in rule"
	}
	set := &Set{filters: c.filters(filters), rules: append(c.rules(rules), builtins()...)}
	if c.mistakes != nil {
		return nil, &Error{c.mistakes}
	}
	set.traces, set.fingerprint = tracesOf(set.rules), fingerprintOf(set.rules)
	set.readsTime = anyReadsTime(rules, filters)
	return set, nil
}

type compiler struct {
	// taken says who has each name.
	taken    map[string]string
	at       Mistake
	mistakes []Mistake
}

func (c *compiler) fail(field, format string, args ...any) {
	mistake := c.at
	mistake.Field, mistake.Message = field, fmt.Sprintf(format, args...)
	c.mistakes = append(c.mistakes, mistake)
}

func (c *compiler) rules(rules []Rule) []compiledRule {
	if c.tooMany("rules", len(rules)) {
		return nil
	}
	compiled := make([]compiledRule, len(rules))
	for i, rule := range rules {
		c.begin("rules", i, rule.Name)
		condition := c.condition(rule.When, runScope)
		rule.Intent = c.intent(rule.Intent)
		if rule.Mode != "" {
			rule.Mode = c.word("mode", rule.Mode, assist, auto)
		}
		if rule.Reason == "" {
			rule.Reason = "rule " + rule.Name + " matched"
		}
		reason, err := parseTemplate[Facts](rule.Reason, runScope)
		if err != nil {
			c.fail("reason", "%v", err)
		}
		compiled[i] = compiledRule{Rule: rule, condition: condition, reason: reason}
	}
	return compiled
}

func (c *compiler) filters(filters []Filter) []compiledFilter {
	if c.tooMany("filters", len(filters)) {
		return nil
	}
	compiled := make([]compiledFilter, len(filters))
	for i, filter := range filters {
		c.begin("filters", i, filter.Name)
		condition := c.condition(filter.When, itemScope)
		filter.Action = c.word("action", filter.Action, Ignore, Hold)
		compiled[i] = compiledFilter{Filter: filter, condition: condition}
	}
	return compiled
}

func (c *compiler) tooMany(list string, count int) bool {
	if count > maxEntries {
		c.at = Mistake{List: list, Index: maxEntries}
		c.fail("name", "there are %d %s and the limit is %d; join some with ||", count, list, maxEntries)
	}
	return count > maxEntries
}

var validName = regexp.MustCompile(`^[^\p{Cc}\p{Zl}\p{Zp}]{1,64}$`)

// begin moves on to an entry and checks its name, which appears in alerts and traces.
func (c *compiler) begin(list string, index int, name string) {
	c.at = Mistake{List: list, Index: index, Name: name}
	kind := list[strings.LastIndex(list, ".")+1:] // The lists of guards share their names.
	key := kind + "/" + strings.ToLower(name)
	switch {
	case strings.TrimSpace(name) == "":
		c.fail("name", "is missing; add one such as ask-on-drafts")
	case !validName.MatchString(name):
		c.fail("name", "use one line of up to 64 characters; longer words can go in a comment")
	case c.taken[key] != "":
		c.fail("name", "%q is already the name of %s; choose another", name, c.taken[key])
	default:
		c.taken[key] = fmt.Sprintf("%s[%d]", list, index)
	}
}

func (c *compiler) condition(source string, in *scope) condition {
	compiled, problems := compileCondition(source, in)
	for _, problem := range problems {
		c.fail("when", "%s", problem)
	}
	return compiled
}

func (c *compiler) intent(name intents.Intent) intents.Intent {
	return intents.Intent(c.word("intent", string(name), string(intents.Noop), string(intents.ReviewFeedbackReady),
		string(intents.EscalateGuidance), string(intents.EscalateBlocked), string(intents.CIFailed), string(intents.MergeConflict), string(intents.ReadyToMerge)))
}

func (c *compiler) word(field, value string, choices ...string) string {
	return c.wordAs(field, field, value, choices)
}

func (c *compiler) wordAs(field, noun, value string, choices []string) string {
	word := strings.ToLower(strings.TrimSpace(value))
	if word == "" {
		c.fail(field, "is missing; use one of %s", strings.Join(choices, ", "))
	} else if !slices.Contains(choices, word) {
		c.fail(field, "unknown %s %.60q; %s", noun, value, suggest(word, choices))
	}
	return word
}
