package store_test

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestAnAgentsAccessCountsAtEveryStage(t *testing.T) {
	s := open(t, newPath(t))
	key, ended, settled := keep(t, s, reading(1, noon, "a")), noon.Add(time.Minute), noon.Add(time.Hour)
	must(t, s.Update(t.Context(), key, func(state *feedback.State) error {
		state.Screen(func(*feedback.Item) feedback.Ruling { return feedback.Ruling{Status: feedback.New, Reason: "waiting"} }, noon)
		batch := []feedback.BatchItem{{Item: state.Items[0].ID, Revision: state.Items[0].Revision}}
		return state.Claim(&feedback.Dispatch{ID: "D", Batch: batch, GitHubAccess: true, Result: &feedback.Result{ReadAt: ended}}, noon)
	}))
	for _, row := range []struct {
		stage            feedback.Stage
		settledAt, until time.Time
	}{
		{stage: feedback.Working},
		{stage: feedback.Awaiting, until: ended},
		{stage: feedback.Publishing, until: ended},
		{feedback.Settled, settled, settled},
	} {
		must(t, s.Update(t.Context(), key, func(state *feedback.State) error {
			state.LastDispatch().Stage, state.LastDispatch().SettledAt = row.stage, row.settledAt
			return nil
		}))
		access, err := s.Access(t.Context(), noon)
		must(t, err)
		equal(t, string(row.stage), access, []feedback.Access{{From: noon, Until: row.until}})
	}
}
