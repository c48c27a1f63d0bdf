package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// helpers are the functions that we add to expr's.
var helpers = []string{"glob", "isTest", "weekday", "hour"}

var weekdays = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")

// helperName returns the name of the helper that a node calls, or "".
func helperName(node ast.Node) string {
	if call, ok := node.(*ast.CallNode); ok {
		if callee, ok := call.Callee.(*ast.IdentifierNode); ok && slices.Contains(helpers, callee.Value) {
			return callee.Value
		}
	}
	return ""
}

var globFunction = expr.Function("glob", func(args ...any) (any, error) {
	path := args[0].(string)
	return path != "" && slices.ContainsFunc(args[1:], func(pattern any) bool { return doublestar.MatchUnvalidated(pattern.(string), path) }), nil
}, new(func(string, ...string) bool))

// maxBraces bounds a pattern's alternatives, which multiply.
const maxBraces = 4

func checkGlob(call *ast.CallNode) error {
	usage := errors.New(`glob takes a path and quoted patterns, as in glob(item.path, "docs/**", "**/*.md")`)
	if len(call.Arguments) < 2 {
		return usage
	}
	for _, argument := range call.Arguments[1:] {
		switch pattern, ok := argument.(*ast.StringNode); {
		case !ok:
			return usage
		case !doublestar.ValidatePattern(pattern.Value):
			return fmt.Errorf("%.60q is not a valid pattern; close each [ and {", pattern.Value)
		case strings.HasPrefix(pattern.Value, "!"):
			return fmt.Errorf(`%.60q does not negate; write not glob(item.path, "docs/**")`, pattern.Value)
		case strings.Count(pattern.Value, "{") > maxBraces:
			return fmt.Errorf("%.60q has more than %d groups in braces; give several patterns instead", pattern.Value, maxBraces)
		case strings.HasPrefix(pattern.Value, "/") || strings.HasPrefix(pattern.Value, "./") || strings.HasSuffix(pattern.Value, "/"):
			return fmt.Errorf(`%.60q can never match: a path names a file from the repository's root, so write it like "docs/**"`, pattern.Value)
		}
	}
	return nil
}

// zoneOf returns the arguments for passedTime that a call of weekday or hour stands for.
func zoneOf(call *ast.CallNode) ([]ast.Node, error) {
	if len(call.Arguments) == 0 {
		return nil, nil
	}
	name, ok := call.Arguments[0].(*ast.StringNode)
	if !ok || len(call.Arguments) > 1 {
		return nil, fmt.Errorf(`%s takes nothing, or a quoted time zone as in %[1]s("Europe/Paris")`, helperName(call))
	}
	zone, err := time.LoadLocation(name.Value)
	if err != nil {
		return nil, fmt.Errorf(`%.60q is not a known time zone; write it like "Europe/Paris"`, name.Value)
	}
	return []ast.Node{&ast.ConstantNode{Value: zone}}, nil
}

func checkHelper(call *ast.CallNode) (err error) {
	switch helperName(call) {
	case "glob":
		err = checkGlob(call)
	case "weekday", "hour":
		_, err = zoneOf(call)
	}
	return err
}

// expandClock spells weekday and hour out, so that they read the time that is passed in.
func expandClock(node *ast.Node, call *ast.CallNode) {
	zone, _ := zoneOf(call)
	switch helperName(call) {
	case "weekday":
		ast.Patch(node, method(method(passedTime(zone), "Weekday"), "String"))
	case "hour":
		ast.Patch(node, method(passedTime(zone), "Hour"))
	}
}

func method(owner ast.Node, name string) ast.Node {
	return &ast.CallNode{Callee: &ast.MemberNode{Node: owner, Property: &ast.StringNode{Value: name}, Method: true}}
}

// daysIn returns the quoted days that a node compares weekday with.
func daysIn(n *ast.BinaryNode) (days []*ast.StringNode) {
	other := n.Right
	if helperName(n.Right) == "weekday" {
		other = n.Left
	} else if helperName(n.Left) != "weekday" {
		return nil
	}
	operands := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok {
		operands = list.Nodes
	} else if n.Operator != "==" && n.Operator != "!=" {
		return nil
	}
	for _, operand := range operands {
		if day, ok := operand.(*ast.StringNode); ok {
			days = append(days, day)
		}
	}
	return days
}

// dayNamed returns "Monday" for monday or Mon, and "" for what is no day.
func dayNamed(name string) string {
	for _, day := range weekdays {
		if strings.EqualFold(name, day) || strings.EqualFold(name, day[:3]) {
			return day
		}
	}
	return ""
}

// daySpeller writes days in full. It runs before the rewriter, which takes the calls of weekday away.
type daySpeller struct{}

func (daySpeller) Visit(node *ast.Node) {
	if n, ok := (*node).(*ast.BinaryNode); ok {
		for _, day := range daysIn(n) {
			day.Value = dayNamed(day.Value)
		}
	}
}
