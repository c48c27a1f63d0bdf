package benchmarks

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/devserver"
	"github.com/reviewloop/reviewloop/test/world"
)

var dispatches = flag.Int("dispatches", 200, "how many dispatches BenchmarkWorkers makes on each number of workers")

// BenchmarkWorkers has one comment on each of many pull requests fixed by a two-second agent, on workers
// that run one agent each. The clock runs from the first agent's start until the last item is addressed.
func BenchmarkWorkers(b *testing.B) {
	const agentTakes = 2 * time.Second
	var alone float64
	for _, workers := range []int{1, 2, 4} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			for b.Loop() {
				took := timeWorkers(b, workers, agentTakes)
				rate := float64(*dispatches) / took.Minutes()
				if workers == 1 {
					alone = rate
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(rate, "dispatches/min")
				b.ReportMetric(milliseconds(took*time.Duration(workers)/time.Duration(*dispatches)-agentTakes), "added-ms/dispatch")
				if alone > 0 {
					b.ReportMetric(rate/alone, "times-one-worker")
				}
			}
		})
	}
}

func timeWorkers(b *testing.B, workers int, agentTakes time.Duration) time.Duration {
	f := &fleet{World: releaseWorld(b), b: b}
	address := devserver.New(b).Start().Address
	f.Agent.Script(fixtures.AgentScript{Sleep: agentTakes})
	for range *dispatches {
		f.Repo.OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "Please rename this."})
	}
	for i := range workers {
		f.StartWorker(fmt.Sprint("machine-", i), world.Temporal(address, world.Keys{"agent.max_concurrent": 1}))
	}
	// More than the workers have places, so that the next dispatch is waiting when one ends.
	f.Auto(world.Temporal(address, world.Keys{"agent.max_concurrent": 3 * workers}))
	operator := f.Start("operator")
	f.Until("the first agent", func() bool { return len(f.Agent.Calls()) > 0 })
	for done := 0; done < *dispatches; {
		before := done
		f.Until("the next fix", func() bool {
			done = f.scalar(`SELECT count(*) FROM items WHERE status = 'addressed'`)
			return done > before
		})
	}
	calls := f.Agent.Calls()
	took := time.Since(calls[0].Started)
	b.ReportMetric(milliseconds(cpuTime(f.World, operator))/float64(*dispatches), "operator-cpu-ms/dispatch")
	b.ReportMetric(float64(points(f.GitHub.Stats()))/float64(*dispatches), "points/dispatch")
	f.Equal(len(calls), *dispatches)
	return took
}
