package benchmarks

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/core/report"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkWeeksReport times the whole command over 1,000 open runs, on each of which a dispatch has fixed eight comments and declined two.
func BenchmarkWeeksReport(b *testing.B) {
	f := newFleet(b, releaseWorld(b), 1)
	f.Do("operator", "--once")
	h, err := home.Find(f.Env)
	f.Check(err)
	s, err := store.Open(b.Context(), h.Database())
	f.Check(err)
	runs, err := s.Runs(b.Context())
	f.Check(err)
	for _, run := range runs {
		f.Check(s.Update(b.Context(), run.Key, settleAll))
	}
	f.Check(s.Close())
	f.Equal(world.Decode[report.Report](f.World, f.Do("report", "--since", "7d", "--json")).Total, report.Tally{Fixed: 8000, Declined: 2000})

	var took, cpu []time.Duration
	for b.Loop() {
		for range 21 {
			began := time.Now()
			ended := f.Start("report", "--since", "7d").Exit(0).ProcessState
			took, cpu = append(took, time.Since(began)), append(cpu, ended.UserTime()+ended.SystemTime())
		}
	}
	slices.Sort(took)
	slices.Sort(cpu)
	f.report("cpu-ms", milliseconds(cpu[len(cpu)/2]))
	f.report("median-ms", milliseconds(took[len(took)/2]))
}

func settleAll(state *feedback.State) error {
	commit := fmt.Sprintf("%040x", state.Run.Key)
	d := &feedback.Dispatch{ID: commit, Agent: "default", Commit: commit, Result: &feedback.Result{CostUSD: 0.4, Report: &feedback.Report{}}}
	for i, item := range state.Items {
		claim := feedback.Claim{ID: item.ID, Outcome: feedback.ClaimFixed, Reply: "The error is now returned with the file's name, and a test covers it."}
		if i < 2 {
			claim.Outcome = feedback.ClaimDeclined
		}
		d.Batch, d.Result.Report.Items = append(d.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision}), append(d.Result.Report.Items, claim)
	}
	err := state.Claim(d, time.Now())
	state.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: commit}, feedback.Retry{}, time.Now())
	return err
}
