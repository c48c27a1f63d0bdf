package benchmarks

import (
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/operator"
	"github.com/reviewloop/reviewloop/test/world"
)

// usualPulls is what one busy person has open.
const usualPulls = 15

func reviewedPull(repo *fixtures.Repo) *fixtures.PR {
	pr := repo.OpenPR(fixtures.PRSpec{})
	pr.Review("COMMENTED", fixtures.Post{}, remarks(pr)[:3]...)
	return pr
}

// BenchmarkFootprint measures how fast commands start, and what an operator costs while it only watches.
func BenchmarkFootprint(b *testing.B) {
	for b.Loop() {
		w := releaseWorld(b)
		repo := w.GitHub.AddRepoWithoutGit("acme/web")
		for range usualPulls {
			reviewedPull(repo)
		}
		port, err := net.Listen("tcp", "127.0.0.1:0")
		w.Check(err)
		w.Check(port.Close())
		w.Policy(world.Keys{"watch.repos": []string{"acme/web"}, "operator.schedule": "@every " + tickEvery.String(), "server.listen": port.Addr().String()})
		running := watch{&fleet{World: w, b: b}, w.Start("operator", "--json")}
		running.awaitAlerts(usualPulls)
		running.awaitTick()

		began, cpu := time.Now(), cpuTime(w, running.operator)
		time.Sleep(4 * tickEvery)
		b.ReportMetric(100*float64(cpuTime(w, running.operator)-cpu)/float64(time.Since(began)), "idle-%core")
		time.Sleep(tickEvery / 2)
		for field, unit := range map[string]string{"VmRSS:": "idle-MB", "RssAnon:": "private-MB", "VmHWM:": "peak-MB"} {
			b.ReportMetric(float64(number(w, procFields(w, running.operator, "status", field)[0]))*1024/1e6, unit)
		}
		for _, command := range []string{"--help", "status"} {
			var times []time.Duration
			for range 21 {
				began := time.Now()
				w.Check(w.Command(command).Run())
				times = append(times, time.Since(began))
			}
			b.ReportMetric(milliseconds(median(times)), command+"-ms")
		}
	}
}

// longRun is one operator, running in this process on a fake clock.
type longRun struct {
	*fleet
	operator *operator.Operator
	clock    atomic.Int64
	open     []*fixtures.PR
}

func (r *longRun) now() time.Time { return time.Unix(0, r.clock.Load()) }

// tick moves the clock on, and waits for one tick.
func (r *longRun) tick(after time.Duration) {
	r.clock.Add(int64(after))
	ticks := r.operator.Stats().Ticks
	for r.operator.Wake(); r.operator.Stats().Ticks == ticks; {
		time.Sleep(time.Millisecond)
	}
	r.GitHub.ResetStats()
}

// turnOver merges the oldest pull request, and opens another with three comments.
func (r *longRun) turnOver(repo *fixtures.Repo) *fixtures.PR {
	if r.open = append(r.open, reviewedPull(repo)); len(r.open) > usualPulls {
		r.open[0].Merge()
		r.open = r.open[1:]
	}
	return r.open[len(r.open)-1]
}

// day is a tick every two minutes, and eight pull requests that are each fixed by the agent and answered.
func (r *longRun) day() {
	for range 8 {
		for pr := r.turnOver(r.Repo); len(pr.Posted()) < 3; time.Sleep(20 * time.Millisecond) {
			r.tick(time.Second)
		}
		for range 90 {
			r.tick(2 * time.Minute)
		}
	}
}

func (r *longRun) usage() (heapKB, goroutines, files int) {
	time.Sleep(time.Second) // Until the tasks beside the loop have ended.
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	r.Check(err)
	return int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors)
}

func (r *longRun) databaseKB() int {
	return r.scalar(`SELECT page_count * page_size / 1024 FROM pragma_page_count, pragma_page_size`)
}

// BenchmarkWeek runs a week of auto mode, and then months of one tick a day, to pass the retention.
// The simulator is in this process too, and keeps all that was ever posted.
func BenchmarkWeek(b *testing.B) {
	for b.Loop() {
		r := &longRun{fleet: &fleet{World: releaseWorld(b), b: b}}
		r.clock.Store(time.Now().UnixNano())
		r.GitHub.SetClock(r.now)
		light := r.GitHub.AddRepoWithoutGit("acme/web")
		r.Env = append(r.Env, "SLACK_WEBHOOK_URL=")
		r.Auto(world.Keys{
			"operator.schedule": "@every 24h", "watch.repos": []string{"acme/api", "acme/web"},
			"repos": []world.Keys{{"repo": "acme/web", "review_feedback": world.Keys{"mode": "assist"}}},
		})
		var err error
		r.operator, err = operator.Open(b.Context(), operator.Options{
			Env: r.Env, Token: fixtures.Token, Executable: r.Binary, Stdout: io.Discard, Log: slog.New(slog.DiscardHandler), Now: r.now,
		})
		r.Check(err)
		ctx, stop := context.WithCancel(b.Context())
		ended := make(chan error)
		go func() { ended <- r.operator.Run(ctx) }()

		r.week()
		r.months(light)
		stop()
		r.Check(<-ended)
		r.Check(r.operator.Close())
	}
}

func (r *longRun) week() {
	r.day()
	r.day() // By now pull requests close as fast as they open.
	heap, goroutines, files := r.usage()
	for range 5 {
		r.day()
	}
	heapAfter, goroutinesAfter, filesAfter := r.usage()
	r.report("day-2-heap-KB", float64(heap))
	r.count("heap-KB-grown", heapAfter-heap, 1024)
	// The pools of connections, to the database and to GitHub, fill up a little over time.
	r.count("goroutines-grown", goroutinesAfter-goroutines, 6)
	r.count("files-grown", filesAfter-files, 6)
	r.report("week-db-KB", float64(r.databaseKB()))
}

func (r *longRun) months(repo *fixtures.Repo) {
	var sizes []int
	for range 2 {
		for range 120 {
			for range 8 {
				r.turnOver(repo)
			}
			r.tick(24 * time.Hour)
		}
		sizes = append(sizes, r.databaseKB())
	}
	r.report("month-4-db-KB", float64(sizes[0]))
	r.count("month-8-db-KB", sizes[1], sizes[0]*11/10)
}
