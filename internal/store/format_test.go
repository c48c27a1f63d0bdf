package store_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// restore makes a database from a dump in testdata, and returns its path. The dumps
// are never regenerated: every later release must read them as these tests do.
func restore(t *testing.T, dump string) string {
	t.Helper()
	statements, err := os.ReadFile(dump)
	must(t, err)
	path := filepath.Join(t.TempDir(), "reviewloop.db")
	execSQL(t, path, string(statements))
	return path
}

// Format 1 was never released. Its dump is from the middle of a dispatch.
func TestTheFirstFormatOpensWhole(t *testing.T) {
	s := open(t, restore(t, "testdata/format-1.sql"))
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

	state := stateOf(t, s, 1)
	run := state.Run
	equal(t, "run", []any{run.ID(), run.Watched(), run.Ticket(), run.PR.Author, run.PR.Labels, run.PR.HeadCloneURL, run.PR.Mergeable, run.SessionOf("default", "claude")},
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

// secondFormat was written by the first release, 7e6fa02, against the simulator. Only hosts
// and paths were replaced. It holds every sentence from which that release read a cause back.
const secondFormat = "testdata/format-2.sql"

// Its runs, by key.
const (
	triagedRun = iota + 1
	awaitingRun
	unsentReplyRun
	dirtyCheckoutRun
	rerunRun
	stuckRun
	outageRun
)

const (
	unreachable = "Temporal at temporal.example.com:7233 cannot be reached; check that it runs, and runner.address and runner.tls"
	outage      = "dispatch is waiting, since " + unreachable + " (context deadline exceeded)"
)

func TestTheSecondFormatKeepsItsItems(t *testing.T) {
	s := open(t, restore(t, secondFormat))
	var items []string
	for key := int64(triagedRun); key <= outageRun; key++ {
		for _, item := range stateOf(t, s, key).Items {
			items = append(items, fmt.Sprintf("#%d %s %s: %s", key, item.Exact(), item.Status, item.Reason))
			if !item.Repair() { // With another revision, the next reading would take a comment for edited.
				equal(t, "the revision of "+item.Exact(), item.Revision, feedback.RevisionOf(item.Body))
			}
		}
	}
	equal(t, "items", items, []string{
		"#1 1@1 addressed: fixed in 8609baf",
		"#1 2@1 declined: the agent declined: The list has three entries.",
		"#1 3@1 answered: the agent answered: For the lookup.",
		"#1 4@1 ignored: ignored by you",
		"#1 5@1 ignored: repeats item 4, which you ignored",
		"#1 6@1 ignored: repeats item 2, which the agent declined",
		"#1 7@1 ignored: the model says that it asks for nothing: scripted label",
		"#1 8@1 held: the filter odd failed: index out of range: 3 (array length is 0) (1:40)",
		"#1 9@1 ignored: ignored by the filter typos",
		"#1 10@1 held: stranger has no write permission and is not in trusted_authors",
		"#1 11@1 ignored: the thread is resolved, but reviewloop did that before this was written",
		"#1 17@1 held: stranger has no write permission and is not in trusted_authors",
		"#2 12@1 queued: sent to the agent in dispatch 20261227-101224-jbotan",
		"#3 13@1 addressed: fixed in 37fcfb5",
		"#4 14@1 new: waiting for a dispatch",
		"#5 15@1 ignored: it is run once more first",
		"#6 16@1 queued: sent to the agent in dispatch 20261227-101230-4y6ecm",
		"#7 18@1 new: waiting for a dispatch",
	})

	state := stateOf(t, s, triagedRun)
	fixed, dismissed := state.Item(1), state.Item(4)
	equal(t, "a fixed item", []any{fixed.Author, fixed.Place(), fixed.ThreadID, fixed.Resolved, fixed.Commit, fixed.WrittenAt.UnixMilli()}, []any{
		feedback.Actor{Login: "coderabbitai", Bot: true}, "app.txt:1", "PRRT_4294967299", true, "8609baf3a1893700aad281c0bc210519a4de9cb0", int64(1798366340000),
	})
	equal(t, "a dismissed item", []any{dismissed.Verdict, dismissed.Announced, dismissed.Fingerprint},
		[]any{feedback.Dismissed, []string{"review_feedback_ready"}, "3f11f6aa2eb0bbe3e0daf79f"})
	equal(t, "label", state.Item(7).Label, feedback.Label{Intent: "noop", Confidence: 0.95, Reason: "scripted label"})
	objection := state.Item(11)
	equal(t, "an objection after our resolve goes on waiting", []any{objection.Reopens, objection.Hold}, []any{true, objection.Reason})

	check, _ := stateOf(t, s, rerunRun).Run.HeadStatus.Check("unit")
	equal(t, "check", check, feedback.Check{
		Name: "unit", ID: "CR_4294967351", State: feedback.Failing, URL: "https://example.com/acme/api/runs/4294967351",
		App: "github-actions", Job: 4294967351, Detailed: true,
	})

	history, err := s.History(t.Context(), triagedRun)
	must(t, err)
	var life []feedback.Status
	for _, change := range history[fixed.ID] {
		life = append(life, change.Status)
	}
	equal(t, "history", life, []feedback.Status{feedback.New, feedback.Queued, feedback.Addressed})
}

func TestTheSecondFormatKeepsItsWorkInFlight(t *testing.T) {
	s := open(t, restore(t, secondFormat))
	unsettled, err := s.Unsettled(t.Context())
	must(t, err)
	equal(t, "runs with a dispatch", unsettled, []int64{awaitingRun, stuckRun})

	const waitingFix, pushedFix = "25af62a3160b64b57811fb1890b30358eba2c032", "37fcfb57ae2e82d3e738c438b972fa8d41233c11"
	state := stateOf(t, s, awaitingRun)
	run, dispatch := state.Run, state.Unsettled()
	equal(t, "run", []any{run.ID(), run.Watched(), run.Ticket(), run.PR.Labels, run.PR.HeadCloneURL, run.HasFiles, state.Decision.Next},
		[]any{"acme/api#2", true, "PAY-7", []string{"api"}, "https://example.com/acme/api.git", true, "reviewloop diff acme/api#2"})
	equal(t, "the waiting fix", []any{dispatch.Stage, dispatch.Released, dispatch.Base, dispatch.Commit, dispatch.Batch, dispatch.Result}, []any{
		feedback.Awaiting, false, run.PR.Head, waitingFix, []feedback.BatchItem{{Item: 12, Revision: state.Item(12).Revision}},
		&feedback.Result{Commit: waitingFix, Report: &feedback.Report{Items: []feedback.Claim{{ID: 12, Outcome: feedback.ClaimFixed, Reply: "It is named now."}}}},
	})

	writes, err := s.Waiting(t.Context(), store.GitHub)
	must(t, err)
	marker := feedback.ReplyMarker("20261227-101225-4f7nbh", "PRRT_4294967342")
	equal(t, "the unsent reply", []any{len(writes), writes[0].Run, writes[0].Attempts, writes[0].Write}, []any{1, int64(unsentReplyRun), 7, feedback.Write{
		Kind: feedback.WriteReply, ThreadID: "PRRT_4294967342", ThreadRoot: "4294967344", Commit: pushedFix,
		Body: "Addressed in " + pushedFix + ".\n\nIt is gone.\n\n" + marker, Marker: marker,
	}})
	var sent []string
	for _, reply := range stateOf(t, s, triagedRun).Replies {
		sent = append(sent, reply.SourceID)
	}
	equal(t, "the replies that were sent", sent, []string{"4294967303", "4294967308", "4294967313"})
	alerts, err := s.Waiting(t.Context(), store.Slack)
	must(t, err)
	equal(t, "the unsent alert", []any{len(alerts), alerts[0].Alert.Run, alerts[0].Alert.Items[0].Text}, []any{1, "acme/api#1", "Add my key."})

	totals, err := s.Totals(t.Context())
	must(t, err)
	equal(t, "totals", []any{totals.Dispatches[feedback.Completed], totals.Fixes[0]}, []any{4, uint64(2)})
}

func TestTheSecondFormatKeepsWhatBlocksItsRuns(t *testing.T) {
	s := open(t, restore(t, secondFormat))
	equal(t, "pause", stateOf(t, s, unsentReplyRun).Run.Pause, feedback.Pause{Reason: "you paused it"})
	blocked := stateOf(t, s, dirtyCheckoutRun)
	equal(t, "the blocked run", []any{blocked.Run.Tracking, blocked.Run.Worktree, blocked.Run.Obstacle.Reason, blocked.Run.ActiveAlert, blocked.Decision.Intent}, []any{
		feedback.Tracked, "/home/me/mine",
		"your checkout /home/me/mine has uncommitted changes or untracked files; commit and push, stash or remove them, and ignore what agent.verify builds",
		"obstacle", "escalate_blocked",
	})

	obstacle := feedback.Obstacle{Cause: feedback.CauseUnreachable.About("temporal.example.com:7233"), Reason: outage}
	waiting, stuck := stateOf(t, s, outageRun).Run, stateOf(t, s, stuckRun).Unsettled()
	equal(t, "the run that waits for Temporal", []any{waiting.Obstacle, waiting.RetryAt.UnixMilli()}, []any{obstacle, int64(1798366370180)})
	equal(t, "the stuck dispatch", []any{stuck.Stage, stuck.Job, stuck.TaskQueue, stuck.Stuck, stuck.StuckSince.UnixMilli()},
		[]any{feedback.Working, "20261227-101230-4y6ecm", "reviewloop", obstacle, int64(1798366360007)})
	usage, err := s.Usage(t.Context(), stuck.StartedAt)
	must(t, err)
	idle := map[int64]bool{}
	for _, use := range usage.Recent {
		idle[use.Run] = use.Idle
	}
	equal(t, "an outage frees the agent's place", idle, map[int64]bool{awaitingRun: false, stuckRun: true})

	alerts, err := s.ActiveAlerts(t.Context(), "workers: ")
	must(t, err)
	var causes []string
	for _, alert := range alerts {
		causes = append(causes, alert.Cause)
	}
	equal(t, "outages that were alerted", causes, []string{"workers: unfit_worker:acme/api", "workers: unreachable:temporal.example.com:7233"})
	equal(t, "the last of them", []any{alerts[1].Message, alerts[1].Since.UnixMilli()}, []any{outage, int64(1798366360027)})
}

func TestMigrationsKeepEveryRowOfEveryFormat(t *testing.T) {
	dumps, err := filepath.Glob("testdata/format-*.sql")
	must(t, err)
	equal(t, "the released format is among the dumps", slices.Contains(dumps, secondFormat), true)
	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			before, after := restore(t, dump), restore(t, dump)
			must(t, open(t, after).Check(t.Context()))
			for _, table := range column(t, before, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('goose_db_version', 'sqlite_sequence')`) {
				// The tests above have what becomes of the two values that are rewritten.
				values := column(t, before, `SELECT CASE ?1 || '.' || name
						WHEN 'episodes.cause' THEN 'iif(cause GLOB ''workers: *'', 1, cause)'
						WHEN 'items.hold' THEN 'iif(reason GLOB ''the thread is resolved, but *'', 1, hold)'
						ELSE 'quote("' || name || '")' END
					FROM pragma_table_info(?1)`, table)
				rows := fmt.Sprintf(`SELECT concat_ws(', ', %s) FROM %s ORDER BY 1`, strings.Join(values, ", "), table)
				equal(t, table, column(t, after, rows), column(t, before, rows))
			}
			// A sequence that fell back would give an id out twice.
			const sequences = `SELECT name || ' ' || seq FROM sqlite_sequence WHERE name != 'goose_db_version'`
			kept := column(t, after, sequences)
			for _, sequence := range column(t, before, sequences) {
				equal(t, "the sequence "+sequence+" is kept", slices.Contains(kept, sequence), true)
			}
			equal(t, "tables with orphans", column(t, after, `SELECT "table" FROM pragma_foreign_key_check`), []string{})
		})
	}
}

// column returns what a query for one column finds.
func column(t *testing.T, path, query string, args ...any) (values []string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	rows, err := db.Query(query, args...)
	must(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		must(t, rows.Scan(&value))
		values = append(values, value)
	}
	must(t, rows.Err())
	return values
}

func TestTheSecondFormatsReasonsGetTheirCauses(t *testing.T) {
	path := restore(t, secondFormat)
	open(t, path)
	equal(t, "causes", column(t, path, `SELECT DISTINCT cause FROM items WHERE cause != '' ORDER BY 1`),
		[]string{"filter_failed", "model", "repeat", "rerun"})
}
