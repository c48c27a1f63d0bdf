package person

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/agentmodel"
	"github.com/reviewloop/reviewloop/test/world"
)

var (
	askAboutReview = agentmodel.Tool("mcp__permissions__review_feedback_prompt", keys{"reviewerFeedback": "1. CRITICAL: rename x"})
	fixed          = agentmodel.Report(`{"items":[{"id":1,"outcome":"fixed","reply":"Copied."}]}`)
)

// realAgent starts a tick that hands a comment to claude or codex.
func realAgent(t *testing.T, kind string, policy keys, script ...agentmodel.Turn) (story, *agentmodel.Model, *world.Process) {
	agentmodel.Require(t, kind)
	s := begin(t)
	model := agentmodel.Start(script...)
	t.Cleanup(model.Close)
	env, err := model.Configure(agentmodel.Home(t))
	s.Check(err)
	// The agent works in another folder, and must still find a home that is named relatively.
	s.Env = append(append(s.Env, env...), "GIT_CONFIG_GLOBAL="+filepath.Join(s.Dir, ".gitconfig"), "REVIEWLOOP_HOME=home")
	policy["agent.kind"], policy["agent.command"] = kind, []string{}
	s.Auto(policy)
	s.Comment("Keep a copy.")
	return s, model, s.StartTick()
}

func lastRequest(model *agentmodel.Model) string {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func (s story) answerTheReview(model *agentmodel.Model, tick *world.Process) {
	q := s.waiting(1)[0]
	s.Equal([]string{q.Run, q.Text}, []string{world.Run, "1. CRITICAL: rename x"})
	s.Until("the alert", func() bool { return strings.Contains(tick.Out(), q.ID) && len(s.Slack.Messages()) > 0 })
	s.Do("answer", "--text", twoLines)
	tick.Exit(0)
	s.Contains(model.Requests()[0], "Review your work", "Show a reviewer's findings")
	s.Lacks(model.Requests()[0], "approval_prompt")
	s.Contains(lastRequest(model), `Skip 1.\nIt is fine.`)
	s.Contains(s.Do("logs", world.Run), "review_feedback_prompt", "It is fine.")
	s.Equal(s.Statuses(), "addressed")
}

func TestClaudeHasItsWorkReviewedAndAsks(t *testing.T) {
	s, model, tick := realAgent(t, "claude", keys{"agent.self_review": true, "agent.allow": []string{"cp"}},
		agentmodel.Shell("cp app.txt fix.txt"),
		agentmodel.Tool("Agent", keys{"subagent_type": "reviewer", "description": "Review the copy", "prompt": "Check fix.txt."}),
		agentmodel.Say("A finding from the subagent."), askAboutReview, fixed)
	s.answerTheReview(model, tick)
	s.Contains(model.Requests()[2], "You review changes to a pull request", "Check fix.txt.")
	s.Contains(model.Requests()[3], "A finding from the subagent.")
}

func TestCodexAsks(t *testing.T) {
	s, model, tick := realAgent(t, "codex", keys{"agent.self_review": true}, agentmodel.Shell("cp app.txt fix.txt"), askAboutReview, fixed)
	s.answerTheReview(model, tick)
	s.Contains(model.Requests()[0], "spawn_agent")
}

func TestClaudeAsksForPermission(t *testing.T) {
	s, model, tick := realAgent(t, "claude", keys{"agent.ask_permission": true, "agent.allow": []string{"touch"}},
		agentmodel.Shell("touch listed.txt"), agentmodel.Shell("cp app.txt denied.txt"), agentmodel.Shell("cp app.txt allowed.txt"), fixed)
	s.Contains(s.waiting(1)[0].Text, "Bash", "cp app.txt denied.txt")
	s.Do("answer", "--deny", "--text", "Not that name.")
	s.Contains(s.waiting(1)[0].Text, "cp app.txt allowed.txt")
	s.Do("answer", "--approve")
	tick.Exit(0)
	s.Contains(lastRequest(model), "Not that name.")
	s.Equal(s.Statuses(), "addressed")
	files, err := filepath.Glob(filepath.Join(s.Status().Runs[0].Worktree, "*ed.txt"))
	s.Check(err)
	for i := range files {
		files[i] = filepath.Base(files[i])
	}
	s.Equal(files, []string{"allowed.txt", "listed.txt"})
}

func TestTheInspectorListsAndCallsTheTools(t *testing.T) {
	inspector, err := exec.LookPath("mcp-inspector")
	if err != nil {
		t.Skip("mcp-inspector is not on PATH: npm install -g @modelcontextprotocol/inspector")
	}
	s := begin(t)
	s.Start("operator")
	s.waiting(0)
	inspect := func(args ...string) *world.Process {
		command := exec.Command(inspector, append([]string{"--cli", s.Binary, "mcp", "-e", "REVIEWLOOP_HOME=" + s.Home, "--method"}, args...)...)
		command.Env, command.Dir = s.Env, s.Dir
		return s.StartCommand(command)
	}
	s.Contains(inspect("tools/list").Exit(0).Out(), "review_feedback_prompt", "approval_prompt")

	call := inspect("tools/call", "--tool-name", "review_feedback_prompt", "--tool-arg", "reviewerFeedback=1. Rename x")
	s.Check(s.client.Answer(t.Context(), s.waiting(1)[0].ID, questions.Answer{Text: twoLines}))
	s.Contains(call.Exit(0).Out(), s.encode(twoLines))

	call = inspect("tools/call", "--tool-name", "approval_prompt", "--tool-arg", "tool_name=Bash", "--tool-arg", `input={"command":"ls"}`)
	s.Check(s.client.Answer(t.Context(), s.waiting(1)[0].ID, questions.Answer{Approved: true}))
	s.Contains(call.Exit(0).Out(), `\"behavior\":\"allow\"`)
}

func TestWaitingStopsTheClockOnlyWhileTheAskerLives(t *testing.T) {
	const timeout = 6 * time.Second
	s := begin(t)
	script := s.WriteFile("agent.sh", fmt.Sprintf(`
{
	echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}'
	echo '{"jsonrpc":"2.0","method":"notifications/initialized"}'
	echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"review_feedback_prompt","arguments":{"reviewerFeedback":"1. Rename x"}}}'
	until [ -e '%s/leave' ]; do sleep 0.2; done
} | reviewloop mcp
sleep 600
`, s.Dir))
	s.Auto(keys{"agent.command": []string{"/bin/sh", script}, "agent.timeout": timeout.String(), "agent.self_review": true})
	s.Comment("Keep a copy.")
	tick := s.StartTick()
	s.waiting(1)
	time.Sleep(timeout + time.Second)
	s.waiting(1)

	s.WriteFile("leave", "")
	s.waiting(0)
	s.Contains(tick.Exit(0).Out(), "longer than agent.timeout")
}
