package store_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("error %v does not say %q", err, word)
		}
	}
}

// newPath has characters that mean something in SQLite's URIs.
func newPath(t *testing.T) string {
	t.Parallel()
	return filepath.Join(t.TempDir(), "my state?#%.db")
}

// open stands for one more process: stores share nothing but the file.
func open(t *testing.T, path string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func reading(number int, at time.Time, bodies ...string) feedback.Snapshot {
	snapshot := feedback.Snapshot{ReadAt: at, PR: feedback.PullRequest{NodeID: strings.Repeat("P", number), Repo: "acme/api", Number: number, Open: true}}
	for _, body := range bodies {
		snapshot.Items = append(snapshot.Items, feedback.Content{Key: body, Source: feedback.Inline, Body: body})
	}
	return snapshot
}

// keep merges a snapshot and returns its run's key.
func keep(t *testing.T, s *store.Store, snapshot feedback.Snapshot) int64 {
	t.Helper()
	must(t, s.Upsert(t.Context(), snapshot, func(state *feedback.State) error {
		state.Merge(snapshot, feedback.Intake{Limit: 100}, snapshot.ReadAt)
		return nil
	}))
	key, err := s.FindRun(t.Context(), feedback.Ref{Repo: snapshot.PR.Repo, Number: snapshot.PR.Number})
	must(t, err)
	return key
}

func stateOf(t *testing.T, s *store.Store, key int64) *feedback.State {
	t.Helper()
	state, err := s.State(t.Context(), key)
	must(t, err)
	return state
}

func bodies(state *feedback.State) (all []string) {
	for _, item := range state.Items {
		if !item.Deleted {
			all = append(all, item.Body)
		}
	}
	return all
}

func execSQL(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	must(t, err)
}
