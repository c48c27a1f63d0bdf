package poll_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestAListOfCommentsThatTimesOutIsNarrowed(t *testing.T) {
	w, repo, pr := newWorld(t)
	repo.SetLarge()
	comment := pr.Inline(say("First."))
	w.tick()
	comment.Edit("Second.")
	w.tick()
	w.wantBodies("Second.")
	w.tick()
	w.equal("points of an idle tick", w.points(), 0)

	comment.Edit("Edited during a long sleep.")
	w.advance(7 * 24 * time.Hour)
	w.tick()
	w.wantBodies("Edited during a long sleep.")
}

func TestAListOfCommentsThatAlwaysTimesOutHidesNoComment(t *testing.T) {
	w, _, pr := newWorld(t)
	w.hub.Fail(fixtures.Fault{Path: "pulls/comments", Status: 504, Count: -1})
	w.tick()
	first := w.requests("pulls/comments")
	w.tick()
	w.equal("requests once the whole list is given up", w.requests("pulls/comments"), first/2)
	for range 3 {
		w.tick()
	}
	pr.Inline(say("New."))
	w.tick()
	w.wantBodies("New.")
	w.equal("requests for the list while it rests", w.requests("pulls/comments"), 0)
}

func TestHeavyBatchesAreHalvedAndStaySo(t *testing.T) {
	for _, timesOut := range []bool{false, true} {
		t.Run(fmt.Sprint("times out: ", timesOut), func(t *testing.T) {
			t.Parallel()
			w := emptyWorld(t)
			pulls := w.seed(1, 10)
			w.hub.SetCeiling(fixtures.Ceiling{Nodes: 7000, TimesOut: timesOut})
			w.tick()
			w.equal("items", len(w.items()), 10)
			for _, pr := range pulls {
				pr.Inline(say("Again."))
			}
			w.equal("readings", w.tick().Read, 10)
			w.equal("queries", w.requests("graphql"), 2)
		})
	}
}

func TestBatchesGrowBackAnHourAfterTheyFirstShrank(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	var ids []string
	for _, pr := range w.seed(1, 10) {
		ids = append(ids, pr.NodeID)
	}
	queries := 0
	for _, ceiling := range []int{7000, 3000, 0} {
		w.hub.SetCeiling(fixtures.Ceiling{Nodes: ceiling})
		before := w.requests("graphql")
		_, err := w.client().Pulls(t.Context(), ids)
		w.must(err)
		queries = w.requests("graphql") - before
		w.advance(40 * time.Minute)
	}
	w.equal("queries", queries, 1)
}

func TestManyCancelledJobsHideNoFailure(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Check(fixtures.CheckSpec{Name: "a slow one", Result: "timed_out"})
	for n := range 40 {
		pr.Check(fixtures.CheckSpec{Name: fmt.Sprint("matrix ", n), Result: "cancelled"})
	}
	w.hub.SetCeiling(fixtures.Ceiling{Nodes: 2000})
	w.tick()
	w.equal("the slow one", w.runs()[0].HeadStatus.Checks[0].State, feedback.Failing)
}

func TestAHeavyPullRequestIsReadInShorterPagesOrNotAtAll(t *testing.T) {
	w, _, pr := newWorld(t)
	var want []string
	for n := range 25 {
		want = append(want, fmt.Sprint("Point ", n))
		pr.Inline(say(want[n]))
	}
	w.hub.SetCeiling(fixtures.Ceiling{Nodes: 500})
	w.tick()
	w.wantBodies(want...)

	w.hub.SetCeiling(fixtures.Ceiling{Nodes: 1})
	pr.Inline(say("Out of reach."))
	w.wantFailure(w.try(), "repo:acme/api", "too heavy")
	w.wantBodies(want...)
}

func TestAJobThatRanOutOfTimeFailsAndACancelledOneDoesNot(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Check(fixtures.CheckSpec{Name: "slow", Result: "timed_out"})
	pr.Check(fixtures.CheckSpec{Name: "stopped", Result: "cancelled", Annotations: []fixtures.Annotation{{Message: "The run was canceled by @me."}}})
	w.tick()
	checks := w.runs()[0].HeadStatus.Checks
	w.equal("failing", []bool{checks[0].State == feedback.Failing, checks[1].State == feedback.Failing}, []bool{true, false})
}

func TestCopilotsCodingAgentIsNotItsReviewer(t *testing.T) {
	w, repo, _ := newWorld(t)
	repo.OpenPR(fixtures.PRSpec{Author: "copilot-swe-agent[bot]"})
	w.scope.Authors = []string{"app/copilot-pull-request-reviewer"}
	w.equal("readings for the reviewer", w.tick().Read, 0)
	w.scope.Authors = []string{"app/copilot-swe-agent"}
	w.tick()
	w.wantWatched("acme/api#2")
}

func TestAnAppsTokenLogsIn(t *testing.T) {
	w, _, _ := newWorld(t)
	w.hub.UseAppToken()
	login, err := w.client().Login(t.Context())
	w.must(err)
	w.equal("name and scopes", append(login.Scopes, login.Name), []string{fixtures.Viewer})
}

func TestWhatNeedsNoWorkUsesNoneOfTheLimit(t *testing.T) {
	w, _, pr := newWorld(t)
	w.limit = 2
	var resolved *fixtures.Comment
	for n := range 5 {
		resolved = pr.Inline(say(fmt.Sprint("Old point ", n)))
		resolved.Resolve(true)
		pr.Comment(say(fmt.Sprint("Hidden point ", n))).Minimize(true)
	}
	for n := range 3 {
		pr.Inline(say(fmt.Sprint("New point ", n)))
	}
	w.tick()
	w.equal("items", len(w.items()), 12)

	w.advance(time.Second)
	resolved.Reply(say("This is still wrong."))
	w.tick()
	w.equal("the reply, written during the backlog, reopens", w.items()[13].Reopens, true)
	w.equal("readings", w.tick().Read, 0)
}
