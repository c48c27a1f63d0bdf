package ingest_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

// checkCost holds a world of twenty pull requests a repository to the targets for fifty repositories, pro rata.
func checkCost(w *world, repos, comments int, interval time.Duration) map[string]int {
	pulls := w.seed(repos, 20, comments)
	figures := map[string]int{}
	check := func(what string, got, limit int) {
		figures[what] = got
		w.atMost(what, got, limit)
	}
	w.tick()
	w.equal("items", len(w.items()), repos*20*comments)
	check("first-requests", w.hub.Stats().Requests, 300*repos/50)
	check("first-points", w.points(), 800*repos/50)

	w.tick()
	check("idle-requests", w.hub.Stats().Requests, 2*repos)
	check("idle-points", w.points(), 0)

	pulls[7].Inline(say("Add a test."))
	w.equal("readings", w.tick().Read, 1)
	check("comment-points", w.points(), 5)

	// The second hour is the first with every sweep in it.
	for range 2 {
		points, longest := 0, 0
		for range time.Hour / interval {
			w.advance(interval - tickEvery)
			w.tick()
			points, longest = points+w.points(), max(longest, w.requests("graphql"))
		}
		check("hour-points", points, 1000*repos/50)
		check("tick-queries", longest, 3)
	}
	return figures
}

func TestCost(t *testing.T) {
	t.Parallel()
	checkCost(emptyWorld(t), 2, 1, 150*time.Second)
}

// BenchmarkCost checks the counts at full size: 1,000 pull requests and 10,000 comments.
func BenchmarkCost(b *testing.B) {
	for b.Loop() {
		for unit, figure := range checkCost(emptyWorld(b), 50, 10, tickEvery) {
			b.ReportMetric(float64(figure), unit)
		}
	}
}

// BenchmarkIdleTick compares a tick with asking for each pull request's comments.
func BenchmarkIdleTick(b *testing.B) {
	w := emptyWorld(b)
	pulls := w.seed(50, 20, 10)
	w.tick()
	for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
		w.hub.SetLatency(latency)
		b.Run(fmt.Sprint("sync/", latency), func(b *testing.B) {
			for b.Loop() {
				w.tick()
			}
		})
		b.Run(fmt.Sprint("baseline/", latency), func(b *testing.B) {
			for b.Loop() {
				w.hub.SetQuota("core", 5000, time.Hour)
				for _, pr := range pulls {
					w.getComments(pr)
				}
			}
		})
	}
}

func (w *world) getComments(pr *fixtures.PR) {
	request, err := http.NewRequest(http.MethodGet, w.hub.URL+"/repos/"+strings.Replace(pr.ID(), "#", "/pulls/", 1)+"/comments", nil)
	w.must(err)
	request.Header.Set("Authorization", "Bearer "+fixtures.Token)
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	w.must(err)
	w.equal("status", response.StatusCode, http.StatusOK)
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
