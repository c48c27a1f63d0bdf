package loop

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestACommentIsFixedProvedAndAnsweredOnce(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	comment := w.Comment("Check the error.")
	w.Equal(w.Tick(), []string{})
	w.Tick()

	item := w.Item(comment)
	w.Equal(item.Status, feedback.Addressed)
	w.Equal(item.Commit, w.PR.Head())
	w.Equal(len(w.Agent.Calls()), 1)
	w.Contains(w.Agent.Calls()[0].Prompt, "Check the error.")
	w.Lacks(w.PR.Git("ls-tree", "-r", "--name-only", w.PR.Head()), ".reviewloop")
	w.Equal(len(w.PR.Posted()), 1)
	w.Contains(w.PR.Posted()[0].Body, w.PR.Head())
}

func TestTheCapOutlastsTheOperatorAndServesPeopleFirst(t *testing.T) {
	w := world.New(t)
	w.Auto(world.Keys{"feedback.auto_dispatch_cap_per_interval": 1, "feedback.dispatch_interval": "1h"})
	w.PR.Inline(fixtures.Post{Body: "This leaks a handle.", Author: "cursor", Bot: true, At: time.Now().Add(-time.Hour)})
	second := w.Repo.OpenPR(fixtures.PRSpec{})
	second.Inline(fixtures.Post{Body: "Name the timeout."})
	w.Tick()
	w.Tick()
	w.Equal(len(w.Agent.Calls()), 1)
	w.Equal(w.Agent.Calls()[0].Run, second.ID())
	w.Contains(w.Do("status"), "the cap of 1 dispatch per 1h is reached; next slot in")

	// An order is outside the cap.
	w.Do("review", "sync", "--dispatch")
	w.Equal(w.Statuses(), "addressed addressed")
}

func TestTheQuietPeriodGathersAReviewButATrickleCannotHoldItUp(t *testing.T) {
	w := world.New(t)
	w.Auto(world.Keys{"feedback.quiet_period": "1h"})
	post := func(pr *fixtures.PR, ages ...time.Duration) {
		for _, age := range ages {
			pr.Inline(fixtures.Post{Body: "Written " + age.String() + " ago.", At: time.Now().Add(-age)})
		}
	}
	quiet, trickling := w.Repo.OpenPR(fixtures.PRSpec{}), w.Repo.OpenPR(fixtures.PRSpec{})
	post(w.PR, 2*time.Hour, time.Minute)
	post(quiet, 3*time.Hour, 2*time.Hour)
	post(trickling, 7*time.Hour, 3*time.Hour, time.Minute)
	w.Equal(w.Tick(), nothing)

	batches := map[string]int{}
	for _, call := range w.Agent.Calls() {
		batches[call.Run] = len(call.Items)
	}
	w.Equal(batches, map[string]int{quiet.ID(): 2, trickling.ID(): 3})
	w.Contains(w.Do("status"), "waiting for the quiet period of 1h")
}

func TestARuleCanLowerTheModeButNotRaiseIt(t *testing.T) {
	w := world.New(t)
	draft := w.Repo.OpenPR(fixtures.PRSpec{Draft: true})
	draft.Inline(fixtures.Post{Body: "Name the timeout."})
	w.Auto(world.Keys{"rules": []world.Keys{{"name": "drafts", "when": "pr.draft && feedback.new > 0", "intent": ready, "mode": "assist"}}})
	w.Equal(w.Tick(), []string{ready})

	w.Comment("Close the file.")
	w.Policy(world.Keys{
		"rules": []world.Keys{{"name": "eager", "when": "feedback.new > 0", "intent": ready, "mode": "auto"}},
		"repos": []world.Keys{{"repo": "acme/*", "review_feedback": world.Keys{"mode": "auto"}}},
	})
	w.Equal(w.Tick(), []string{ready})
	w.Equal(len(w.Agent.Calls()), 0)
}

func TestMoreRunsThanOneBatchAreEachAlertedOrDispatchedOnce(t *testing.T) {
	w := world.New(t)
	const alerted = 130
	many := w.GitHub.AddRepoWithoutGit("acme/many")
	for range alerted {
		many.OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "Name the timeout."})
	}
	comment := w.Comment("Check the error.")
	w.Auto(world.Keys{
		"watch.repos": []string{"acme/api", "acme/many"},
		"repos":       []world.Keys{{"repo": "acme/many", "review_feedback": world.Keys{"mode": "assist"}}},
	})
	w.Equal(len(w.Tick()), alerted)
	w.Equal(w.Tick(), []string{})
	w.Equal([]any{w.Item(comment).Status, len(w.Agent.Calls())}, []any{feedback.Addressed, 1})
}
