package report

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

var (
	bot   = feedback.Actor{Login: "coderabbitai", Bot: true}
	alice = feedback.Actor{Login: "alice", CanWrite: true}
)

// night is a real home on a fake clock, whose one pull request goes through the real transitions.
type night struct {
	*testing.T
	*core.Core
	dir  string
	now  time.Time
	read feedback.Snapshot
}

func newNight(t *testing.T) *night {
	t.Parallel()
	n := &night{T: t, dir: t.TempDir(), now: time.Date(2026, 3, 2, 20, 0, 0, 0, time.UTC)}
	n.read = feedback.Snapshot{Viewer: "me", PR: feedback.PullRequest{NodeID: "P1", Repo: "acme/api", Number: 1, Title: "Round the totals", Open: true}}
	n.restart("")
	t.Cleanup(func() { n.must(n.Close()) })
	return n
}

func (n *night) restart(digest string) {
	if n.Core != nil {
		n.must(n.Close())
	}
	n.must(os.WriteFile(filepath.Join(n.dir, "policy.yaml"), fmt.Appendf(nil, "alerts: {digest: %q}", digest), 0o600))
	var err error
	n.Core, err = core.Open(n.Context(), core.Options{
		Env: []string{"HOME=" + n.dir, "REVIEWLOOP_HOME=" + n.dir}, Now: func() time.Time { return n.now }, Log: slog.New(slog.DiscardHandler),
	})
	n.must(err)
}

func (n *night) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *night) equal(got, want any) {
	n.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		n.Fatalf("(-want +got):\n%s", diff)
	}
}

func (n *night) contains(text string, parts ...string) {
	n.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			n.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (n *night) pass(d time.Duration) { n.now = n.now.Add(d) }

// do makes a change and screens the run, and lets a minute pass.
func (n *night) do(change func(*feedback.State)) {
	n.Helper()
	n.read.ReadAt = n.now
	n.must(n.Store.Upsert(n.Context(), n.read, func(s *feedback.State) error {
		change(s)
		screen.Apply(n.Policy(), s, n.now)
		return nil
	}))
	n.pass(time.Minute)
}

func (n *night) sync() {
	n.do(func(s *feedback.State) { s.Merge(n.read, feedback.Intake{Limit: 100}, n.now) })
}

// say posts a comment in a thread, and reads it. Items are numbered from 1.
func (n *night) say(author feedback.Actor, thread, notice string) {
	key := fmt.Sprint("c", len(n.read.Items))
	n.read.Items = append(n.read.Items, feedback.Content{
		Key: key, Source: feedback.Inline, Author: author, ThreadID: thread, Path: "a.go", Body: "Mend " + key, Notice: notice, PublishedAt: n.now,
	})
	n.sync()
}

func (n *night) resolve(item int, resolved bool) {
	n.read.Items[item-1].Resolved = resolved
	n.sync()
}

func (n *night) merge() {
	n.read.PR.Open, n.read.PR.Merged = false, true
	n.sync()
}

// work has the agent finish one item, and leaves the dispatch unsettled.
func (n *night) work(item int64, outcome feedback.ClaimOutcome, cost float64) {
	n.do(func(s *feedback.State) {
		d := &feedback.Dispatch{ID: fmt.Sprint("d", len(s.Dispatches)), Agent: "default", AgentKind: "claude", Batch: []feedback.BatchItem{{Item: item, Revision: s.Item(item).Revision}}}
		n.must(s.Claim(d, n.now))
		d.Result = &feedback.Result{CostUSD: cost, ReadAt: n.now, Report: &feedback.Report{Items: []feedback.Claim{{ID: item, Outcome: outcome, Reply: "It is\nmeant \x1b[2Jso."}}}}
		if d.Stage, d.Job = feedback.Awaiting, ""; outcome == feedback.ClaimFixed {
			d.Commit = strings.Repeat(fmt.Sprint(len(s.Dispatches)), 40)
		}
	})
}

func (n *night) settle() {
	n.do(func(s *feedback.State) {
		s.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: s.Unsettled().Commit}, feedback.Retry{MaxAttempts: 2}, n.now)
	})
}

func (n *night) dispatch(item int64, outcome feedback.ClaimOutcome, cost float64) {
	n.work(item, outcome, cost)
	n.settle()
}

func (n *night) prove(presence feedback.Presence) {
	n.do(func(s *feedback.State) {
		s.Prove(s.Dispatches[0], feedback.Survival{Head: "other", Files: map[string]feedback.Presence{"a.go": presence}}, n.now)
	})
}

func (n *night) report(back time.Duration) Report {
	n.Helper()
	r, err := Read(n.Context(), n.Core, n.now.Add(-back))
	n.must(err)
	return r
}
