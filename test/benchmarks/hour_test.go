package benchmarks

import (
	"database/sql"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/operator"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkIdleHour counts what an hour costs, under GitHub's real quotas. For the
// sake of a fake clock the operator runs in this process, so nothing is timed.
func BenchmarkIdleHour(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprintf("size=%dx", scale), func(b *testing.B) {
			for b.Loop() {
				measureHour(newFleet(b, world.New(b), scale))
			}
		})
	}
}

// BenchmarkPendingHour is BenchmarkIdleHour with a check on every head that never ends.
func BenchmarkPendingHour(b *testing.B) {
	for b.Loop() {
		f := newFleet(b, world.New(b), 1)
		for _, pr := range f.pulls {
			pr.Check(fixtures.CheckSpec{Name: "unit"})
		}
		measureHour(f)
	}
}

func measureHour(f *fleet) {
	var clock atomic.Int64
	clock.Store(time.Now().UnixNano())
	now := func() time.Time { return time.Unix(0, clock.Load()) }
	f.GitHub.SetClock(now)
	f.b.Setenv("GH_ENTERPRISE_TOKEN", fixtures.Token)
	f.b.Setenv("GH_TOKEN", fixtures.Token)
	o, err := operator.Open(f.b.Context(), operator.Options{Env: f.Env, Stdout: io.Discard, Log: slog.New(slog.DiscardHandler), Now: now})
	f.Check(err)
	defer o.Close()

	var polls []int // By tick.
	spent := 0
	run := func(span time.Duration) {
		for range span / tickEvery {
			f.GitHub.ResetStats()
			// Waiting long for quota fails a tick, as it does in the first hour at ten times the size.
			if err := o.Once(f.b.Context()); err != nil && !strings.Contains(err.Error(), "quota") {
				f.b.Fatal(err)
			}
			stats := f.GitHub.Stats()
			spent, polls = spent+points(stats), append(polls, stats.NotModified+stats.RESTPoints)
			clock.Add(int64(tickEvery))
		}
	}
	run(65 * time.Minute) // Until everything is read, and both sweeps have begun.
	f.Equal(f.scalar(`SELECT count(*) FROM items`), len(f.pulls)*commentsPerPull)
	const usedPages = `SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count`
	pages := f.scalar(usedPages)
	f.report("first-hour-points", float64(spent))
	spent = 0
	run(time.Hour)
	f.count("hour-points", spent, min(1000*f.scale, 4000))
	f.count("pages-grown", max(f.scalar(usedPages)-pages, 0), 0)
	f.count("most-REST-a-minute", busiestMinute(polls), 900)
}

// busiestMinute counts the ticks at both of its ends.
func busiestMinute(byTick []int) (most int) {
	const ticks = int(time.Minute/tickEvery) + 1
	sum := 0
	for i, n := range byTick {
		if sum += n; i >= ticks {
			sum -= byTick[i-ticks]
		}
		most = max(most, sum)
	}
	return most
}

func (f *fleet) scalar(query string) (n int) {
	h, err := home.Find(f.Env)
	f.Check(err)
	db, err := sql.Open("sqlite", h.Database())
	f.Check(err)
	defer db.Close()
	f.Check(db.QueryRow(query).Scan(&n))
	return n
}
