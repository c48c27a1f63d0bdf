package poll_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestCost holds five repositories to the targets for fifty, pro rata. The full size is in benchmarks.
func TestCost(t *testing.T) {
	t.Parallel()
	const repos, interval = 5, 150 * time.Second
	w := emptyWorld(t)
	pulls := w.seed(repos, 20)
	w.tick()
	w.equal("items", len(w.items()), repos*20)
	w.atMost("first-requests", w.hub.Stats().Requests, 300*repos/50)
	w.atMost("first-points", w.points(), 800*repos/50)

	w.tick()
	w.atMost("idle-requests", w.hub.Stats().Requests, 2*repos)
	w.atMost("idle-points", w.points(), 0)

	pulls[7].Inline(say("Add a test."))
	w.equal("readings", w.tick().Read, 1)
	w.atMost("comment-points", w.points(), 5)

	// The second hour is the first with every sweep in it.
	for range 2 {
		points, longest := 0, 0
		for range time.Hour / interval {
			w.advance(interval - tickEvery)
			w.tick()
			points, longest = points+w.points(), max(longest, w.requests("graphql"))
		}
		w.atMost("hour-points", points, 1000*repos/50)
		w.atMost("tick-queries", longest, 4)
	}
}

func TestIdleTicksDoNotGrowTheDatabase(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(say("Add a test."))
	pages := func() (n int) {
		db, err := sql.Open("sqlite", filepath.Join(w.dir, "state.db"))
		w.must(err)
		defer db.Close()
		w.must(db.QueryRow("PRAGMA page_count").Scan(&n))
		return n
	}
	w.tick()
	before := pages()
	for range 40 {
		w.tick()
	}
	w.equal("pages", pages(), before)
}

func TestAFifthOfEachQuotaIsLeft(t *testing.T) {
	for _, resource := range []string{"core", "graphql"} {
		t.Run(resource, func(t *testing.T) {
			w, _, pr := newWorld(t)
			w.hub.SetQuota(resource, 1015, time.Hour)
			deferred := false
			for n := range 20 {
				pr.Inline(say(fmt.Sprint("Point ", n)))
				deferred = w.tick().Deferred != "" || deferred
			}
			quota, err := w.client().Quota(t.Context())
			w.must(err)
			if left := min(quota.REST.Remaining, quota.GraphQL.Remaining); left < 1000 || !deferred {
				t.Errorf("%d left, deferred: %v", left, deferred)
			}
			w.scope.Everything = true
			w.tick()
			w.equal("items after a person's order", len(w.items()), 20)
		})
	}
}

func TestPollingSlowsBeforeItStops(t *testing.T) {
	w, _, pr := newWorld(t)
	w.hub.SetQuota("core", 1040, time.Hour)
	var last time.Time
	began := w.now()
	for range 58 {
		w.advance(time.Minute - tickEvery)
		pr.SetDraft(true) // Moves updated_at, so that no poll is free.
		if w.tick().Read > 0 {
			last = w.now()
		}
	}
	if last.Sub(began) < 50*time.Minute {
		t.Errorf("the budget ran out after %v", last.Sub(began))
	}
}

func TestFiveHundredRepositoriesStayUnderTheSecondaryLimit(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	for n := range 500 {
		w.watch(fmt.Sprint("acme/repo-", n))
	}
	polled, requests := map[string]bool{}, 0
	for range 5 { // From one end of a minute to the other.
		w.tick()
		requests += w.requests("/repos/")
		for _, request := range w.hub.Stats().Log {
			if strings.HasPrefix(request.Path, "/repos/") {
				polled[request.Path] = true
			}
		}
	}
	w.atMost("requests in a minute", requests, 850)
	w.equal("repositories polled", len(polled), 500)
}

func TestALongLivedProcessSeesWhatAnotherStored(t *testing.T) {
	w, _, pr := newWorld(t)
	dying := &dyingStore{Store: w.store, writesLeft: 1000}
	operator := w.syncerOn(w.client(), dying)
	tick := func() int {
		w.advance(tickEvery)
		return operator.Sync(t.Context(), w.scope).Read
	}
	w.equal("readings", []int{tick(), tick()}, []int{1, 0})
	pr.Inline(say("Read by a command."))
	w.tick()
	w.equal("readings after the other process's", tick(), 0)

	pr.Inline(say("Read by the operator."))
	dying.writesLeft = 0
	tick()
	dying.writesLeft = 1000
	tick()
	w.wantBodies("Read by a command.", "Read by the operator.")
}
