package rules

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// The limits of one expression. expr has no timeout, so loops are metered instead.
const (
	maxSourceBytes = 4096
	maxLoopCost    = 1_000_000
	// searchCost is the charge for one search through a text or a list; any other operation costs 1.
	searchCost = 50
)

var errTooCostly = errors.New("the expression does too much work; avoid loops inside loops")

// condition is a compiled `when`.
type condition struct {
	program *vm.Program
}

func compileCondition(source string, in *scope) (condition, []string) {
	if strings.TrimSpace(source) == "" {
		return condition{}, []string{"is missing; add a condition such as pr.draft"}
	}
	if len(source) > maxSourceBytes {
		return condition{}, []string{fmt.Sprintf("is %d bytes long and the limit is %d; split it", len(source), maxSourceBytes)}
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return condition{}, []string{explain(err)}
	}
	if problems := lint(tree.Node, in); problems != nil {
		return condition{}, problems
	}
	program, err := expr.Compile(source, expr.Env(in.env), expr.AsBool(), expr.WarnOnAny(),
		expr.Patch(daySpeller{}), expr.Patch(rewriter{}), spendFunction, foldFunction, amongFunction, globFunction, isTestFunction)
	if err != nil {
		return condition{}, []string{explain(err)}
	}
	return condition{program}, nil
}

// explain puts an error of expr on one line, with advice for the common ones.
func explain(err error) string {
	message, place := err.Error(), ""
	var located *file.Error
	if errors.As(err, &located) {
		message, place = located.Message, fmt.Sprintf(" at character %d", located.From+1)
	}
	switch {
	case strings.HasPrefix(message, "expected bool"):
		return `must be true or false; compare the value with something, as in pr.base == "main"`
	case strings.Contains(message, "mismatched types") && strings.Contains(message, "time.Duration"):
		place += `; write a length of time as duration("30s")`
	case strings.Contains(message, `Operator("=")`):
		place += "; compare with =="
	case strings.Contains(message, "literal not terminated"):
		place += "; close the quote, and if the condition holds a #, put all of it in single quotes"
	case strings.Contains(message, "token EOF"):
		place += "; the condition stops short, and if it holds a #, put all of it in single quotes"
	case strings.Contains(message, "unrecognized character"):
		place += "; use plain quotes and operators"
	}
	return oneLine(message) + place
}

// oneLine bounds a message that may quote a comment.
func oneLine(message string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(message), " "))
}

// meter counts the work done in the loops of one evaluation.
type meter struct {
	spent, budget int
}

func (m *meter) spend(cost int) error {
	if m.spent += cost; m.spent > m.budget {
		return errTooCostly
	}
	return nil
}

// machine evaluates conditions for one goroutine at a time.
type machine struct {
	vm    vm.VM
	meter meter
}

var machines = sync.Pool{New: func() any { return new(machine) }}

func borrowMachine() *machine { return machines.Get().(*machine) }

func (m *machine) release() { machines.Put(m) }

func (m *machine) test(c condition, env any) (bool, error) {
	return m.testWithin(maxLoopCost, c, env)
}

func (m *machine) testWithin(budget int, c condition, env any) (bool, error) {
	m.meter = meter{budget: budget}
	result, err := m.vm.Run(c.program, env)
	if err != nil {
		message, _, _ := strings.Cut(err.Error(), "\n")
		return false, errors.New(oneLine(message))
	}
	matched, ok := result.(bool)
	if !ok {
		return false, fmt.Errorf("the result is %T, not true or false", result)
	}
	return matched, nil
}
