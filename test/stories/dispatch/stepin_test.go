package dispatch

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestWorkWaitsUntilAPersonDiscardsOrPublishesIt(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"})
	s.Comment("Check the error.")
	s.Agent.Script(script{Reply: "Now it is checked."})
	base := s.PR.Head()
	s.Equal(s.Tick(), []string{"escalate_guidance"})
	s.Do("discard", world.Run)
	s.Equal(s.Statuses(), "held")
	s.keptTheFix(s.clone())

	s.Do("review", "approve", "1")
	s.Tick()
	s.Contains(s.Do("diff", world.Run), "+fix ", "Now it is checked.")
	s.Equal(s.PR.Head(), base)
	s.Equal(s.PR.Posted(), []fixtures.Posted{})

	theirs := s.PR.Push(files{"theirs.txt": "theirs\n"})
	s.Do("publish", world.Run)
	s.Equal(s.PR.Git("rev-parse", s.PR.Head()+"^"), theirs)
	s.Contains(s.Refused(1, "publish", world.Run), "nothing waits")
	s.Equal(len(s.PR.Posted()), 1)
}

func TestSwitchingToAssistMidRunHoldsThePushAndSwitchingBackDoesNotReleaseIt(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	base := s.PR.Head()
	tick := s.MidRun(script{})
	s.Policy(nil)
	s.Contains(s.finish(tick), "auto mode was switched off")

	s.Auto(nil)
	s.Tick()
	s.Equal(s.Statuses(), "queued")
	s.Equal(s.PR.Head(), base)
}

func TestLogsFollowAnAgentUntilItIsStopped(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	base := s.PR.Head()
	tick := s.MidRun(script{Shell: `printf '\033]0;title\007thinking\n'`})
	logs := s.Start("logs", "-f", world.Run)
	s.Until("the agent's words", func() bool { return strings.Contains(logs.Out(), "thinking") })
	s.Equal(logs.Ended(), false)

	s.Contains(s.Do("stop", world.Run), "No agent is at work")
	tick.Exit(0)
	s.Contains(logs.Exit(0).Out(), "stopped")
	s.Lacks(logs.Out(), "\033")
	s.Equal(s.Statuses(), "held")
	s.Equal(s.PR.Head(), base)
	s.keptTheFix(s.clone())
	s.Contains(s.Refused(1, "stop", world.Run), "reviewloop pause")
}

func TestNothingStartsWhilePausedOrTakenOver(t *testing.T) {
	s := begin(t, keys{"feedback.reply": false})
	s.Comment("Check the error.")
	s.Do("pause", "--for", "1h")
	s.Contains(s.order(1), "paused")
	s.Do("resume")

	tick := s.MidRun(script{})
	dir := s.untilEdited()
	s.Contains(s.Do("takeover", world.Run), dir, "refs/reviewloop/backup/")
	tick.Exit(0)
	s.Comment("Close the file.")
	s.Tick()
	s.Equal(len(s.Agent.Calls()), 1)

	s.git(dir, "commit", "--quiet", "--allow-empty", "--message", "By hand")
	s.git(dir, "push", "--quiet")
	s.Do("resume", world.Run)
	s.Agent.Script(script{})
	s.Tick()
	s.Equal(s.Statuses(), "held addressed")
	s.Equal(s.PR.Git("log", "-1", "--format=%s", s.PR.Head()+"^"), "By hand")
}
