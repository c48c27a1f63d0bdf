package rules

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// Clock is the name under which Reads reports now, weekday and hour.
const Clock = "now()"

// Rules returns the rules in the order in which they run, the built-in ones last, and how many are the user's.
func (s *Set) Rules() (all []Rule, own int) {
	for _, rule := range s.rules {
		all = append(all, rule.Rule)
	}
	return all, len(all) - len(builtins())
}

// Fingerprint is the same for sets with the same rules. Filters are no part of it.
func (s *Set) Fingerprint() string { return s.fingerprint }

func fingerprintOf(rules []compiledRule) string {
	hash := fnv.New64a()
	for _, rule := range rules {
		fmt.Fprintf(hash, "%q", rule.Rule)
	}
	return strconv.FormatUint(hash.Sum64(), 36)
}

const (
	itemsFact = "feedback.items"
	diffGroup = "diff"
)

// Reads names the facts in a condition, in order: pr.draft, feedback.items[].bot, now().
func Reads(condition string) []string {
	tree, err := parser.Parse(condition)
	if err != nil {
		return nil
	}
	// aliases holds what `let p = pr` stands for.
	aliases := map[string]string{}
	ast.Walk(&tree.Node, visitFunc(func(node ast.Node) {
		if let, ok := node.(*ast.VariableDeclaratorNode); ok {
			aliases[let.Name] = let.Value.String()
		}
	}))
	var names []string
	ast.Walk(&tree.Node, visitFunc(func(node ast.Node) {
		if name := factIn(node, aliases); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}))
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, itemsFact+"[]") }) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == itemsFact })
	}
	return names
}

// durationFacts are the facts that grow as time passes.
var durationFacts = []string{"quiet_for", "waited_for", "bot_reviewing_for"}

// ReadsTime reports whether time alone could change what one of the user's rules or filters says.
func (s *Set) ReadsTime() bool { return s.readsTime }

func anyReadsTime(rules []Rule, filters []Filter) bool {
	return slices.ContainsFunc(filters, func(filter Filter) bool { return readsTime(filter.When) }) ||
		slices.ContainsFunc(rules, func(rule Rule) bool {
			return readsTime(rule.When) || slices.ContainsFunc(durationFacts, func(fact string) bool { return strings.Contains(rule.Reason, "."+fact+"}") })
		})
}

// readsTime errs towards yes: a group that holds a duration counts, unless another of its facts is picked at once.
func readsTime(condition string) bool {
	tree, err := parser.Parse(condition)
	if err != nil {
		return true
	}
	holdsDuration := func(node ast.Node) bool {
		name, ok := node.(*ast.IdentifierNode)
		return ok && (name.Value == "feedback" || name.Value == "pr")
	}
	uses := 0
	ast.Walk(&tree.Node, visitFunc(func(node ast.Node) {
		if name, ok := node.(*ast.IdentifierNode); holdsDuration(node) || factIn(node, nil) == Clock || ok && name.Value == "$env" {
			uses++
		}
		if field := fieldOf(node); field != "" && !slices.Contains(durationFacts, field) && holdsDuration(node.(*ast.MemberNode).Node) {
			uses--
		}
	}))
	return uses > 0
}

func factIn(node ast.Node, aliases map[string]string) string {
	switch n := node.(type) {
	case *ast.BuiltinNode:
		if n.Name == "now" {
			return Clock
		}
	case *ast.CallNode:
		if name := helperName(n); name == "weekday" || name == "hour" {
			return Clock
		}
	case *ast.MemberNode:
		field := fieldOf(n)
		group := cmp.Or(aliases[n.Node.String()], n.Node.String())
		if slices.ContainsFunc([]*scope{runScope, itemScope, guardScope}, func(s *scope) bool { return slices.Contains(s.facts[group], field) }) {
			return group + "." + field
		}
		if slices.Contains(itemScope.facts["item"], field) {
			return itemsFact + "[]." + field
		}
	}
	return ""
}

// Value writes out a fact that Reads found in a rule's condition.
func (f *Facts) Value(name string, now time.Time) string {
	if name == Clock {
		return now.Format("Monday 2006-01-02 15:04:05 -07:00")
	}
	if name == itemsFact {
		return fmt.Sprintf("[%d in all]", len(f.Feedback.Items))
	}
	if field, ok := strings.CutPrefix(name, itemsFact+"[]."); ok {
		values := make([]string, len(f.Feedback.Items))
		for i, item := range f.Feedback.Items {
			values[i] = written(reflect.ValueOf(item), field)
		}
		return "[" + strings.Join(values, ", ") + "]"
	}
	return written(reflect.ValueOf(*f), strings.Split(name, ".")...)
}

// Value writes out a fact that Reads found in a guard's condition. Of a diff's lists it gives only the start.
func (f *GuardFacts) Value(name string, now time.Time) string {
	const most = 5
	fact, inDiff := strings.CutPrefix(name, diffGroup+".")
	field, ok := fieldByTag(reflect.TypeFor[Diff](), fact)
	if !inDiff || !ok {
		return (&Facts{Run: f.Run, PR: f.PR, Feedback: Feedback{Items: f.Feedback.Items}}).Value(name, now)
	}
	value := reflect.ValueOf(f.Diff).FieldByIndex(field.Index)
	if value.Kind() == reflect.Slice && value.Len() > most {
		return fmt.Sprintf("%s, and %d more]", strings.TrimSuffix(written(value.Slice(0, most)), "]"), value.Len()-most)
	}
	return written(value)
}

func written(value reflect.Value, path ...string) string {
	for _, name := range path {
		field, ok := fieldByTag(value.Type(), name)
		if !ok {
			return "unknown"
		}
		value = value.FieldByIndex(field.Index)
	}
	switch v := value.Interface().(type) {
	case string:
		return strconv.Quote(v)
	case []string:
		quoted := make([]string, len(v))
		for i, text := range v {
			quoted[i] = strconv.Quote(text)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	case []Rename:
		pairs := make([]string, len(v))
		for i, rename := range v {
			pairs[i] = fmt.Sprintf("{from: %q, to: %q}", rename.From, rename.To)
		}
		return "[" + strings.Join(pairs, ", ") + "]"
	case time.Duration:
		return v.Truncate(time.Millisecond).String()
	}
	return fmt.Sprint(value.Interface())
}
