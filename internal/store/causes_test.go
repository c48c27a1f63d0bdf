package store_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// upgraded opens the oldest frozen database after changing it with SQL.
func upgraded(t *testing.T, change string) (*feedback.State, []string) {
	t.Helper()
	dump, err := os.ReadFile("testdata/format-1.sql")
	must(t, err)
	path := t.TempDir() + "/reviewloop.db"
	execSQL(t, path, string(dump)+change)
	s := open(t, path)
	alerts, err := s.ActiveAlerts(t.Context(), "workers: ")
	must(t, err)
	var causes []string
	for _, alert := range alerts {
		causes = append(causes, alert.Cause)
	}
	return stateOf(t, s, 1), causes
}

func TestAStoredReasonGetsItsCause(t *testing.T) {
	for _, c := range []struct {
		status, reason string
		want           feedback.Cause
	}{
		{"ignored", "repeats item 7, which you ignored", feedback.CauseRepeat},
		{"ignored", "it is run once more first", feedback.CauseRerun},
		{"ignored", "the thread is resolved, but reviewloop did that before this was written", ""},
		{"ignored", "the model says that it asks for nothing: repeats item 3", feedback.CauseModel},
		{"held", "the filter big failed: index out of range", feedback.CauseFilterFailed},
		{"held", "the agent asks for a person: the filter big failed: why?", ""},
		{"ignored", "the thread is resolved", ""},
	} {
		state, _ := upgraded(t, fmt.Sprintf("UPDATE items SET status = '%s', reason = '%s' WHERE id = 3;", c.status, c.reason))
		equal(t, c.reason, []any{state.Item(3).Cause, state.Item(3).Reason}, []any{c.want, c.reason})
	}
}

func TestAStoredOutageGetsItsCause(t *testing.T) {
	for reason, want := range map[string]feedback.Cause{
		"the policy names no Temporal server; set runner.address, or stop the dispatch":                  feedback.CauseNoServer,
		"the files for TLS cannot be used; check runner.tls_ca, tls_cert and tls_key":                    feedback.CauseTLS,
		"Temporal at host:7233 cannot be reached; check that it runs, and runner.address and runner.tls": feedback.CauseUnreachable.About("host:7233"),
		"Temporal at host:7233 has no namespace ours; create it, or correct runner.namespace":            feedback.CauseNoNamespace.About("ours"),
		"Temporal at host:7233 refuses access; check the key in KEY and its rights to the namespace x":   feedback.CauseRefused.About("host:7233"),
		"no worker serves the task queue big; start `reviewloop worker` with that queue in its policy":   feedback.CauseNoWorker.About("big"),
		"a worker cannot work on acme/api; mend or stop it":                                              feedback.CauseUnfitWorker.About("acme/api"),
	} {
		words := "dispatch is waiting, since " + reason + " (a detail)"
		state, alerts := upgraded(t, fmt.Sprintf(`UPDATE runs SET obstacle = '%[1]s'; UPDATE dispatches SET stuck = '%[1]s' WHERE stage != 'settled';
			INSERT INTO episodes VALUES ('workers: %[2]s', 1, '%[1]s');`, words, reason))
		obstacle := feedback.Obstacle{Cause: want, Reason: words}
		equal(t, reason, []any{state.Run.Obstacle, state.Unsettled().Stuck, alerts}, []any{obstacle, obstacle, []string{"workers: " + string(want)}})
	}
	state, _ := upgraded(t, "UPDATE runs SET obstacle = 'the worktree is dirty';")
	equal(t, "no outage", state.Run.Obstacle, feedback.Obstacle{Reason: "the worktree is dirty"})
}

func TestAReleasedSessionAndPauseBelongToTheDefaultAgent(t *testing.T) {
	dump, err := os.ReadFile("testdata/format-1.sql")
	must(t, err)
	path := t.TempDir() + "/reviewloop.db"
	execSQL(t, path, string(dump)+`UPDATE runs SET session = 'a"b'; INSERT OR REPLACE INTO memory VALUES ('pause.agent', '{"reason":"limit"}');`)
	s := open(t, path)
	state := stateOf(t, s, 1)
	usage, err := s.Usage(t.Context(), state.LastDispatch().StartedAt)
	must(t, err)
	equal(t, "agent", []string{state.LastAgent(), usage.AgentPauses["default"].Reason, state.Run.SessionOf("default", "codex"), state.Run.SessionOf("quick", "codex")},
		[]string{"default", "limit", `a"b`, ""})
}
