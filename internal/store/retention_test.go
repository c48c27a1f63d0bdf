package store_test

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestOnlyClosedAndFinishedRunsAreForgotten(t *testing.T) {
	s := open(t, newPath(t))
	settle := func(state *feedback.State) {
		state.Screen(func(*feedback.Item) feedback.Ruling { return feedback.Ruling{Status: feedback.New, Reason: "waiting"} }, noon)
		item := state.Items[0]
		must(t, state.Claim(&feedback.Dispatch{ID: state.Run.ID(), Batch: []feedback.BatchItem{{Item: item.ID, Revision: item.Revision}}, Result: &feedback.Result{CostUSD: 2}}, noon))
	}
	for number, change := range []func(*feedback.State){
		settle,
		func(state *feedback.State) { state.Run.PR.Open = true },
		func(state *feedback.State) { state.Run.Tracking = feedback.Untracked },
		func(state *feedback.State) { state.Run.HasFiles = true },
		func(state *feedback.State) { state.Post(noon, feedback.Write{Kind: feedback.WriteReply}) },
		settle,
	} {
		key := keep(t, s, reading(number+1, noon, "Add a test."))
		must(t, s.Update(t.Context(), key, func(state *feedback.State) error {
			change(state)
			state.Run.PR.Open = number == 1
			return nil
		}))
	}
	must(t, s.Update(t.Context(), 1, func(state *feedback.State) error {
		state.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: "abc"}, feedback.Retry{}, state.Items[0].WrittenAt.Add(3*time.Minute))
		return nil
	}))

	for _, c := range []struct {
		before time.Time
		first  int
	}{{noon, 1}, {noon.Add(time.Second), 2}} {
		must(t, s.Forget(t.Context(), c.before, c.before))
		runs, err := s.Runs(t.Context())
		must(t, err)
		equal(t, "first and last run", []int{runs[0].PR.Number, len(runs)}, []int{c.first, 7 - c.first})
	}
	totals, err := s.Totals(t.Context())
	must(t, err)
	equal(t, "totals outlive their run", totals, feedback.Totals{
		Dispatches: map[feedback.Outcome]int{feedback.Completed: 1}, CostUSD: 2, Agents: map[string]feedback.Cost{"": {USD: 2}}, Fixes: [9]uint64{2: 1}, FixSeconds: 180,
	})
}
