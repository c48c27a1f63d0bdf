package github

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/store"
)

// TestMain hides the developer's own login from every test.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "gh")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{"GH_HOST", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"} {
		os.Unsetenv(name)
	}
	os.Setenv("GH_CONFIG_DIR", dir)
	os.Setenv("GH_PATH", filepath.Join(dir, "absent"))
	m.Run()
}

// scene is a simulated GitHub with acme/api#1, and a real store, on one fake clock.
type scene struct {
	*testing.T
	hub    *fixtures.GitHub
	repo   *fixtures.Repo
	pr     *fixtures.PR
	config Config
	clock  atomic.Int64
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t}
	s.clock.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).UnixNano())
	var err error
	s.hub, err = fixtures.NewGitHub(t.TempDir())
	s.must(err)
	t.Cleanup(s.hub.Close)
	s.hub.SetClock(s.now)
	s.repo = s.hub.AddRepoWithoutGit("acme/api")
	s.pr = s.repo.OpenPR(fixtures.PRSpec{})
	memory, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	s.must(err)
	t.Cleanup(func() { s.must(memory.Close()) })
	s.config = Config{APIURL: s.hub.URL, Token: fixtures.Token, Memory: memory, Now: s.now, Sleep: func(_ context.Context, d time.Duration) error {
		s.advance(d)
		return nil
	}}
	return s
}

func (s *scene) now() time.Time          { return time.Unix(0, s.clock.Load()).UTC() }
func (s *scene) advance(d time.Duration) { s.clock.Add(int64(d)) }

// client is a new process: it knows only what the store holds.
func (s *scene) client() *Client { return New(s.config) }

func (s *scene) list() error {
	_, err := s.client().List(s.Context(), "acme/api", ChangedPulls, 1, "")
	return err
}

func (s *scene) pull() (*Pull, error) {
	results, err := s.client().Pulls(s.Context(), []string{s.pr.NodeID})
	if err != nil {
		return nil, err
	}
	return results[0].Value, results[0].Err
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) wantError(err error, kind Kind, says string) {
	s.Helper()
	if err == nil || KindOf(err) != kind || !strings.Contains(err.Error(), says) {
		s.Fatalf("got %v of kind %d, want kind %d that says %q", err, KindOf(err), kind, says)
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
