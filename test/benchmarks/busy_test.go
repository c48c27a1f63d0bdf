package benchmarks

import (
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/operator"
	"github.com/reviewloop/reviewloop/test/world"
)

// ticker runs an operator in this process, on a fake clock.
type ticker struct {
	*fleet
	clock    atomic.Int64
	operator *operator.Operator
}

// newTicker starts the clock an hour ahead, so that what exists is not young.
func newTicker(b *testing.B, w *world.World, repos []string) *ticker {
	t := &ticker{fleet: &fleet{World: w, b: b}}
	t.clock.Store(time.Now().Add(time.Hour).UnixNano())
	now := func() time.Time { return time.Unix(0, t.clock.Load()) }
	w.GitHub.SetClock(now)
	w.Env = append(w.Env, "SLACK_WEBHOOK_URL=")
	w.Policy(world.Keys{"watch.repos": repos})
	b.Setenv("GH_ENTERPRISE_TOKEN", fixtures.Token)
	b.Setenv("GH_TOKEN", fixtures.Token)
	var err error
	t.operator, err = operator.Open(b.Context(), operator.Options{Env: w.Env, Stdout: io.Discard, Log: slog.New(slog.DiscardHandler), Now: now})
	w.Check(err)
	b.Cleanup(func() { t.operator.Close() })
	return t
}

// ticks runs for a span, with something happening before each tick, and returns what that cost.
func (t *ticker) ticks(span time.Duration, before func()) fixtures.Stats {
	t.GitHub.ResetStats()
	for range span / tickEvery {
		before()
		t.clock.Add(int64(tickEvery))
		t.Check(t.operator.Once(t.b.Context()))
	}
	return t.GitHub.Stats()
}

// BenchmarkBusyHour has 12 pull requests in six repositories, in each of which a colleague comments before every tick.
func BenchmarkBusyHour(b *testing.B) {
	for b.Loop() {
		w := world.New(b)
		var names []string
		var ours, theirs []*fixtures.PR
		for r := range 6 {
			names = append(names, fmt.Sprint("acme/busy-", r))
			repo := w.GitHub.AddRepoWithoutGit(names[r])
			ours = append(ours, repo.OpenPR(fixtures.PRSpec{}), repo.OpenPR(fixtures.PRSpec{}))
			theirs = append(theirs, repo.OpenPR(fixtures.PRSpec{Author: "colleague"}))
		}
		bustle := func() {
			for _, pr := range theirs {
				pr.Inline(fixtures.Post{Body: "A remark."})
			}
		}
		t := newTicker(b, w, names)
		t.report("first-hour-points", float64(points(t.ticks(time.Hour, bustle))))
		hour := t.ticks(time.Hour, bustle)
		t.count("hour-points", points(hour), 360)
		t.report("hour-requests", float64(hour.Requests))
		ours[7].Inline(fixtures.Post{Body: "Add a test."})
		t.ticks(tickEvery, bustle)
		t.Equal(t.scalar(`SELECT count(*) FROM items`), 1)
	}
}

// BenchmarkResolvedBacklog has one new comment behind 3,000 resolved ones.
func BenchmarkResolvedBacklog(b *testing.B) {
	for b.Loop() {
		w := world.New(b)
		pr := w.GitHub.AddRepoWithoutGit("acme/big").OpenPR(fixtures.PRSpec{})
		for n := range 3000 {
			pr.Inline(fixtures.Post{Body: fmt.Sprint("Point ", n)}).Resolve(true)
		}
		pr.Inline(fixtures.Post{Body: "This drops the users table."})
		t := newTicker(b, w, []string{"acme/big"})
		first := t.ticks(tickEvery, func() {})
		t.Equal(t.scalar(`SELECT count(*) FROM items WHERE status = 'new'`), 1)
		t.report("first-points", float64(points(first)))
		t.report("first-requests", float64(first.Requests))
		t.count("idle-points", points(t.ticks(time.Minute, func() {})), 0)
		t.report("hour-points", float64(points(t.ticks(time.Hour, func() {}))))
	}
}
