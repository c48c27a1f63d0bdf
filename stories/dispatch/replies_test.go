package dispatch

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

var bot = fixtures.Post{Author: "coderabbitai", Bot: true, Body: "Check the error."}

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
	s.Policy(nil)
	s.Tick()
	s.Equal(len(s.PR.Posted()), 1)
	s.Equal(comment.Resolved(), false)
	s.Equal(s.Statuses(), "addressed new")
}

func TestATokenThatCannotResolveStillRepliesAndSaysSoOnce(t *testing.T) {
	s := begin(t, nil)
	s.PR.Inline(bot)
	s.PR.Inline(fixtures.Post{Author: bot.Author, Bot: true, Body: "Close the file.", Line: 9})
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
