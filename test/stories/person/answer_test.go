package person

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestAScriptAnswersAReview(t *testing.T) {
	s := begin(t)
	agent := s.connect()
	s.Contains(agent.review("1. Rename x")(), "error:", "no operator is running")
	s.Contains(agent.permit("ls")(), `"behavior":"deny"`, "no operator is running")

	operator := s.Start("operator")
	s.waiting(0)
	s.Contains(s.Refused(1, "answer", "--text", "Early."), "no question is waiting")
	s.Contains(s.Refused(2, "answer"), "needs a terminal", "--text")

	first := agent.review("1. CRITICAL: <!channel> \x1b[2J leaks " + fixtures.Token + "\nNext: rm -rf")
	id := s.waiting(1)[0].ID
	second := agent.review("2. Add a test")
	s.waiting(2)
	s.Until("the alerts", func() bool {
		return strings.Contains(operator.Out(), "Add a test") && strings.Contains(strings.Join(s.Slack.Messages(), ""), id)
	})
	slack, listed, status := strings.Join(s.Slack.Messages(), ""), s.Do("answer", "--list"), s.Do("status")
	for _, shown := range []string{operator.Out(), slack, listed, status} {
		s.Contains(shown, "CRITICAL", "[redacted]", id)
		s.Lacks(shown, fixtures.Token, "\x1b", "\nNext: rm")
	}
	s.Lacks(slack, "<!channel>", `\u003c!channel`)

	s.Do("answer", "--text", twoLines)
	s.Equal(first(), twoLines)
	late := s.Start("answer", "--id", id, "--text", "Too late.").Exit(1)
	s.Contains(late.Out(), "Too late.")
	s.Contains(late.Err(), "no longer waits")

	piped := s.Command("answer", "--text", "-")
	piped.Stdin = strings.NewReader("\ufeffOne.\r\nTwo.\r\n")
	s.StartCommand(piped).Exit(0)
	s.Equal(second(), "One.\nTwo.")
}

func TestOnlyAnExplicitApprovalAllows(t *testing.T) {
	s := begin(t)
	s.Start("operator")
	s.waiting(0)
	agent := s.connect()
	deploy := agent.permit("make deploy")
	s.waiting(1)
	lint := agent.permit("make lint")
	s.waiting(2)
	listed := world.Decode[[]questions.Question](s.World, s.Do("answer", "--json"))
	s.Equal(listed[1].Text, "Bash\ncommand: make lint")

	s.Contains(s.Refused(1, "answer", "--text", "yes"), "--approve or --deny")
	s.Contains(s.Refused(1, "answer", "--approve"), "--id")
	s.Contains(s.Refused(2, "answer", "--approve", "--id", ""), "--id is empty")
	inJob := s.Command("answer", "--approve", "--id", listed[0].ID)
	inJob.Env = append([]string{"REVIEWLOOP_JOB=1"}, s.Env...)
	s.Contains(s.StartCommand(inJob).Exit(1).Err(), "an agent cannot")

	s.Do("answer", "--approve", "--id", listed[1].ID)
	s.Equal(lint(), `{"behavior":"allow","updatedInput":{"command":"make lint"}}`)
	s.Do("answer", "--deny", "--text", "Never deploy.")
	s.Contains(deploy(), `"behavior":"deny"`, "Never deploy.")
}

func TestAQuestionEndsWithoutAnAnswer(t *testing.T) {
	s := begin(t)
	s.Policy(keys{"permissions_mcp.timeout": "1h", "permissions_mcp.review_feedback_timeout": "200ms"})
	operator := s.Start("operator")
	s.waiting(0)
	agent := s.connect()
	s.Equal(agent.review("1. Rename x")(), "")
	s.Until("the timeout in the log", func() bool { return strings.Contains(operator.Err(), "timed out") })
	s.Contains(agent.review(strings.Repeat("x", 1<<20))(), "error:", "1 MiB")

	ctx, cancel := context.WithCancel(t.Context())
	agent.call(ctx, "approval_prompt", keys{"tool_name": "Bash", "input": keys{}})
	s.waiting(1)
	cancel()
	s.waiting(0)

	orphan := agent.permit("make deploy")
	s.waiting(1)
	operator.Kill()
	s.Contains(orphan(), `"behavior":"deny"`)
	s.Contains(s.Refused(1, "answer", "--deny"), "no operator is running")
}

func TestALongHomePathMovesTheSocket(t *testing.T) {
	s := begin(t)
	s.client.Home.State = filepath.Join(s.Dir, strings.Repeat("long", 50))
	s.Env = append(s.Env, "REVIEWLOOP_HOME="+s.client.Home.State)
	operator := s.Start("operator", "--policy", filepath.Join(s.Home, "policy.yaml"))
	s.waiting(0)
	socket := strings.TrimSpace(s.Do("mcp", "--print-socket"))
	for path, mode := range map[string]os.FileMode{socket: os.ModeSocket | 0o600, filepath.Dir(socket): os.ModeDir | 0o700} {
		info, err := os.Lstat(path)
		s.Check(err)
		s.Equal(info.Mode(), mode)
	}
	result := s.connect().review("1. Rename x")
	s.waiting(1)
	s.Do("answer", "--text", twoLines)
	s.Equal(result(), twoLines)

	s.Check(operator.Process.Signal(syscall.SIGTERM))
	operator.Exit(0)
	_, err := os.Stat(filepath.Dir(socket))
	s.Equal(os.IsNotExist(err), true)
}
