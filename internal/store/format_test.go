package store_test

import (
	"os"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// testdata/format-1.sql is a database as the first release wrote it, in the middle of
// a dispatch. It is never regenerated: every later release must read it as this one does.
func TestTheFirstFormatOpensWhole(t *testing.T) {
	dump, err := os.ReadFile("testdata/format-1.sql")
	must(t, err)
	path := t.TempDir() + "/reviewloop.db"
	execSQL(t, path, string(dump))
	s := open(t, path)
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

	state := stateOf(t, s, 1)
	run := state.Run
	equal(t, "run", []any{run.ID(), run.Watched(), run.Ticket(), run.PR.Author, run.PR.Labels, run.PR.HeadCloneURL, run.PR.Mergeable, run.Session},
		[]any{"acme/api#1", true, "PAY-7", feedback.Actor{Login: "me"}, []string{"api"}, "https://example.com/acme/api.git", feedback.Mergeable, "session-1"})
	equal(t, "checks", run.HeadStatus.Checks, []feedback.Check{{Name: "unit", ID: "5", State: feedback.Failing, Job: 5, Detailed: true}})

	var items []any
	for _, item := range state.Items {
		items = append(items, item.Exact(), item.Source, item.Status, item.Body, item.Revision == feedback.RevisionOf(item.Body))
	}
	equal(t, "items", items, []any{
		"1@1", feedback.Inline, feedback.Addressed, "Check  the error.\n\n```go\n  return err\n```", true,
		"2@1", feedback.Inline, feedback.Queued, "Close the file.", true,
		"3@1", feedback.FailedCheck, feedback.Held, "TestTotal failed.", true,
	})
	second := state.Items[1]
	equal(t, "what was said about an item", []any{second.Answers, second.Label, second.Verdict, second.Note, second.Announced, second.WrittenAt.UTC()}, []any{
		[]feedback.Actor{{Login: "reviewer", CanWrite: true}}, feedback.Label{Intent: "noop", Confidence: 0.5, Reason: "unsure"},
		feedback.Approved, "With defer.", []string{"escalate_guidance"}, at,
	})

	dispatch := state.Unsettled()
	equal(t, "dispatch", []any{len(state.Dispatches), dispatch.Stage, dispatch.Commit, dispatch.Batch, dispatch.Result}, []any{
		2, feedback.Awaiting, "ccc", []feedback.BatchItem{{Item: 2, Revision: second.Revision}},
		&feedback.Result{Commit: "ccc", Tokens: 900, CostUSD: 0.25, Report: &feedback.Report{Items: []feedback.Claim{{ID: 2, Outcome: feedback.ClaimFixed, Reply: "Closed."}}}},
	})

	writes, err := s.Waiting(t.Context(), store.GitHub)
	must(t, err)
	marker := feedback.NewMarker("a1")
	equal(t, "reply", writes[0].Write, feedback.Write{Kind: feedback.WriteReply, ThreadID: "T1", ThreadRoot: "11", Body: "Fixed.\n" + marker, Marker: marker})
	alerts, err := s.Waiting(t.Context(), store.Slack)
	must(t, err)
	equal(t, "alert", []any{alerts[0].Alert.Run, alerts[0].Alert.Items[0].Text}, []any{"acme/api#1", "Close the file."})
	usage, err := s.Usage(t.Context(), at)
	must(t, err)
	equal(t, "usage", []any{len(usage.Recent), usage.UserPause.Reason}, []any{2, "you paused it"})
	totals, err := s.Totals(t.Context())
	must(t, err)
	equal(t, "totals", []any{totals.Dispatches[feedback.Completed], totals.Fixes[0]}, []any{1, uint64(1)})
}
