package page

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// stored is a home whose runs are written straight into the store. Nothing in it talks to GitHub.
type stored struct {
	*testing.T
	home    string
	core    *core.Core
	handler http.Handler
	now     time.Time
	runs    int
}

func newStored(t *testing.T, policy ...string) *stored {
	s := &stored{T: t, home: t.TempDir(), now: time.Now()}
	s.check(os.WriteFile(filepath.Join(s.home, "claude"), nil, 0o700)) // The page only looks for it.
	s.open(policy...)
	return s
}

// open serves the home under a policy.
func (s *stored) open(policy ...string) {
	unused := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.Error("the page asked GitHub") }))
	s.Cleanup(unused.Close)
	s.check(os.WriteFile(filepath.Join(s.home, "policy.yaml"), fmt.Appendf(nil, "github: {api_url: %q}\n%s", unused.URL, strings.Join(policy, "\n")), 0o600))
	opened, err := core.Open(s.Context(), core.Options{
		Env: []string{"REVIEWLOOP_HOME=" + s.home, "PATH=" + s.home}, Token: "dummy-token",
		Now: func() time.Time { return s.now }, Log: slog.New(slog.DiscardHandler),
	})
	s.check(err)
	s.Cleanup(func() { s.check(opened.Close()) })
	s.core, s.handler = opened, New(opened, func(do func(context.Context)) { do(s.Context()) })
}

func (s *stored) check(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

func (s *stored) add(pr feedback.PullRequest, checks []feedback.Check, items ...feedback.Content) {
	s.runs++
	pr.NodeID, pr.Repo, pr.Number, pr.Head, pr.Base, pr.Author = fmt.Sprint(s.runs), "acme/api", s.runs, "abc", "main", feedback.Actor{Login: "me"}
	pr.Open, pr.URL = !pr.Merged, "https://example.com/pull"
	snapshot := feedback.Snapshot{PR: pr, Viewer: "me", Items: items, ReadAt: s.now}
	s.check(s.core.Store.Upsert(s.Context(), snapshot, func(state *feedback.State) error {
		state.Merge(snapshot, feedback.Intake{Limit: len(items)}, s.now)
		state.MergeChecks(feedback.CheckReading{Head: pr.Head, Checks: checks, ReadAt: s.now}, s.now)
		return nil
	}))
	s.now = s.now.Add(time.Hour)
	s.check(s.core.Reconsider(s.Context()))
}

func (s *stored) get(path, tag string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", tag)
	s.handler.ServeHTTP(answer, request)
	return answer
}

func (s *stored) shows(path string, parts ...string) string {
	s.Helper()
	body := s.get(path, "").Body.String()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			s.Fatalf("%s lacks %q:\n%s", path, part, body)
		}
	}
	return body
}

func TestChecksConflictsAndReadinessAreShown(t *testing.T) {
	s := newStored(t)
	s.shows("/", "No pull request is watched yet", "Nothing needs you")
	s.add(feedback.PullRequest{}, []feedback.Check{{Name: "test <b>", ID: "1", State: feedback.Failing, URL: "mailto:ci", Details: "FAIL: <TestSum>"}})
	s.add(feedback.PullRequest{Mergeable: feedback.Conflicting}, nil)
	s.add(feedback.PullRequest{Mergeable: feedback.Mergeable, Approved: true}, []feedback.Check{{Name: "lint", ID: "2", State: feedback.Passing}})
	s.add(feedback.PullRequest{Merged: true}, nil)

	s.shows("/", "<title>(3) ", ">Checks failed<", "1 check failing", ">Conflict<", ">Ready to merge<", "/api/runs/acme/api/1/dispatch")
	s.shows("/api/overview", `"need":"ci_failed"`, `"checks":"failing"`, `"mergeable":"conflicting"`, `"need":"ready_to_merge"`)
	if page := s.shows("/runs/acme/api/1", "Check <code>test &lt;b&gt;</code>", "FAIL: &lt;TestSum&gt;"); strings.Contains(page, "mailto:") {
		t.Error("a check's link that is not http(s) is on the page")
	}
	s.lacks("/runs/acme/api/4", "Merging into its base")
	s.shows("/runs/ACME/api/2", "Merging into its base", "Merge conflict", "conflicts with its base, main")
	s.shows("/runs/acme/api/3", "ready to merge", "lint")
	if strings.Contains(s.shows("/runs/acme/api/4", ">merged<"), " action=") {
		t.Error("a merged run offers an action")
	}
}

