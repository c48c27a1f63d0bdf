package workers

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

// midDispatch has an operator, and a worker whose agent waits.
func midDispatch(t *testing.T, policy keys) (s story, operator, first *world.Process) {
	s = begin(t, policy)
	first = s.worker("one", nil)
	s.Comment("Rename this.")
	s.Agent.Script(script{Wait: true})
	operator = s.Start("operator", "--json")
	s.atWork(1)
	s.Agent.Script(script{})
	return s, operator, first
}

var impatient = keys{"runner.heartbeat_timeout": "6s"}

func TestTheDispatchOfAKilledWorkerMoves(t *testing.T) {
	s, _, first := midDispatch(t, impatient)
	s.Until("the log", func() bool { return strings.Contains(s.Do("logs", world.Run), "scripted agent") })
	s.worker("two", nil)
	first.Kill()
	s.untilEnded(s.atWork(1))
	s.Until("another agent", func() bool { return len(s.Agent.Calls()) == 2 })
	s.fixedOnce(s.Agent.Calls()[1])
	s.Contains(s.Do("logs", world.Run), "afresh, since", "went silent")
}

func TestALateResultIsNeverPublished(t *testing.T) {
	s, _, first := midDispatch(t, impatient)
	s.Agent.Script(script{Shell: "until test -e " + filepath.Join(s.Dir, "go") + "; do sleep 0.1; done"})
	s.worker("two", nil)
	s.Check(first.Process.Signal(syscall.SIGSTOP))
	s.Agent.Release()
	second := s.atWork(2)

	// The first has a finished fix to deliver while the second is still at work.
	s.Check(first.Process.Signal(syscall.SIGCONT))
	s.Check(first.Process.Signal(syscall.SIGTERM))
	first.Exit(0)
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"queued", s.head})
	s.WriteFile("go", "")
	s.fixedOnce(second)
}

func TestADispatchOutlivesTheOperatorAndAWorkerDrains(t *testing.T) {
	s, operator, first := midDispatch(t, nil)
	operator.Kill()
	s.Until("the log, with no operator", func() bool { return strings.Contains(s.Do("logs", world.Run), "scripted agent") })
	s.Check(first.Process.Signal(syscall.SIGTERM))
	s.Until("the drain", func() bool { return strings.Contains(first.Err(), "taking no more") })
	s.Agent.Release()
	first.Exit(0)
	s.Tick()
	s.fixedOnce(s.atWork(1))
	s.Equal(len(s.Agent.Calls()), 1)
}

func TestADispatchOutlivesTheServer(t *testing.T) {
	s, operator, _ := midDispatch(t, keys{"runner.heartbeat_timeout": "10m"})
	s.server.Kill()
	s.Until("the alert", func() bool { return len(operator.Alerts()) > 0 })
	s.Agent.Release()
	s.server.Start()
	s.fixedOnce(s.atWork(1))
	s.Until("the recovery", func() bool { return len(operator.Alerts()) > 1 })
	s.Equal([]any{operator.Alerts(), len(s.Agent.Calls())}, []any{[]string{"escalate_blocked", "noop"}, 1})
}

func TestADispatchThatTheServerForgotIsSentAgain(t *testing.T) {
	s, _, _ := midDispatch(t, nil)
	s.server.Kill()
	s.server.Forget()
	s.server.Start()
	s.worker("two", nil)
	s.Until("another agent", func() bool { return len(s.Agent.Calls()) == 2 })
	s.fixedOnce(s.Agent.Calls()[1])
	s.untilEnded(s.Agent.Calls()[0])
}
