package benchmarks

import (
	"database/sql"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/trial/replay"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkReplay replays a week in assist mode under auto mode: 100,000 decisions on 2,000 runs.
// Each run gets 25 comments of 600 bytes, which are resolved five at a time.
func BenchmarkReplay(b *testing.B) {
	const runs, commentsEach = 2000, 25
	w := releaseWorld(b)
	writeAssistHistory(w, runs, commentsEach)
	w.Auto(world.Keys{
		"feedback.quiet_period": "20s", "agent.max_concurrent": 50,
		"filters": []world.Keys{{"name": "workflows", "when": `glob(item.path, ".github/**")`, "action": "hold"}},
		"rules":   []world.Keys{{"name": "drafts", "when": "pr.draft && feedback.new > 0", "intent": "review_feedback_ready", "mode": "assist"}},
	})
	var peak float64
	var last *world.Process
	for b.Loop() {
		last = w.Start("rules", "replay", "--json")
		for ; !last.Ended(); time.Sleep(10 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", last.Process.Pid)) // It may have just ended.
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				peak = max(peak, float64(number(w, strings.Fields(rest)[0]))*1024/1e6)
			}
		}
	}
	report := world.Decode[replay.Report](w, last.Exit(0).Out())
	w.Equal(report.Decisions, 2*runs*commentsEach)
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(last.ProcessState.UserTime().Seconds()+last.ProcessState.SystemTime().Seconds(), "cpu-s")
	b.ReportMetric(float64(report.Dispatches.Would), "dispatches")
}

// writeAssistHistory stores real decisions, two for each comment, in one transaction.
func writeAssistHistory(w *world.World, runs, commentsEach int) {
	folders, err := home.Find(w.Env)
	w.Check(err)
	s, err := store.Open(w.T.Context(), folders.Database())
	w.Check(err)
	w.Check(s.Close())
	db, err := sql.Open("sqlite", folders.Database()) // Without foreign keys: a replay needs only the decisions.
	w.Check(err)
	defer db.Close()
	tx, err := db.Begin()
	w.Check(err)
	const insert = `INSERT INTO decisions (run, at, intent, rule, reason, gate, until, next, digest, record) VALUES (?, ?, ?, ?, ?, '', 0, ?, ?, ?)`

	p, now, id := policy.Default(), time.Now().Add(-6*24*time.Hour), int64(0)
	states := make([]*feedback.State, runs)
	for i := range states {
		pr := feedback.PullRequest{Repo: "acme/api", Number: i + 1, Title: "Add a cache", Author: feedback.Actor{Login: "me"}, Open: true, Branch: "cache", Base: "main"}
		states[i] = &feedback.State{Run: feedback.Run{Key: int64(i + 1), PR: pr, Viewer: "me", Tracking: feedback.Tracked}}
	}
	record := func(state *feedback.State) {
		screen.Apply(p, state, now)
		w.Check(decide.All(p, []*feedback.State{state}, feedback.Usage{}, now)[0].Store())
		d := state.Decision
		_, err := tx.Exec(insert, state.Run.Key, d.At.UnixMilli(), d.Intent, d.Rule, d.Reason, d.Next, d.Digest, string(d.Record))
		w.Check(err)
	}
	for round := range commentsEach {
		for i, state := range states {
			if round%5 == 0 {
				state.Items = nil
			}
			id, now = id+1, now.Add(10*time.Second)
			state.Items = append(state.Items, &feedback.Item{
				ID: id, Revision: feedback.RevisionOf(strconv.FormatInt(id, 10)), Status: feedback.New, WrittenAt: now, SeenAt: now,
				Content: feedback.Content{Source: feedback.Inline, Author: feedback.Actor{Login: "reviewer", CanWrite: true}, Path: "cache/cache.go", Line: 7, Body: strings.Repeat("Fix this. ", 60)},
			})
			record(state)
			if i >= 2 { // Its quiet period has just passed.
				record(states[i-2])
			}
		}
		for _, state := range states[runs-2:] {
			now = now.Add(10 * time.Second)
			record(state)
		}
	}
	w.Check(tx.Commit())
}
