package benchmarks

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkIdleTick measures the CPU of ticks on which nothing has changed. If BASELINE
// names another build of reviewloop, the two watch the same pull requests at the same time.
func BenchmarkIdleTick(b *testing.B) {
	for _, scale := range []int{1, 10} {
		b.Run(fmt.Sprintf("size=%dx", scale), func(b *testing.B) {
			for b.Loop() {
				measureIdleTicks(newFleet(b, releaseWorld(b), scale))
			}
		})
	}
}

func measureIdleTicks(f *fleet) {
	f.GitHub.SetQuota("graphql", 10_000*f.scale, time.Hour)
	operators := map[string]watch{"own": {f, f.Start("operator", "--json")}}
	if baseline := os.Getenv("BASELINE"); baseline != "" {
		command := f.Command("operator", "--json", "--policy", filepath.Join(f.Home, "policy.yaml"))
		command.Path, command.Env = baseline, append(command.Env, "REVIEWLOOP_HOME="+filepath.Join(f.Dir, "baseline"))
		operators["baseline"] = watch{f, f.StartCommand(command)}
	}
	for _, w := range operators {
		w.awaitAlerts(len(f.pulls))
	}
	// A head without checks turns green after two minutes, which is one more decision to store and read back.
	time.Sleep(2*time.Minute + 3*tickEvery)
	const ticks = 4
	before := map[string]time.Duration{}
	for name, w := range operators {
		before[name] = cpuTime(f.World, w.operator)
	}
	time.Sleep(ticks * tickEvery)
	for name, w := range operators {
		f.report(name+"-cpu-ms", milliseconds(cpuTime(f.World, w.operator)-before[name])/ticks)
		f.report(name+"-resident-MB", float64(number(f.World, procFields(f.World, w.operator, "status", "VmRSS:")[0]))*1024/1e6)
		f.report(name+"-peak-MB", peakMB(f.World, w.operator))
	}
}

// BenchmarkLongThread measures the CPU of reading one thread and dispatching it, with that of git and the scripted agent.
func BenchmarkLongThread(b *testing.B) {
	for _, comments := range []int{1, 300, 1200} {
		b.Run(fmt.Sprint("comments=", comments), func(b *testing.B) {
			for b.Loop() {
				w := releaseWorld(b)
				w.Auto(world.Keys{"feedback.max_items_per_sync": comments})
				first := w.Comment("Should this be configurable?")
				for n := range comments - 1 {
					first.Reply(fixtures.Post{Author: "reviewer", Body: fmt.Sprintf("Point %d: that depends on the caller.", n)})
				}
				ended := w.StartTick().Exit(0).ProcessState
				w.Contains(w.Statuses(), "addressed")
				b.ReportMetric(milliseconds(ended.UserTime()+ended.SystemTime()), "cpu-ms")
			}
		})
	}
}
