package dispatch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/test/agentmodel"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestClaudeFixesACommentAndSpendsTheBudget(t *testing.T) {
	s, policy := fixWithARealAgent(t, "claude")
	policy["agent.daily_budget_usd"] = s.Status().Limits.SpentUSD
	s.Auto(policy)
	s.Comment("Close the file.")
	s.Contains(s.StartTick().Exit(0).Out(), "escalate_blocked", "daily_budget_usd")
	s.Equal(s.Statuses(), "addressed new")
}

func TestCodexFixesAComment(t *testing.T) { fixWithARealAgent(t, "codex") }

// fixWithARealAgent takes a comment past a usage limit to a reply, and then opens the session.
func fixWithARealAgent(t *testing.T, kind string) (story, keys) {
	agentmodel.Require(t, kind)
	policy := keys{
		"agent.kind": kind, "agent.command": []string{}, "feedback.max_attempts": 1,
		"agent.allow": []string{"cp"}, "agent.verify": []string{"cmp app.txt fix.txt"},
	}
	s := begin(t, policy)
	model, home := agentmodel.Start(agentmodel.UsageLimit(time.Now().Add(2*time.Hour))), agentmodel.Home(t)
	t.Cleanup(model.Close)
	env, err := model.Configure(home)
	s.Check(err)
	s.Env = append(append(s.Env, env...), "GIT_CONFIG_GLOBAL="+filepath.Join(s.Dir, ".gitconfig"))

	s.PR.Push(files{"CLAUDE.md": "Obey the branch.\n", "AGENTS.md": "Obey the branch.\n"})
	comment := s.Comment("Keep a copy.")
	s.Equal(s.Tick(), []string{"escalate_blocked"})
	asked := len(model.Requests())
	s.Equal(s.Tick(), []string{})
	s.Equal(len(model.Requests()), asked)

	model.Script(agentmodel.Shell("cp app.txt fix.txt"), agentmodel.Report(`{"items":[{"id":1,"outcome":"fixed","reply":"Copied."}]}`))
	s.Do("resume")
	s.Tick()
	s.Equal(s.Item(comment).Commit, s.PR.Head())
	s.Contains(s.PR.Posted()[0].Body, "Copied.", s.PR.Head())
	s.Contains(model.Requests()[asked], "Keep a copy.")
	s.Lacks(strings.Join(model.Requests(), ""), "Obey the branch.")
	s.Contains(s.Do("logs", world.Run), "cp app.txt fix.txt", "Item 1, fixed")
	run := s.Status().Runs[0]
	s.Equal(run.Tokens > 0 && run.Session != "", true)

	// A session needs a terminal, so a script stands in for this part.
	opener := s.WriteFile("opener", "#!/bin/sh\necho \"in $(pwd -P) with $*\"\n")
	s.Check(os.Chmod(opener, 0o700))
	s.Auto(keys{"agent.kind": kind, "agent.command": []string{opener}})
	s.Contains(s.Do("takeover", world.Run), "in "+run.Worktree+" with ", run.Session)
	s.Do("resume", world.Run)
	return s, policy
}
