package poll_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github/poll"
)

type spec = fixtures.CheckSpec

func (w *world) run(pr *fixtures.PR) feedback.Run {
	for _, run := range w.runs() {
		if run.PR.NodeID == pr.NodeID {
			return run
		}
	}
	w.Fatalf("%s has no run", pr.ID())
	return feedback.Run{}
}

func (w *world) states(pr *fixtures.PR) map[string]feedback.CheckState {
	states := map[string]feedback.CheckState{}
	for _, check := range w.run(pr).HeadStatus.Checks {
		states[check.Name] = check.State
	}
	return states
}

// failures returns the failed checks' items by name.
func (w *world) failures() map[string]*feedback.Item {
	items := map[string]*feedback.Item{}
	for _, item := range w.items() {
		if _, name := item.RepairOf(); item.Source == feedback.FailedCheck {
			items[name] = item
		}
	}
	return items
}

// spend ticks for a while, and returns the points that it cost.
func (w *world) spend(span time.Duration) (points int) {
	for range span / tickEvery {
		w.tick()
		points += w.points()
	}
	return points
}

func (w *world) says(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from %q", part, text)
		}
	}
}

func TestEveryCheckIsReadOnceUnderANameOfItsOwn(t *testing.T) {
	w, _, pr := newWorld(t)
	want := map[string]feedback.CheckState{}
	add := func(name string, state feedback.CheckState, check spec) {
		pr.Check(check)
		want[name] = state
	}
	pr.Check(spec{Name: "flaky", Result: "failure"})
	for n := range 110 {
		add(fmt.Sprint("shard ", n), feedback.Passing, spec{Name: fmt.Sprint("shard ", n), Result: "success"})
	}
	add("flaky", feedback.Passing, spec{Name: "flaky", Result: "success"})
	for state, results := range map[feedback.CheckState][]string{
		feedback.Passing: {"neutral", "skipped"}, feedback.Failing: {"timed_out", "startup_failure"}, feedback.Pending: {"cancelled", "stale", "action_required"},
	} {
		for _, result := range results {
			add(result, state, spec{Name: result, Result: result})
		}
	}
	add("Docs / test", feedback.Failing, spec{Name: "test", Workflow: "Docs", Result: "failure"})
	add("CI / test (push)", feedback.Passing, spec{Name: "test", Event: "push", Result: "success"})
	add("CI / test (pull_request)", feedback.Pending, spec{Name: "test"})
	add("status / test", feedback.Failing, spec{Name: "test", Status: true, Result: "error"})
	add("CodeRabbit", feedback.Pending, spec{Name: "CodeRabbit", Status: true})
	add("Review", feedback.Pending, spec{Name: "Review", App: "cursor"})
	w.tick()
	w.equal("states", w.states(pr), want)
	w.equal("items", len(w.failures()), 4)
	for _, check := range w.run(pr).HeadStatus.Checks {
		w.equal(check.Name+" is a review bot's", check.Reviewer, check.Name == "CodeRabbit" || check.Name == "Review")
	}
}

func TestTheLatestHeadIsFollowedOnEveryTickForNothing(t *testing.T) {
	w, _, pr := newWorld(t)
	w.tick()
	w.equal("idle points", w.spend(2*time.Minute), 0)
	running := pr.Check(spec{Name: "unit"})
	w.sync()
	w.equal("idle points", w.spend(2*time.Minute), 0)
	running.End("failure")
	w.sync()
	w.equal("items", len(w.failures()), 1)
}

func TestWhenChecksAreNoticed(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	pulls := w.seed(1, 6)
	var running []*fixtures.Check
	for _, pr := range pulls[:5] {
		running = append(running, pr.Check(spec{Name: "unit"}))
	}
	w.tick()
	w.sync()
	w.equal("points of a sync right after", w.points(), 0)
	w.atMost("points for five pending heads", w.spend(6*time.Minute), 6*2)
	for _, check := range running {
		check.End("failure")
	}
	w.spend(45 * time.Second)
	w.equal("items within a minute", len(w.items()), 6+5)

	for _, pr := range pulls[:5] {
		pr.Push(nil)
	}
	w.spend(30 * time.Second)
	for _, pr := range pulls {
		pr.Check(spec{Name: "late", Status: true, Result: "failure"})
	}
	w.spend(45 * time.Second)
	w.equal("items on new heads that had no checks at first", len(w.items()), 6+5+5)
	w.spend(5 * time.Minute)
	w.equal("items after the slow round", len(w.items()), 6+5+6)
}

func TestAFailureOfTheBaseStaysTheBases(t *testing.T) {
	w, repo, pr := newWorld(t)
	repo.CheckBase(spec{Name: "unit", Event: "push", Result: "failure"})
	repo.CheckBase(spec{Name: "lint", Workflow: "Release", Result: "failure"})
	pr.Check(spec{Name: "unit", Result: "failure"})
	pr.Check(spec{Name: "lint", Result: "failure"})
	w.scope.Everything = true
	for range 2 {
		w.tick()
		w.equal("notices", []string{w.failures()["unit"].Notice, w.failures()["lint"].Notice}, []string{"it fails on the base branch too", ""})
		repo.PushBase(nil)
	}
}

