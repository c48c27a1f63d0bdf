package rules

import (
	"fmt"
	"slices"
	"strings"
	_ "time/tzdata" // Time zones must not depend on what the machine has installed.

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

const (
	spendName = "$spend"
	foldName  = "$fold"
	amongName = "$among"
)

var spendFunction = expr.Function(spendName, func(args ...any) (any, error) {
	return true, args[0].(*meter).spend(args[1].(int))
}, new(func(*meter, int) bool))

// amongFunction stands in for `in` on a diff's paths, which can be too many for a flat charge.
var amongFunction = expr.Function(amongName, func(args ...any) (any, error) {
	const pathsPerStep = 8
	paths := args[2].([]string)
	return slices.Contains(paths, args[1].(string)), args[0].(*meter).spend(len(paths) / pathsPerStep)
}, new(func(*meter, string, []string) bool))

var foldFunction = expr.Function(foldName, func(args ...any) (any, error) {
	if name := args[0].(string); fold(name) != name {
		return fold(name), nil
	}
	return args[0], nil // Already boxed, so the usual case does not allocate.
}, new(func(string) string))

// fold makes the spellings of a login or a repository equal.
func fold(name string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(name), "@"), "[bot]")
}

// rewriter turns a linted expression into a pure and metered one.
type rewriter struct{}

func (rewriter) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if n.Name == "now" {
			ast.Patch(node, passedTime(n.Arguments))
		} else if value, _ := constantOf(n); value != nil {
			ast.Patch(node, &ast.ConstantNode{Value: value})
		}
	case *ast.CallNode:
		expandClock(node, n)
	case *ast.PredicateNode:
		spend := call(spendName, &ast.IdentifierNode{Value: meterName}, &ast.IntegerNode{Value: costOf(n.Node)})
		n.Node = &ast.SequenceNode{Nodes: []ast.Node{spend, n.Node}}
	case *ast.BinaryNode:
		if n.Operator == "in" && strings.HasSuffix(fieldOf(n.Right), "paths") {
			ast.Patch(node, call(amongName, &ast.IdentifierNode{Value: meterName}, n.Left, n.Right))
		} else {
			ignoreCase(n)
		}
	}
}

func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}

// passedTime stands in for now() and now(zone), which would read the real clock.
func passedTime(zone []ast.Node) ast.Node {
	now := &ast.IdentifierNode{Value: nowName}
	if len(zone) == 0 {
		return now
	}
	in := &ast.MemberNode{Node: now, Property: &ast.StringNode{Value: "In"}, Method: true}
	return &ast.CallNode{Callee: in, Arguments: zone}
}

// constantOf evaluates duration, date and timezone ahead of time, so that a bad
// argument is found at load. It returns nil for any other function.
func constantOf(n *ast.BuiltinNode) (any, error) {
	example := map[string]string{"duration": "2d", "date": "2030-01-31", "timezone": "Europe/Paris"}[n.Name]
	if example == "" {
		return nil, nil
	}
	usage := fmt.Errorf("%s takes quoted text, as in %[1]s(%q)", n.Name, example)
	if len(n.Arguments) != 1 {
		return nil, usage
	}
	literal, ok := n.Arguments[0].(*ast.StringNode)
	if !ok {
		return nil, usage
	}
	if n.Name == "duration" {
		return ParseDuration(literal.Value)
	}
	value, err := expr.Eval(n.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a known %s; write it like %q", literal.Value, n.Name, example)
	}
	return value, nil
}

// costOf is the charge for one pass through a loop's body.
func costOf(body ast.Node) int {
	cost := 0
	ast.Walk(&body, visitFunc(func(node ast.Node) {
		cost++
		switch n := node.(type) {
		case *ast.BuiltinNode:
			cost += searchCost
		case *ast.CallNode:
			switch helperName(n) {
			case "glob":
				cost += searchCost * (len(n.Arguments) - 1)
			case "isTest":
				cost += searchCost
			}
		case *ast.BinaryNode:
			if n.Operator == "matches" || n.Operator == "contains" || n.Operator == "in" {
				cost += searchCost
			}
		}
	}))
	return cost
}

// ignoreCase lets logins, repositories and fixed words match as they do elsewhere in a policy.
func ignoreCase(n *ast.BinaryNode) {
	fact, literals := comparison(n)
	if fact == nil {
		foldMixedList(n)
		return
	}
	field := fieldOf(*fact)
	if isName(field) {
		*fact = call(foldName, *fact)
	}
	if isName(field) || words[field] != nil {
		for _, literal := range literals {
			literal.Value = fold(literal.Value)
		}
	}
}

func isName(field string) bool { return field == "author" || field == "repo" }

// foldMixedList is for a list of names and facts, such as .author in ["Bob", pr.author].
func foldMixedList(n *ast.BinaryNode) {
	list, ok := n.Right.(*ast.ArrayNode)
	if !ok || n.Operator != "in" || !isName(fieldOf(n.Left)) {
		return
	}
	n.Left = call(foldName, n.Left)
	for i, entry := range list.Nodes {
		if literal, ok := entry.(*ast.StringNode); ok {
			literal.Value = fold(literal.Value)
		} else {
			list.Nodes[i] = call(foldName, entry)
		}
	}
}
