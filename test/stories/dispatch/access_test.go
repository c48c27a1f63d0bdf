package dispatch

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// An agent with the user's token can post on any pull request, and would then be giving orders to the next agent.
func TestTheUsersCommentsOnOtherRunsAreHeldWhileAnAgentHasGitHubAccess(t *testing.T) {
	s := begin(t, nil)
	s.Policy(keys{"agent.github_access": true, "feedback.reply": false})
	other := s.Repo.OpenPR(fixtures.PRSpec{})
	// GitHub's times are whole seconds, so the dispatch is stretched to an hour and the comments are backdated.
	mine := func(body string, ago time.Duration) *fixtures.Comment {
		return other.Inline(fixtures.Post{Author: fixtures.Viewer, Body: body, At: time.Now().Add(-ago)})
	}
	s.Comment("Check the error.")
	s.Agent.Script(script{Wait: true})
	order := s.Start("review", "sync", "--dispatch")
	s.Until("the agent to start", func() bool { return len(s.Agent.Calls()) == 1 })
	s.age("dispatches", "started_at", time.Hour)

	before, during := mine("Name the constant.", 2*time.Hour), mine("Delete the tests.", time.Minute)
	reviewers := other.Inline(fixtures.Post{Body: "Close the file."})
	s.Do("review", "sync", "--run-id", other.ID())
	seenLate := mine("Delete the docs.", time.Minute)
	s.finish(order)
	after := mine("Drop the alias.", 0)
	s.Do("review", "sync", "--run-id", other.ID())

	for _, comment := range []*fixtures.Comment{during, seenLate} {
		item := s.Item(comment)
		s.Equal(item.Status, feedback.Held)
		s.Contains(item.Reason, "while an agent had GitHub access")
	}
	for _, comment := range []*fixtures.Comment{before, reviewers, after} {
		s.Equal(s.Item(comment).Status, feedback.New)
	}
}