func TestAnyLogGivesAnItem(t *testing.T) {
	w, _, pr := newWorld(t)
	const failure = "2026-03-02T09:00:00.1234567Z \x1b[31m--- FAIL: TestTotal " + secret + "\x1b[0m\r\n2026-03-02T09:00:01.0Z ##[error]Process completed with exit code 1.\n"
	huge := strings.Repeat(strings.Repeat("noise ", 50)+"\n", 20_000) + failure
	cases := map[string]struct {
		spec
		says string
	}{
		"plain":   {spec{Log: failure, Summary: "One test failed.", Annotations: []fixtures.Annotation{{Path: "a.go", Line: 7, Message: "got 3"}}}, "One test failed.\n\na.go:7: failure: got 3\n\nFrom its log:\n--- FAIL: TestTotal [redacted]\n##[error]"},
		"expired": {spec{Summary: strings.Repeat("long ", 10_000)}, "has expired"},
		"binary":  {spec{Log: strings.Repeat("\x00\xff\x01", 1000)}, "not text"},
		"missing": {spec{ServeLog: http.NotFound}, "HTTP 404"},
		"ranged":  {spec{Log: huge}, "--- FAIL: TestTotal"},
		"chunked": {spec{ServeLog: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, huge) }}, "--- FAIL: TestTotal"},
		"cut off": {spec{ServeLog: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, "started\n"+secret[:9])
		}}, "out of reach:\nstarted"},
	}
	for name, c := range cases {
		c.Name, c.Result = name, "failure"
		pr.Check(c.spec)
	}
	w.tick()
	for name, c := range cases {
		item := w.failures()[name]
		w.says(item.Body, "The check "+name+" failed", item.URL, c.says)
		w.atMost("bytes", len(item.Body), 12<<10)
		if strings.Contains(item.Body, secret[:9]) || strings.Contains(item.Body, "sig=") {
			t.Errorf("%s leaks: %s", name, item.Body)
		}
	}
	w.scope.Everything = true
	w.tick()
	w.equal("logs asked for again", w.requests("/logs"), 0)
}

func TestFailuresAreDescribedWhenWantedAndAFewAtATime(t *testing.T) {
	w, _, pr := newWorld(t)
	for n := range 40 {
		pr.Check(spec{Name: fmt.Sprint("shard ", n), Result: "failure"})
	}
	w.unwanted = "shard 0"
	for _, want := range []int{30, 39, 39} {
		w.tick()
		w.equal("items", len(w.failures()), want)
	}
	w.equal("idle points", w.points(), 0)
	w.unwanted = ""
	w.tick()
	w.equal("items", len(w.failures()), 40)
}

func TestUnreadChecksAreNotNoChecks(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(say("Add a test."))
	pr.Check(spec{Name: "unit", Result: "failure"})
	w.hub.Fail(fixtures.Fault{BodyMatch: "statusCheckRollup", Status: http.StatusBadGateway, Count: -1})
	for range 8 {
		w.wantFailure(w.try(), poll.CauseNetwork, "its checks")
	}
	w.wantBodies("Add a test.")
	w.equal("unread", w.run(pr).HeadStatus.ReadAt.IsZero(), true)
	w.hub.ClearFaults()
	w.advance(time.Minute)
	w.tick()
	w.equal("items", len(w.failures()), 1)
}

func TestATokenWithoutChecksLosesOnlyThose(t *testing.T) {
	w, repo, pr := newWorld(t)
	repo.RefuseChecks(true)
	pr.Inline(say("Add a test."))
	pr.Check(spec{Name: "unit", Result: "failure"})
	w.tick()
	w.equal("idle points", w.spend(2*time.Minute), 0)
	w.wantBodies("Add a test.")
	w.equal("forbidden", w.run(pr).HeadStatus.Forbidden, true)
	repo.RefuseChecks(false)
	w.spend(5 * time.Minute)
	w.equal("items", len(w.failures()), 1)
}

func TestMergeability(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.SetMergeable("UNKNOWN")
	w.tick()
	w.atMost("points while unknown", w.spend(time.Minute), 3)
	w.wantBodies()
	pr.SetMergeable("MERGEABLE")
	w.spend(time.Minute)
	w.equal("asked again soon", w.run(pr).PR.Mergeable, feedback.Mergeable)

	pr.SetMergeable("UNKNOWN")
	w.atMost("points while unknown for good", w.spend(10*time.Minute), 2+2+5)
	pr.SetMergeable("CONFLICTING")
	w.spend(5 * time.Minute)
	w.wantBodies("The branch conflicts with its base, main.")
}
