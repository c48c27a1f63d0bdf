package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/reviewloop/reviewloop/intents"
)

// functions lists those of expr's whose work is in proportion to their input.
var functions = strings.Fields(`all any none one count filter map find sum len first last min max mean
	abs ceil floor round int float string lower upper trim trimPrefix trimSuffix split join indexOf
	hasPrefix hasSuffix now duration date timezone`)

// words holds the values of the facts that have only a few. Comparing one with
// anything else is a typo that would never match.
var words = map[string][]string{
	"source":   {"inline", "review", "conversation", "typed", "check", "conflict"},
	"severity": {"critical", "major", "minor", "nit"},
	"intent":   {string(intents.ReviewFeedbackReady), string(intents.Noop), string(intents.EscalateGuidance)},
	"mode":     {assist, auto},

	"checks":    {"none", "pending", "passing", "failing"},
	"mergeable": {"mergeable", "conflicting", "unknown"},
}

// Words returns the values that a fact with the given last name can have, or nil if it is free text.
func Words(field string) []string { return slices.Clone(words[field]) }

type visitFunc func(ast.Node)

func (f visitFunc) Visit(node *ast.Node) { f(*node) }

// linter finds every unknown name in an expression, where expr stops at the
// first, and whatever would escape the meter or fail only when run.
type linter struct {
	scope *scope
	// bound holds the names from `let`, and excused the nodes that their parent accounts for.
	bound    map[string]bool
	excused  map[ast.Node]bool
	problems []string
}

func lint(root ast.Node, in *scope) []string {
	l := linter{scope: in, bound: map[string]bool{}, excused: map[ast.Node]bool{}}
	ast.Walk(&root, visitFunc(l.survey))
	ast.Walk(&root, visitFunc(l.check))
	return l.problems
}

func (l *linter) fail(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); !slices.Contains(l.problems, problem) {
		l.problems = append(l.problems, problem)
	}
}

func (l *linter) survey(node ast.Node) {
	switch n := node.(type) {
	case *ast.VariableDeclaratorNode:
		l.bound[n.Name] = true
	case *ast.CallNode:
		l.excused[n.Callee] = true
	case *ast.BinaryNode:
		if n.Operator == "in" {
			l.excused[n.Right] = isRange(n.Right)
		}
	}
}

func isRange(node ast.Node) bool {
	binary, ok := node.(*ast.BinaryNode)
	return ok && binary.Operator == ".."
}

func (l *linter) check(node ast.Node) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		l.checkName(n)
	case *ast.MemberNode:
		l.checkFact(n)
	case *ast.CallNode:
		if err := checkHelper(n); err != nil {
			l.fail("%v", err)
		}
	case *ast.BuiltinNode:
		if !slices.Contains(functions, n.Name) {
			l.fail("the function %s is not available; use one of %s", n.Name, strings.Join(slices.Concat(functions, helpers), ", "))
		} else if _, err := constantOf(n); err != nil {
			l.fail("%v", err)
		}
	case *ast.BinaryNode:
		l.checkOperator(n)
	}
}

func (l *linter) checkName(n *ast.IdentifierNode) {
	name := n.Value
	switch {
	case l.excused[n] && slices.Contains(helpers, name):
	case l.excused[n]:
		l.fail("unknown function %s; %s", name, suggest(name, slices.Concat(functions, helpers)))
	case l.bound[name] || l.scope.facts[name] != nil:
	case slices.Contains(helpers, name):
		l.fail("%s is a function; write %[1]s()", name)
	case name == diffGroup:
		l.fail("diff is not available here: there is none until the agent has worked; write a guard instead")
	case runScope.facts[name] != nil || itemScope.facts[name] != nil:
		l.fail("%s is not available here: %s", name, l.scope.elsewhere)
	case slices.Contains([]string{"and", "or", "not", "true", "false"}, strings.ToLower(name)):
		l.fail("unknown name %s; write it in lower case", name)
	default:
		l.fail("unknown name %s; %s", name, l.scope.adviseOnFact("", name))
	}
}

func (l *linter) checkFact(n *ast.MemberNode) {
	field := fieldOf(n)
	if field == "" {
		return
	}
	switch owner := n.Node.(type) {
	case *ast.IdentifierNode:
		if known := l.scope.facts[owner.Value]; known != nil && !slices.Contains(known, field) {
			l.fail("unknown fact %s.%s; %s", owner.Value, field, l.scope.adviseOnFact(owner.Value, field))
		}
	case *ast.PointerNode:
		if known := l.scope.entryFields(); !n.Method && !slices.Contains(known, field) {
			l.fail("an item has no .%s; %s", field, suggest(field, known))
		}
	}
}

func (l *linter) checkOperator(n *ast.BinaryNode) {
	if _, literal := n.Right.(*ast.StringNode); n.Operator == "matches" && !literal {
		l.fail("the pattern after matches must be written out in quotes")
	}
	if isRange(n) && !l.excused[n] {
		l.fail("a range can only follow in, as in pr.number in 1..100")
	}
	from, fromIsNumber := n.Left.(*ast.IntegerNode)
	if to, ok := n.Right.(*ast.IntegerNode); ok && fromIsNumber && isRange(n) && from.Value > to.Value {
		l.fail("%d..%d runs backwards and holds nothing; for what lies outside, write not in %d..%d", from.Value, to.Value, to.Value+1, from.Value-1)
	}
	for _, day := range daysIn(n) {
		if dayNamed(day.Value) == "" {
			l.fail("weekday is never %q; %s", day.Value, suggest(day.Value, weekdays))
		}
	}
	fact, literals := comparison(n)
	if fact == nil {
		return
	}
	field := fieldOf(*fact)
	for _, literal := range literals {
		if known := words[field]; known != nil && literal.Value != "" && !slices.Contains(known, strings.ToLower(literal.Value)) {
			l.fail("%s is never %q; %s", field, literal.Value, suggest(literal.Value, known))
		}
	}
}

// fieldOf returns "draft" for pr.draft, and "" for a node that reads no field.
func fieldOf(node ast.Node) string {
	if member, ok := node.(*ast.MemberNode); ok {
		if name, ok := member.Property.(*ast.StringNode); ok {
			return name.Value
		}
	}
	return ""
}

// comparison takes apart a test of a fact against quoted text: ==, != or in a
// list. For anything else the fact is nil.
func comparison(n *ast.BinaryNode) (fact *ast.Node, literals []*ast.StringNode) {
	fact, other := &n.Left, n.Right
	var operands []ast.Node
	switch n.Operator {
	case "==", "!=":
		if fieldOf(*fact) == "" {
			fact, other = &n.Right, n.Left
		}
		operands = []ast.Node{other}
	case "in":
		if list, ok := other.(*ast.ArrayNode); ok {
			operands = list.Nodes
		}
	}
	for _, operand := range operands {
		literal, ok := operand.(*ast.StringNode)
		if !ok {
			return nil, nil
		}
		literals = append(literals, literal)
	}
	if literals == nil || fieldOf(*fact) == "" {
		return nil, nil
	}
	return fact, literals
}