func TestManyHeldItemsAreCountedButNotAllDrawn(t *testing.T) {
	s := newStored(t)
	items := make([]feedback.Content, mostCards+5)
	for i := range items {
		items[i] = feedback.Content{Key: fmt.Sprint(i), Source: feedback.Inline, Author: feedback.Actor{Login: "stranger"}, Body: "Change it."}
	}
	s.add(feedback.PullRequest{}, nil, items...)
	onOverview, onRun := s.shows("/", "<title>(25) ", "And 5 more"), s.shows("/runs/acme/api/1")
	if a, b := strings.Count(onOverview, ">Approve<"), strings.Count(onRun, ">Approve<"); a != mostCards || b != len(items) {
		t.Errorf("%d verdicts are offered on the overview, and %d on the run", a, b)
	}

	tag := s.get("/", "").Header().Get("ETag")
	unchanged := s.get("/", tag).Code
	_, err := s.core.Ignore(t.Context(), []core.Seen{{ID: 1}})
	s.check(err)
	if changed := s.get("/", tag).Code; unchanged != http.StatusNotModified || changed != http.StatusOK {
		t.Errorf("an unchanged page answered %d, and a changed one %d", unchanged, changed)
	}
}

func TestUncheckedAndStrandedWorkSayWhatTheyAre(t *testing.T) {
	s := newStored(t)
	s.add(feedback.PullRequest{}, nil)
	found, err := s.core.FindRun(t.Context(), "acme/api#1")
	s.check(err)
	s.check(s.core.Store.Update(t.Context(), found.Run.Key, func(state *feedback.State) error {
		state.Dispatches = []*feedback.Dispatch{
			{ID: "first", Stage: feedback.Settled, Outcome: feedback.Stranded},
			{ID: "second", Stage: feedback.Awaiting, Result: &feedback.Result{}, Holds: []feedback.Hold{
				{Cause: feedback.CauseGuard.About("large-fix"), Reason: "it is large", Files: []string{"a\u202eb"}, More: 7},
				{Cause: feedback.CauseUnchecked, Reason: "it could not be checked"},
			}},
		}
		return nil
	}))
	for _, path := range []string{"/", "/runs/acme/api/1"} {
		s.shows(path, ">Not checked<", "since it is large", "<code>a&lt;U&#43;202E&gt;b</code>", "and 7 more", "since it could not be checked")
	}
	s.shows("/runs/acme/api/1", `name="allow_unchecked" required`, ">stuck on its worker<")
}

func TestAnOrderRunsOnceAndItsLateFailureKeepsTheText(t *testing.T) {
	var later func(context.Context)
	o := &orders{background: func(do func(context.Context)) { later = do }, now: time.Now}
	typed, fail := order{Run: "acme/api#1", Action: "iterate", Text: "My words"}, func(context.Context) ending { return ending{"no disk", &failure{}} }
	if answer, err := o.start(typed, "Sending.", fail); err != nil || answer.(done).Order != 1 {
		t.Fatal(answer, err)
	}
	if _, err := o.start(typed, "Sending.", fail); err == nil {
		t.Error("the same order was taken twice")
	}
	o.dismiss(1) // Too early to count.
	later(t.Context())
	if left := o.list(typed.Run); len(left) != 1 || left[0].Error != "no disk" || left[0].Text != typed.Text || len(o.list("acme/api#2")) != 0 {
		t.Errorf("the orders are %+v", left)
	}
	if o.dismiss(1); len(o.list("")) != 0 {
		t.Error("a dismissed failure is still listed")
	}
}

func TestOneSlowFixDoesNotFlattenTheChart(t *testing.T) {
	var fixes []store.Fix
	for _, took := range []time.Duration{time.Minute, 48 * time.Hour, 2 * time.Minute} {
		fixes = append(fixes, store.Fix{FixedAt: time.Time{}.Add(took)})
	}
	c := chartOf(fixes)
	if got := fmt.Sprint(c.Median, c.Slowest, c.Bars[0].Height, c.Bars[1].Height, c.Bars[2].Height); got != "2m0s 48h0m0s 12 100 25" {
		t.Error(got)
	}
}

func TestADiffHidesNothingSilently(t *testing.T) {
	got := fmt.Sprint(diffLines("diff --git a/a b/a\n--- a/a\n@@ -1 +1 @@\n--- a comment\n+a\u202eb\n"))
	if want := "[{file diff --git a/a b/a} {meta --- a/a} {meta @@ -1 +1 @@} {del --- a comment} {add +a<U+202E>b}]"; got != want {
		t.Error(got)
	}
	if long := diffLines(strings.Repeat("+a\n", 5000)); !strings.Contains(long[len(long)-1].Text, "too long for this page") {
		t.Error("a diff was cut without a word")
	}
}

func TestALongLogKeepsItsPlaceAsItGrows(t *testing.T) {
	log := strings.Repeat("a line of the log\n", 10_000)
	if before, after := tail(log), tail(log+"more\n"); after != before+"more\n" || len(after) > 65<<10 {
		t.Errorf("the end went from %d to %d bytes", len(before), len(after))
	}
}
