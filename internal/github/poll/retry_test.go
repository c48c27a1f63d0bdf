package poll_test

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/github/poll"
)

func TestALongWaitForLimitsIsAFailure(t *testing.T) {
	for name, limit := range map[string]func(*world){
		"throttled": func(w *world) {
			w.hub.Fail(fixtures.Fault{Path: "/repos/", Status: 429, Header: map[string]string{"Retry-After": "3000"}})
		},
		"REST reserve":    func(w *world) { w.hub.SetQuota("core", 900, 50*time.Minute) },
		"GraphQL reserve": func(w *world) { w.hub.SetQuota("graphql", 900, 50*time.Minute) },
		"GraphQL spent":   func(w *world) { w.hub.SetQuota("graphql", 0, 50*time.Minute) },
	} {
		t.Run(name, func(t *testing.T) {
			w, _, pr := newWorld(t)
			w.scope.Repos = nil // A search that works must not pass for a good sync.
			w.tick()
			limit(w)
			pr.Inline(say("Before."))
			w.tick()
			good := w.lastGood()
			pr.Inline(say("Meanwhile."))
			w.equal("checked", w.tick().Checked(poll.CauseQuota), false)
			w.advance(10 * time.Minute)
			w.wantFailure(w.try(), poll.CauseQuota, "10 minutes")
			w.equal("last good", w.lastGood(), good)

			w.advance(time.Hour)
			w.equal("checked", w.tick().Checked(poll.CauseQuota), true)
			w.wantBodies("Before.", "Meanwhile.")
		})
	}
}

func TestALastingFailureStaysLoudAndIsTriedLessOften(t *testing.T) {
	for name, fault := range map[string]fixtures.Fault{
		"repository":   {Path: "acme/api", Status: 404},
		"pull request": {BodyMatch: "Pulls", Status: 200, Body: "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			w, _, pr := newWorld(t)
			w.tick()
			pr.Inline(say("Meanwhile."))
			fault.Count = -1
			w.hub.Fail(fault)
			tries := 0
			for range 60 {
				w.wantFailure(w.try(), "repo:acme/api", "acme/api")
				stats := w.hub.Stats()
				tries += min(stats.Requests-stats.NotModified, 1)
			}
			w.atMost("tries in a quarter of an hour", tries, 12)

			w.scope.Everything = true
			w.wantFailure(w.try(), "repo:acme/api")
			w.equal("a person's order tries at once", w.requests(fault.Path) > w.hub.Stats().NotModified, true)
			w.scope.Everything = false
			w.hub.ClearFaults()
			w.advance(5 * time.Minute)
			w.equal("checked", w.tick().Checked("repo:acme/api"), true)
			w.wantBodies("Meanwhile.")
		})
	}
}

func TestAFailingSweepDoesNotReadEverything(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.seed(1, 25)
	w.tick()
	w.hub.Fail(fixtures.Fault{BodyMatch: "Sweep", Status: 502, Count: -1})
	w.advance(5 * time.Minute)
	w.equal("readings", w.tick().Read+w.tick().Read, 10)
}

func TestSettingTheClockBackLosesNothing(t *testing.T) {
	w, _, pr := newWorld(t)
	w.advance(3 * time.Minute)
	w.tick()
	w.advance(-2 * time.Minute)
	pr.Inline(say("Meanwhile."))
	w.tick()
	w.advance(2 * time.Minute)
	w.tick()
	w.wantBodies("Meanwhile.")
}
