package loop

import (
	"os"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestTheOperatorFollowsEditsAndOutlivesBadOnes(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	operator := w.Start("operator", "--json")
	untilPrinted(w, operator, "Close the file.")

	w.Auto(nil)
	w.Until("the first reply", func() bool { return len(w.PR.Posted()) == 1 })

	w.Auto(world.Keys{"feedback.quiet_perod": "1h"})
	untilPrinted(w, operator, "stays in force, in auto mode")
	w.Comment("Name the timeout.")
	w.Until("the second reply", func() bool { return len(w.PR.Posted()) == 2 })

	w.Policy(nil)
	untilPrinted(w, operator, "valid again")
	w.Comment("Drop this import.")
	untilPrinted(w, operator, "Drop this import.")
	stop(w, operator)
	w.Equal(operator.Alerts(), []string{ready, blocked, noop, ready})
	w.Contains(operator.Out(), "quiet_perod", "quiet_period")
	w.Equal(len(w.Agent.Calls()), 2)
}

func TestOneOperatorHasAHomeAndItsAgentOutlivesIt(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	w.Comment("Close the file.")
	operator := w.Start("operator")
	w.Until("the agent to start", func() bool { return len(w.Agent.Calls()) == 1 })

	w.Contains(w.Refused(1, "operator", "--once"), "another operator is already running", "REVIEWLOOP_HOME")
	w.Do("operator", "--once", "--dry-run")
	status := w.Status()
	w.Equal([]bool{status.OperatorRunning, status.Runs[0].Complete}, []bool{true, false})

	// A slow agent holds up no other run.
	w.Agent.Script(fixtures.AgentScript{})
	second := w.Repo.OpenPR(fixtures.PRSpec{})
	second.Inline(fixtures.Post{Body: "Name the timeout."})
	untilPrinted(w, operator, second.ID()+" pushed")

	w.Check(operator.Process.Signal(os.Interrupt))
	w.Lacks(operator.Exit(0).Err(), "level=ERROR")
	w.Equal(w.Statuses(), "queued addressed")

	w.Agent.Release()
	w.Tick()
	w.Equal(w.Statuses(), "addressed addressed")
	w.Equal([]int{len(w.Agent.Calls()), len(w.PR.Posted()), len(second.Posted())}, []int{2, 1, 1})
}

func TestAKilledOperatorLeavesItsHomeFree(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.Comment("Close the file.")
	w.MidRun(fixtures.AgentScript{}).Kill()
	w.Agent.Release()
	w.Tick()
	w.Equal([]int{len(w.Agent.Calls()), len(w.PR.Posted())}, []int{1, 1})
}

func TestTheDemoTellsItsStoryAndLeavesNothing(t *testing.T) {
	w := world.New(t)
	scratch := t.TempDir()
	w.Env = append(w.Env, "TMPDIR="+scratch)
	before := filesIn(w, w.Home)
	rest := w.Do("demo")
	for _, beat := range []string{
		"Scripted:", "reviewloop fix acme/shop#1", "stranger has no write permission", "asks for nothing", "mode: auto", "1 item addressed", "the cap of 1 dispatch", "if not prices", "Addressed in",
		"the guard workflows holds it", "reviewloop diff acme/shop#2", ".github/workflows/ci.yml", "continue-on-error", "reviewloop revise acme/shop#2",
	} {
		w.Contains(rest, beat)
		_, rest, _ = strings.Cut(rest, beat)
	}
	w.Equal(len(filesIn(w, scratch)), 0)
	w.Equal(filesIn(w, w.Home), before)
	w.Equal([]int{w.GitHub.Stats().Requests, len(w.Slack.Messages())}, []int{0, 0})
}
