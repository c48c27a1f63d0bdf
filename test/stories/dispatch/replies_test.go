package dispatch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

var bot = fixtures.Post{Author: "coderabbitai", Bot: true, Path: "fix.txt", Body: "Check the error."}

func TestAReplyThatLandedDespiteAnErrorIsNotRepeatedAndLeaksNothing(t *testing.T) {
	s := begin(t, nil)
	comment := s.PR.Inline(bot)
	s.Agent.Script(script{Reply: "Used " + fixtures.Token + ", as @stranger would."})
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, AfterWrite: true})
	s.Tick()
	s.Tick()

	s.Equal(len(s.PR.Posted()), 1)
	s.Lacks(s.PR.Posted()[0].Body, fixtures.Token, " @stranger")
	s.Equal(comment.Resolved(), true)
	s.Equal(s.Statuses(), "addressed")
}

func TestAReplyWaitsForTheUsersDraftAndAFollowUpKeepsTheThreadOpen(t *testing.T) {
	s := begin(t, nil)
	comment := s.PR.Inline(bot)
	draft := s.PR.Review("PENDING", fixtures.Post{Author: fixtures.Viewer})
	s.Tick()
	s.Equal(s.PR.Posted(), []fixtures.Posted{})
	s.Contains(s.Do("status"), "your draft review")

	draft.Submit()
	comment.Reply(fixtures.Post{Body: "Also on the second path."})
	s.Do("pause")
	s.Tick()
	s.Equal(len(s.PR.Posted()), 1)
	s.Equal(comment.Resolved(), false)
	s.Equal(s.Statuses(), "addressed new")
}

func TestATokenThatCannotResolveStillRepliesAndSaysSoOnce(t *testing.T) {
	s := begin(t, nil)
	s.PR.Inline(bot)
	s.PR.Inline(fixtures.Post{Author: bot.Author, Bot: true, Path: bot.Path, Body: "Close the file.", Line: 9})
	s.GitHub.Fail(fixtures.Fault{BodyMatch: "resolveReviewThread", Status: 403, Count: -1})
	s.Equal(append(s.Tick(), s.Tick()...), []string{"escalate_blocked"})
	s.Equal(len(s.PR.Posted()), 2)
	s.Equal(s.Status().Problems, []string{})
}

func TestAReplyToAThreadDeletedAfterAFailedTryHoldsUpNoOther(t *testing.T) {
	s := begin(t, nil)
	deleted := s.Comment("Check the error.")
	s.PR.Review("COMMENTED", fixtures.Post{Body: "Explain the change in the README."})
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, Count: -1})
	s.Tick()
	deleted.Delete()
	s.Tick()

	posted := s.PR.Posted()
	s.Equal(len(posted), 1)
	s.Equal(posted[0].InReplyTo, int64(0))
}

func TestAReplyThatIsForbiddenIsGivenUpAfterADay(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 403, Count: -1})
	s.Tick()
	s.Equal(len(s.Status().Problems), 1)

	s.age("outbox", "created_at", 25*time.Hour)
	s.Contains(s.StartTick().Exit(0).Out()+s.StartTick().Exit(0).Out(), "escalate_blocked", "could not reply")
	s.Equal(s.Status().Problems, []string{})
}

func TestALateReplyClaimsNoFixThatWasRemoved(t *testing.T) {
	s := begin(t, nil)
	comment, before := s.PR.Inline(bot), s.PR.Head()
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, Count: -1})
	s.Tick()
	s.Equal(s.Statuses(), "addressed")

	s.PR.Git("update-ref", "refs/heads/pr-1", before)
	s.GitHub.ClearFaults()
	s.Tick()
	s.Equal([]any{len(s.PR.Posted()), comment.Resolved(), s.Statuses()}, []any{0, false, "held"})
	s.Contains(s.Item(comment).Reason, "is no longer on the pull request")
}

func TestAnObjectionInAThreadThatWeResolvedGoesToTheAgent(t *testing.T) {
	s := begin(t, nil)
	comment := s.PR.Inline(bot)
	s.Tick()
	s.Equal(comment.Resolved(), true)

	comment.Reply(fixtures.Post{Body: "That fix is wrong."})
	s.Tick()
	s.Contains(s.lastCall().Prompt, bot.Body, "That fix is wrong.")
	s.Equal(s.Statuses(), "addressed addressed")
}

func TestABackupFromTheMiddleOfADispatchRepeatsNothing(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	backup := filepath.Join(s.Dir, "backup.db")
	s.Do("backup", backup)
	s.finish(tick)
	head := s.PR.Head()

	for _, suffix := range []string{"-wal", "-shm"} {
		s.Check(os.RemoveAll(filepath.Join(s.Home, "reviewloop.db"+suffix)))
	}
	s.Check(os.Rename(backup, filepath.Join(s.Home, "reviewloop.db")))
	s.Tick()
	s.Tick()
	s.Equal([]any{len(s.Agent.Calls()), len(s.PR.Posted()), s.PR.Head()}, []any{1, 1, head})
	s.Lacks(s.Statuses(), "new", "queued")
}
