package dispatch

import (
	"strings"
	"syscall"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestEachItemIsJudgedByGitAndByItsOwnReport(t *testing.T) {
	s := begin(t, keys{"feedback.max_attempts": 9, "feedback.reply": false})
	s.Comment("Check the error.")
	s.Comment("Close the file.")
	base := s.PR.Head()
	for reason, agent := range map[string]script{
		"but changed nothing": {NoEdit: true, Commit: true},
		"JSON":                {RawReport: `{"items": [`},
		"999":                 {RawReport: `{"items": [{"id": 999, "outcome": "fixed"}]}`},
		"1 MiB":               {NoReport: true, Shell: `head -c 2000000 /dev/zero > "$REVIEWLOOP_REPORT"`},
	} {
		s.Agent.Script(agent)
		s.Contains(s.order(1), reason)
	}
	s.Equal(s.PR.Head(), base)
	s.Equal(len(s.backups(s.clone())) >= 3, true)

	s.Agent.Script(script{ReportFirst: 1})
	s.order(1)
	s.Equal(s.Statuses(), "addressed new")
}

func TestFeedbackThatArrivesMidRunIsNotSettledWithTheBatch(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	s.Comment("Name the constant.")
	s.finish(tick)
	s.Equal(s.Statuses(), "addressed new")
	s.Equal(len(s.PR.Posted()), 1)
}

func TestAFailedVerifyIsShownToTheNextAttemptUntilAttemptsRunOut(t *testing.T) {
	s := begin(t, keys{
		"agent.setup":  []string{`echo ran >> "$HOME/setups"; echo yes > installed`},
		"agent.verify": []string{`test -e installed; echo "want $((40+2))"; exit 1`},
	})
	s.Comment("Check the error.")
	base := s.PR.Head()
	s.Tick()
	s.Lacks(s.lastCall().Prompt, "want 42")
	s.order(1)
	s.Contains(s.lastCall().Prompt, "want 42")
	s.Tick()

	item := s.Items()[0]
	s.Equal(item.Status, feedback.Held)
	s.Contains(item.Reason, "attempt 2 of 2", "verify")
	s.Equal(len(s.Agent.Calls()), 2)
	s.Equal(s.PR.Head(), base)
	s.Equal(read(s.Dir, "setups"), "ran\n")
}

func TestABigBatchIsSplitAndNoSecretReachesTheAgent(t *testing.T) {
	s := begin(t, keys{"feedback.reply": false})
	for _, last := range []string{"First.", "Second.", "Third."} {
		s.Comment(strings.Repeat("A long remark. ", 3000) + last)
	}
	s.order(0)
	calls := s.Agent.Calls()
	s.Equal(len(calls), 2)
	s.Contains(calls[0].Prompt, "First.", "Second.")
	s.Contains(calls[1].Prompt, "Third.")
	s.Equal(s.Statuses(), "addressed addressed addressed")
	s.Lacks(strings.Join(calls[0].Env, "\n"), fixtures.Token, world.ModelKey, s.Slack.URL)
}

func TestTheTicketDocumentGoesOutWithAFixAndNeverAlone(t *testing.T) {
	s := begin(t, keys{"feedback.reply": false})
	pr := s.Repo.OpenPR(fixtures.PRSpec{Branch: "ABC-7-retry", Files: files{"app.txt": "app\n", "ttmp/2026/ABC-7-retry/index.md": "ticket\n"}})
	pr.Inline(fixtures.Post{Body: "Check the error."})
	base := pr.Head()
	s.Agent.Script(script{NoEdit: true, NoReport: true})
	s.order(1)
	s.Equal(pr.Head(), base)

	s.Agent.Script(script{})
	s.order(0)
	document := pr.Git("show", pr.Head()+":ttmp/2026/ABC-7-retry/reference/99-operator-feedback.md")
	s.Equal(strings.Count(document, "Check the error."), 1)
	s.Contains(s.lastCall().FeedbackFile, "Check the error.")
}

func TestAHungAgentEndsWithItsChildren(t *testing.T) {
	s := begin(t, keys{"agent.timeout": "2s", "agent.command": []string{"sh", "-c", `echo fix it > fix.txt; sleep 100 & echo $! > "$HOME/child"; wait`}})
	s.Comment("Check the error.")
	s.Contains(s.StartTick().Exit(0).Out(), "failed: the agent", "timeout")
	s.Equal(syscall.Kill(world.Decode[int](s.World, read(s.Dir, "child")), 0), error(syscall.ESRCH))
	s.keptTheFix(s.clone())
}

func TestAnAgentOutlivesItsOperatorAndIsNotDoubled(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	s.MidRun(script{}).Kill()
	s.finish(s.StartTick())
	s.Equal(s.Statuses(), "addressed")
	s.Equal([]int{len(s.Agent.Calls()), len(s.PR.Posted())}, []int{1, 1})
}

func TestAMissingAgentBlocksAndCostsNoAttempt(t *testing.T) {
	s := begin(t, keys{"agent.command": []string{"not-on-path"}, "feedback.max_attempts": 1})
	s.Comment("Check the error.")
	s.Contains(s.StartTick().Exit(0).Out(), "escalate_blocked", "not-on-path")
	s.Equal(s.Statuses(), "new")
}

func TestAnAgentWithGitHubAccessMayPushAndItsCommentsAreHeld(t *testing.T) {
	s := begin(t, keys{"repos": []keys{{"repo": "acme/*", "agent": keys{"github_access": true}, "review_feedback": keys{"reply": false}}}})
	comment := s.Comment("Check the error.")
	tick := s.MidRun(script{Shell: "git add fix.txt && git commit -qm Fix && git push -q"})
	s.PR.Inline(fixtures.Post{Author: fixtures.Viewer, Body: "I changed this line too.", Line: 9})
	s.finish(tick)

	s.Contains(strings.Join(s.lastCall().Env, "\n"), fixtures.Token)
	s.Equal(s.Statuses(), "addressed held")
	s.Equal(s.Item(comment).Commit, s.PR.Head())
	s.Equal(s.PR.Git("log", "-1", "--format=%s", s.PR.Head()), "Fix")
	s.Equal(s.PR.Posted(), []fixtures.Posted{})
}
