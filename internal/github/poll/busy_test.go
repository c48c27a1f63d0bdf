package poll_test

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

// busyWorld has two pull requests of the user's in each of six repositories, where colleagues work on every tick.
type busyWorld struct {
	*world
	repos        []*fixtures.Repo
	ours, theirs []*fixtures.PR
}

func newBusyWorld(t *testing.T) *busyWorld {
	t.Parallel()
	w := &busyWorld{world: emptyWorld(t)}
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		repo := w.watch("acme/" + name)
		w.repos, w.theirs = append(w.repos, repo), append(w.theirs, repo.OpenPR(fixtures.PRSpec{Author: "colleague"}))
		w.ours = append(w.ours, repo.OpenPR(fixtures.PRSpec{}), repo.OpenPR(fixtures.PRSpec{}))
	}
	w.advance(time.Hour)
	w.bustle(5)
	w.equal("lists polled", w.requests("/pulls"), 0)
	return w
}

func (w *busyWorld) bustle(ticks int) (points int) {
	for range ticks {
		w.advance(tickEvery)
		for _, pr := range w.theirs {
			pr.Inline(say("A remark."))
		}
		w.equal("failures", len(w.sync().Failures), 0)
		points += w.points()
	}
	return points
}

func TestBusyRepositoriesCostLittleAndNothingOnceQuiet(t *testing.T) {
	w := newBusyWorld(t)
	w.atMost("points in 80 ticks", w.bustle(80), 120)
	for range 42 {
		w.tick()
	}
	w.equal("lists polled", w.requests("/pulls"), 12)
	w.equal("lists that cost a point", w.hub.Stats().RESTPoints, 0)
}

func TestPushesElsewhereMakeRepositoriesBusy(t *testing.T) {
	w, first, _ := newWorld(t)
	repos := []*fixtures.Repo{first, w.watch("acme/b"), w.watch("acme/c")}
	for _, repo := range repos[1:] {
		repo.OpenPR(fixtures.PRSpec{})
	}
	for range 15 {
		for _, repo := range repos {
			repo.PushElsewhere()
		}
		w.tick()
	}
	w.equal("lists polled", w.requests("/pulls"), 0)
}

func TestFingerprintsShowChangesOnTheNextTick(t *testing.T) {
	w := newBusyWorld(t)
	first := w.ours[0].Inline(say("First."))
	w.sync()
	w.ours[0].Review("COMMENTED", say("In the second of the reading."))
	w.repos[1].OpenPR(fixtures.PRSpec{}).Inline(say("On a new pull request."))
	w.ours[4].Close()
	w.bustle(1)
	w.equal("lists polled", w.requests("/pulls"), 0)
	w.wantBodies("First.", "In the second of the reading.", "On a new pull request.")
	for _, run := range w.runs() {
		w.equal("open: "+run.ID(), run.PR.Open, run.PR.NodeID != w.ours[4].NodeID)
	}

	first.Edit("Edited.")
	w.bustle(40)
	w.wantBodies("Edited.", "In the second of the reading.", "On a new pull request.")
}

func TestListsStandInForFingerprintsThatFail(t *testing.T) {
	w := newBusyWorld(t)
	w.repos[1].RequireSSO(true)
	w.wantFailure(w.try(), "repo:acme/b", "SSO")
	w.repos[1].RequireSSO(false)

	w.hub.Fail(fixtures.Fault{BodyMatch: "Fingerprints", Status: 502, Count: -1})
	w.ours[0].Inline(say("New."))
	w.tick()
	w.wantBodies("New.")
}
