package checks

import (
	"net/http"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestARedCheckIsAlertedOnceAndThenFixed(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.PR.Check(red)
	w.Equal(w.Tick(), []string{"ci_failed"})
	w.Equal(w.Tick(), nothing)
	w.Contains(w.Do("status"), "1 check failed: unit", "reviewloop fix acme/api#1")
	w.Contains(slack(w), "Checks failed", "1 check failed: unit")
	w.Equal(len(w.Agent.Calls()), 0)

	repairing(w, nil)
	w.Equal(w.Tick(), nothing)
	prompt := w.Agent.Calls()[0].Prompt
	w.Contains(prompt, "One test failed.", "--- FAIL: TestTotal: got 3, want 4")
	w.Lacks(prompt, world.ModelKey, "2026-03-02")
	w.Equal(w.Tick(), nothing)
	item := w.Items()[0]
	w.Equal([]any{item.Status, item.Commit, len(w.Agent.Calls())}, []any{feedback.Addressed, w.PR.Head(), 1})
}

func TestAFailureWhoseFixIsTakenBackGoesToAPerson(t *testing.T) {
	w := world.New(t)
	repairing(w, nil)
	broken := w.PR.Head()
	w.PR.Check(red)
	w.Tick()
	w.Tick()

	w.PR.Git("update-ref", "refs/heads/pr-1", broken)
	w.Do("review", "sync")
	w.Equal(w.Statuses(), "held")
	w.Contains(w.Items()[0].Reason, "is no longer on the pull request")
}

func TestFixesThatStayRedUseUpTheRounds(t *testing.T) {
	w := world.New(t)
	repairing(w, world.Keys{"feedback.max_rounds": 1})
	w.PR.Check(red)
	w.Tick()
	w.PR.Check(red)
	w.Equal(w.Tick(), []string{"escalate_blocked"})
	w.Equal(len(w.Agent.Calls()), 1)
}

func TestFeedbackAndAFailureWaitForAReviewBotAndGoTogether(t *testing.T) {
	w := world.New(t)
	repairing(w, world.Keys{"git_pr.checks.ignore": []string{"cover*"}})
	w.Comment("Check the error.")
	w.PR.Check(red)
	w.PR.Check(spec{Name: "coverage", Result: "failure"})
	inherited := spec{Name: "audit", Result: "failure", Summary: "A dependency is out of date."}
	w.PR.Check(inherited)
	w.Repo.CheckBase(inherited)
	bot := w.PR.Check(spec{Name: "Cursor Bugbot", App: "cursor"})
	w.Equal(w.Tick(), nothing)
	w.Equal(len(w.Agent.Calls()), 0)
	w.Contains(w.Do("status"), "review bot")

	w.PR.Inline(fixtures.Post{Body: "This leaks a handle.", Author: "cursor", Bot: true})
	bot.End("neutral")
	w.Tick()
	w.Equal(len(w.Agent.Calls()), 1)
	w.Contains(w.Agent.Calls()[0].Prompt, "Check the error.", "This leaks a handle.", "TestTotal")
	w.Lacks(w.Agent.Calls()[0].Prompt, "coverage", inherited.Summary)
	w.Equal(w.Statuses(), "addressed ignored addressed addressed")
}

func TestAFailureSupersededSinceTheSyncIsNotSent(t *testing.T) {
	w := world.New(t)
	w.GitHub.Fail(fixtures.Fault{Path: "check-runs", Count: -1, Status: http.StatusNotFound}) // Leaves it to the reading before the dispatch.
	w.PR.Check(red)
	w.Equal(w.Tick(), []string{"ci_failed"})
	w.PR.Check(green)
	repairing(w, nil)
	w.Tick()
	w.Equal([]any{w.Statuses(), len(w.Agent.Calls())}, []any{"ignored", 0})
}

func TestAJobIsRunAgainOnceThoughTheAnswerIsLost(t *testing.T) {
	w := world.New(t)
	repairing(w, world.Keys{"git_pr.checks.rerun_once": true})
	w.GitHub.Fail(fixtures.Fault{Path: "/rerun", AfterWrite: true, Status: http.StatusBadGateway})
	first := w.PR.Check(red)
	w.Equal(w.Tick(), nothing)
	w.Equal(w.Tick(), nothing)
	w.Equal([]int{w.GitHub.Stats().Writes, len(w.Agent.Calls())}, []int{1, 0})

	first.Rerun().End("failure")
	w.Tick()
	w.Equal([]any{w.Statuses(), first.Rerun().Rerun() == nil}, []any{"addressed", true})
}

func TestARefusedRerunIsSaidOnce(t *testing.T) {
	w := world.New(t)
	repairing(w, world.Keys{"git_pr.checks.rerun_once": true})
	w.GitHub.Fail(fixtures.Fault{Path: "/rerun", Count: -1, Status: http.StatusForbidden})
	w.PR.Check(red)
	w.Repo.OpenPR(fixtures.PRSpec{}).Check(red)
	w.Equal(append(w.Tick(), w.Tick()...), []string{"escalate_blocked"})
	w.Contains(slack(w), "could not run a failed job again")
}

func TestReadinessIsAnnouncedOncePerHead(t *testing.T) {
	w := world.New(t)
	repairing(w, nil)
	w.PR.Review("APPROVED", fixtures.Post{})
	running := w.PR.Check(spec{Name: "unit"})
	w.Equal(w.Tick(), nothing)
	running.End("success")
	w.Equal(w.Tick(), []string{"ready_to_merge"})
	w.Equal(w.Tick(), nothing)
	w.Contains(strings.ToLower(w.Do("status")), "approved, green and mergeable")
	w.Contains(slack(w), "Ready to merge")

	w.PR.Push(map[string]string{"more.txt": "more\n"})
	w.Equal(w.Tick(), nothing)
	w.PR.Check(green)
	w.Equal(w.Tick(), []string{"ready_to_merge"})
	w.Equal(w.GitHub.Stats().Writes, 0)
}

func TestATokenWithoutChecksSaysSoOnceAndCarriesFeedback(t *testing.T) {
	w := world.New(t)
	repairing(w, nil)
	w.Repo.RefuseChecks(true)
	w.PR.Review("APPROVED", fixtures.Post{})
	w.Comment("Check the error.")
	w.Equal(w.Tick(), []string{"escalate_blocked"})
	w.Equal(w.Tick(), nothing)
	w.Equal(w.Statuses(), "addressed")
	w.Contains(slack(w), "may not read the checks")
}
