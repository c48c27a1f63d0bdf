package rules

import (
	_ "embed" // For the built-in guards.
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// GuardList is guards that stand together in a policy.
type GuardList struct {
	// Name is "guards", or a path that ends in ".guards".
	Name   string
	Guards []Guard
}

//go:embed builtin_guards.yaml
var builtinGuardsYAML []byte

// BuiltInGuards returns the guards that run after the user's.
func BuiltInGuards() []Guard {
	var guards []Guard
	for _, guard := range builtinGuards() {
		guards = append(guards, guard.Guard)
	}
	return guards
}

var builtinGuards = sync.OnceValue(func() []compiledGuard {
	list := GuardList{Name: "guards"}
	if err := yaml.Unmarshal(builtinGuardsYAML, &list.Guards); err != nil {
		panic(err)
	}
	c := compiler{taken: map[string]string{}}
	compiled := c.guards(list, nil)
	if c.mistakes != nil {
		panic(&Error{c.mistakes})
	}
	for i := range compiled {
		compiled[i].builtIn = true
	}
	return compiled
})

// CompileGuards checks the user's guards and puts the built-in ones after them. Its error is an *Error.
func CompileGuards(lists ...GuardList) (*GuardSet, error) {
	c, set := compiler{taken: map[string]string{}}, &GuardSet{}
	var liftable []string
	for _, guard := range builtinGuards() {
		c.taken["guards/"+guard.Name], liftable = "a built-in guard", append(liftable, guard.Name)
	}
	total := 0
	for _, list := range lists {
		total += len(list.Guards)
	}
	if !c.tooMany("guards", total) {
		for _, list := range lists {
			set.guards = append(set.guards, c.guards(list, liftable)...)
		}
	}
	if c.mistakes != nil {
		return nil, &Error{c.mistakes}
	}
	set.guards = append(set.guards, builtinGuards()...)
	return set, nil
}

func (c *compiler) guards(list GuardList, liftable []string) []compiledGuard {
	compiled := make([]compiledGuard, len(list.Guards))
	for i, guard := range list.Guards {
		c.begin(list.Name, i, guard.Name)
		condition := c.condition(guard.When, guardScope)
		guard.Action = c.word("action", guard.Action, Hold, Allow)
		if guard.Action == Hold && guard.Lifts != nil {
			c.fail("lifts", "only a guard with action: allow lifts others; change the action, or remove this")
		}
		guard.Lifts = slices.Clone(guard.Lifts)
		for j, name := range guard.Lifts {
			guard.Lifts[j] = c.wordAs("lifts", "built-in guard", name, liftable)
		}
		reason, err := parseTemplate[GuardFacts](guard.Reason, guardScope)
		if err != nil {
			c.fail("reason", "%v", err)
		}
		compiled[i] = compiledGuard{Guard: guard, list: list.Name, condition: condition, reason: reason}
	}
	return compiled
}
