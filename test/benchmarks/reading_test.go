package benchmarks

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkReading follows one operator process, in real time, from an empty home to a new comment.
func BenchmarkReading(b *testing.B) {
	for _, scale := range []int{1, 10} {
		for _, latency := range []time.Duration{0, 50 * time.Millisecond} {
			b.Run(fmt.Sprintf("size=%dx/latency=%v", scale, latency), func(b *testing.B) {
				for b.Loop() {
					measureReading(newFleet(b, releaseWorld(b), scale), latency)
				}
			})
		}
	}
}

// BenchmarkFirstSync measures peak memory from an empty home.
func BenchmarkFirstSync(b *testing.B) {
	b.Run("size=1x", func(b *testing.B) {
		for b.Loop() {
			f := newFleet(b, releaseWorld(b), 1)
			once := f.Start("operator", "--once", "--json")
			f.report("peak-MiB", peakUntilExit(once))
			once.Exit(0)
			f.Equal(f.scalar(`SELECT count(*) FROM items`), len(f.pulls)*commentsPerPull)
		}
	})
	// So many repositories take turns, and one tick does not reach them all.
	b.Run("size=10x", func(b *testing.B) {
		for b.Loop() {
			f := newFleet(b, releaseWorld(b), 10)
			f.GitHub.SetQuota("graphql", 5000*f.scale, time.Hour)
			w := watch{f, f.Start("operator", "--json")}
			w.awaitAlerts(len(f.pulls))
			f.report("peak-MB", peakMB(f.World, w.operator))
		}
	})
}

// peakUntilExit follows a process's high-water mark, in MiB, which is gone once it has ended.
func peakUntilExit(p *world.Process) (peak float64) {
	for ; !p.Ended(); time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		if _, err := fmt.Sscan(rest, &kib); err == nil {
			peak = kib / 1024
		}
	}
	return peak
}

// watch is a running operator under observation.
type watch struct {
	*fleet
	operator *world.Process
}

func measureReading(f *fleet, latency time.Duration) {
	f.GitHub.SetLatency(latency)
	// Ten times the size needs more than an hour's quota. BenchmarkIdleHour keeps to the real one.
	f.GitHub.SetQuota("graphql", 5000*f.scale, time.Hour)
	w := watch{f, f.Start("operator", "--json")}
	w.firstSync()
	w.secondTick()
	idle := w.idleTicks(latency)
	w.newComment()
	w.report("peak-MB", peakMB(w.World, w.operator))
	w.status()
	w.operator.Kill()

	// At any size, one tick covers this many pull requests.
	f.GitHub.ResetStats()
	baseline := f.baseline(f.pulls[:targetRepos*pullsPerRepo])
	f.report("baseline-points", float64(points(f.GitHub.Stats())))
	f.report("baseline-ms", milliseconds(baseline))
	f.report("times-faster", float64(baseline)/float64(idle))
}

// awaitAlerts waits for the end of the whole path: read, screened, stored, decided and printed.
func (w watch) awaitAlerts(n int) {
	for deadline := time.Now().Add(10 * time.Minute); strings.Count(w.operator.Out(), "\n") < n; time.Sleep(100 * time.Millisecond) {
		if w.operator.Ended() || time.Now().After(deadline) {
			w.b.Fatalf("the operator did not raise %d alerts: %s", n, w.operator.Err())
		}
	}
}

// awaitRest waits for a second in which the operator does next to nothing.
func (w watch) awaitRest() {
	w.Until("the operator to rest", func() bool {
		requests, cpu := w.GitHub.Stats().Requests, cpuTime(w.World, w.operator)
		time.Sleep(time.Second)
		return w.GitHub.Stats().Requests == requests && cpuTime(w.World, w.operator)-cpu <= 10*time.Millisecond
	})
}

func (w watch) firstSync() {
	began := time.Now()
	w.awaitAlerts(len(w.pulls))
	stats := w.GitHub.Stats()
	w.report("first-s", time.Since(began).Seconds())
	w.report("first-cpu-s", cpuTime(w.World, w.operator).Seconds())
	// A slow first sync runs into the next tick, whose polls are free.
	w.count("first-requests", stats.Requests-stats.NotModified, 300*w.scale)
	w.count("first-points", points(stats), 800*w.scale)
	w.awaitRest()
}

func (w watch) awaitTick() fixtures.Stats {
	w.GitHub.ResetStats()
	w.Until("a tick", func() bool { return w.GitHub.Stats().Requests > 0 })
	w.awaitRest()
	return w.GitHub.Stats()
}

// secondTick is no idle one: it loads the items that the first tick marked as alerted.
func (w watch) secondTick() {
	cpu := cpuTime(w.World, w.operator)
	w.awaitTick()
	w.report("second-cpu-ms", milliseconds(cpuTime(w.World, w.operator)-cpu))
}

// idleTicks returns the shortest time from a tick's first request to its last reply.
func (w watch) idleTicks(latency time.Duration) time.Duration {
	const ticks = 3
	var spans []time.Duration
	requests, spent, cpu := 0, 0, cpuTime(w.World, w.operator)
	for range ticks {
		stats := w.awaitTick()
		if w.scale > 1 { // So long a first sync runs into the sweeps, which BenchmarkIdleHour counts.
			stats.GraphQLPoints = 0
		}
		requests, spent = requests+stats.Requests, spent+points(stats)
		spans = append(spans, stats.Log[len(stats.Log)-1].Time.Sub(stats.Log[0].Time)+latency)
	}
	w.report("idle-cpu-ms", milliseconds(cpuTime(w.World, w.operator)-cpu)/ticks)
	w.report("idle-ms", milliseconds(slices.Min(spans)))
	w.count("idle-requests", requests/ticks, 2*targetRepos*w.scale)
	w.count("idle-points", spent, 0)
	return slices.Min(spans)
}

func (w watch) newComment() {
	w.GitHub.ResetStats()
	began := time.Now()
	w.pulls[7].Inline(fixtures.Post{Body: "Add a test."})
	w.awaitAlerts(len(w.pulls) + 1)
	w.report("comment-s", time.Since(began).Seconds())
	if stats := w.GitHub.Stats(); w.scale == 1 { // A longer wait has sweeps in it.
		w.count("comment-points", points(stats), 5)
		w.count("comment-requests", stats.Requests, 2*targetRepos+5) // Which is one tick.
	}
	w.awaitRest()
}

func (w watch) status() {
	var walls, cpus []time.Duration
	for range 9 {
		began := time.Now()
		ended := w.Start("status").Exit(0)
		walls, cpus = append(walls, time.Since(began)), append(cpus, ended.ProcessState.UserTime()+ended.ProcessState.SystemTime())
		w.Contains(ended.Out(), fmt.Sprintf("In all: %d new", len(w.pulls)*commentsPerPull+1))
	}
	w.report("status-ms", milliseconds(median(walls)))
	w.report("status-cpu-ms", milliseconds(median(cpus)))
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
