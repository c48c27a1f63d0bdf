package dispatch

import (
	"os"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

// codex returns a program that stands in for Codex. It notes its arguments in the file calls, and then runs the lines.
func (s story) codex(lines string) []string {
	program := s.WriteFile("codex", "#!/bin/sh\ncat >/dev/null\necho \"$*\" >>"+s.Dir+"/calls\n"+lines)
	s.Check(os.Chmod(program, 0o700))
	return []string{program}
}

func TestAFallbackCarriesOnFromTheWorkOfAnAgentAtItsLimit(t *testing.T) {
	s := begin(t, nil)
	const limited = `echo '{"type":"thread.started","thread_id":"0199a213-81c0-7800-8aa1-bbab2a035a53"}'; echo begun >half.txt
cat <<'END'; exit 1
{"type":"turn.failed","error":{"message":"You've hit your usage limit. Try again later."}}
END
`
	s.Auto(keys{
		"agent.kind": "codex", "agent.command": s.codex(limited), "agent.fallback": "spare",
		"feedback.max_attempts": 1, "feedback.auto_dispatch_cap_per_interval": 1, "feedback.dispatch_interval": "1h",
		"agents": []keys{{"name": "spare", "kind": "command", "command": []string{"/bin/sh", "-c", "cat half.txt >>app.txt"}}},
	})
	s.Comment("Check the error.")
	s.Contains(s.StartTick().Exit(0).Out(), "the agent default is paused until", "spare carries on")
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
	s.Contains(s.PR.Git("show", s.PR.Head()+":app.txt"), "begun")
	status := s.Status()
	s.Equal([]any{status.Pause == nil, status.Agents[0].Pause != nil, status.Runs[0].Agent, status.Runs[0].Session}, []any{true, true, "spare", ""})
	s.Contains(s.Do("status"), "the agent default is paused: Codex has reached its usage limit")
	s.Contains(s.Do("resume", world.Run), "The agent default is still paused")

	// The first agent is tried again in its own session, and an order does not end at its limit.
	s.Do("resume")
	s.Comment("Close the file.")
	s.Contains(s.order(0), "to the agent spare")
	s.Contains(read(s.Dir, "calls"), "resume", "0199a213-81c0")
	s.Equal(s.Statuses(), "addressed addressed")
}

var quick = keys{"name": "quick", "when": "all(feedback.items, .bot)", "verify": []string{"test ! -e moved.txt"}}

func TestAFixIsVerifiedAgainByItsOwnAgent(t *testing.T) {
	s := begin(t, keys{"agents": []keys{quick}, "feedback.max_attempts": 1})
	s.PR.Inline(bot)
	tick := s.MidRun(script{})
	s.Contains(s.Do("explain", world.Run), "Agent: quick")
	s.PR.Push(files{"moved.txt": "moved\n"})
	s.Contains(s.finish(tick), "after the replay")
	s.Equal(s.Statuses(), "held")
}

func TestAFixThatADroppedAgentCannotVerifyAgainIsCarriedOn(t *testing.T) {
	s := begin(t, keys{"agents": []keys{quick}})
	s.PR.Inline(bot)
	s.MidRun(script{}).Kill()
	s.PR.Push(files{"moved.txt": "moved\n"})
	head := s.PR.Head()
	s.Auto(keys{"feedback.auto_dispatch_cap_per_interval": 1, "feedback.dispatch_interval": "1h"})
	s.Agent.Release()
	s.Contains(s.StartTick().Exit(0).Out(), "no longer has the agent quick")
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"new", head})
	s.Agent.Script(script{NoEdit: true})
	s.order(0)
	s.Contains(s.PR.Git("show", s.PR.Head()+":fix.txt"), "fix ")
}
