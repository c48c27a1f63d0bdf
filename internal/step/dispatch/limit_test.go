package dispatch

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

func TestTheAgentsPauseBacksOffAndAlertsOnce(t *testing.T) {
	limit := func(reason string, first time.Duration) feedback.Result {
		return feedback.Result{Failure: reason, Limit: &feedback.Pause{Reason: reason, Backoff: first}}
	}
	down, plan := limit("down", time.Minute), limit("plan", 5*time.Minute)
	now, path := time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC), filepath.Join(t.TempDir(), "state.db")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, step := range []struct {
		// after and paused are in minutes, and alerts counts all so far.
		after          time.Duration
		result         feedback.Result
		paused, alerts int
	}{
		{0, down, 1, 0},
		{1, feedback.Result{}, 0, 0}, // A blip.
		{0, down, 1, 0},
		{0, down, 1, 0}, // Another agent, or the same result after a crash.
		{1, down, 2, 0},
		{2, feedback.Result{Failure: "setup failed"}, 0, 0},
		{0, down, 4, 1},
		{1, feedback.Result{}, 3, 1}, // It began before the pause.
		{3, down, 8, 1},
		{8, down, 16, 1},
		{16, down, 30, 1},
		{30, down, 30, 1},
		{30, feedback.Result{Failure: "verify failed", Tokens: 1}, 0, 2},
		{0, down, 1, 2},
		{0, plan, 5, 3},
		{0, down, 5, 3},
		{5, plan, 10, 3},
		{10, limit("login", 30*time.Minute), 30, 4},
	} {
		now = now.Add(step.after * time.Minute)
		db, err := store.Open(t.Context(), path) // As after a restart.
		must(err)
		s := &settling{
			Dispatcher: &Dispatcher{Store: db, Policy: policy.Default, Now: func() time.Time { return now }, Secrets: func() []string { return nil }},
			state:      &feedback.State{}, dispatch: &feedback.Dispatch{Agent: policy.DefaultAgent},
		}
		must(s.noteLimit(t.Context(), step.result))
		usage, err := db.Usage(t.Context(), now)
		must(err)
		alerts, err := db.Waiting(t.Context(), store.Stdout)
		must(err)
		must(db.Close())
		if paused := max(0, int(usage.AgentPauses[policy.DefaultAgent].Until.Sub(now).Minutes())); paused != step.paused || len(alerts) != step.alerts {
			t.Fatalf("step %d: paused for %d minutes, after %d alerts", i, paused, len(alerts))
		}
	}
}

func TestALimitLongAfterTheLastIsToldAgain(t *testing.T) {
	p, err := policy.Parse([]byte("{agent: {fallback: spare}, agents: [{name: spare}]}"), "policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	now := time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)
	s := &settling{
		Dispatcher: &Dispatcher{Store: db, Policy: func() *policy.Policy { return p }, Now: func() time.Time { return now }, Secrets: func() []string { return nil }},
		state:      &feedback.State{}, dispatch: &feedback.Dispatch{Agent: "spare"},
	}
	for _, step := range []struct {
		after  time.Duration
		alerts int
	}{{0, 1}, {6 * time.Minute, 1}, {7 * 24 * time.Hour, 2}} {
		now = now.Add(step.after)
		limitErr := s.noteLimit(t.Context(), feedback.Result{Limit: &feedback.Pause{Reason: "plan", Backoff: 5 * time.Minute}})
		if alerts, err := db.Waiting(t.Context(), store.Stdout); limitErr != nil || err != nil || len(alerts) != step.alerts {
			t.Fatalf("after %s: %d alerts, %v, %v", step.after, len(alerts), limitErr, err)
		}
	}
}
