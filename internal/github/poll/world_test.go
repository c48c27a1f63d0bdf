package poll_test

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/store"
)

const tickEvery = 15 * time.Second

// world is a simulated GitHub and a real store, on one fake clock.
type world struct {
	testing.TB
	hub   *fixtures.GitHub
	store *store.Store
	dir   string
	clock atomic.Int64
	scope feedback.SyncScope
	limit int
	// unwanted names a check whose failure is to be no item.
	unwanted string
	// beforeKeep may fail or hold up a snapshot.
	beforeKeep func(feedback.Snapshot) error
	progress   func(done, total int)
}

func emptyWorld(t testing.TB) *world {
	w := &world{TB: t, dir: t.TempDir(), limit: 1000, scope: feedback.SyncScope{Authors: []string{"@me"}}}
	w.clock.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).UnixNano())
	var err error
	w.hub, err = fixtures.NewGitHub(t.TempDir())
	w.must(err)
	t.Cleanup(w.hub.Close)
	w.hub.SetClock(w.now)
	w.store, err = store.Open(t.Context(), filepath.Join(w.dir, "state.db"))
	w.must(err)
	t.Cleanup(func() { w.must(w.store.Close()) })
	return w
}

// newWorld starts with acme/api#1, which is the viewer's and is watched.
func newWorld(t *testing.T) (*world, *fixtures.Repo, *fixtures.PR) {
	t.Parallel()
	w := emptyWorld(t)
	repo := w.watch("acme/api")
	return w, repo, repo.OpenPR(fixtures.PRSpec{})
}

func (w *world) watch(name string) *fixtures.Repo {
	w.scope.Repos = append(w.scope.Repos, name)
	return w.hub.AddRepoWithoutGit(name)
}

// seed opens pull requests with one comment each, a day ago.
func (w *world) seed(repos, pulls int) (all []*fixtures.PR) {
	for r := range repos {
		repo := w.watch(fmt.Sprintf("acme/repo-%d", r))
		for range pulls {
			all = append(all, repo.OpenPR(fixtures.PRSpec{}))
			all[len(all)-1].Inline(say("This branch drops the error."))
		}
	}
	w.advance(24 * time.Hour)
	return all
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) now() time.Time          { return time.Unix(0, w.clock.Load()).UTC() }
func (w *world) advance(d time.Duration) { w.clock.Add(int64(d)) }

func (w *world) client() *github.Client {
	return github.New(github.Config{
		APIURL: w.hub.URL, Token: fixtures.Token, Memory: w.store, Now: w.now,
		Sleep: func(context.Context, time.Duration) error { return nil },
	})
}

// syncer is a new process: it knows only what the store holds.
func (w *world) syncer() *poll.Syncer { return w.syncerOn(w.client(), w.store) }

func (w *world) syncerOn(hub poll.GitHub, memory poll.Store) *poll.Syncer {
	return poll.New(poll.Config{GitHub: hub, Store: memory, Sink: w, Now: w.now, Progress: w.progress,
		Secrets: func() []string { return []string{secret} }})
}

const secret = "a-dummy-password"

func (w *world) WantsCheck(_, name string) bool { return name != w.unwanted }

func (w *world) KeepChecks(ctx context.Context, readings map[int64]feedback.CheckReading) error {
	return w.store.UpdateAll(ctx, slices.Collect(maps.Keys(readings)), func(state *feedback.State) error {
		state.MergeChecks(readings[state.Run.Key], w.now())
		return nil
	})
}

func (w *world) Keep(ctx context.Context, snapshot feedback.Snapshot) error {
	if w.beforeKeep != nil {
		if err := w.beforeKeep(snapshot); err != nil {
			return err
		}
	}
	return w.store.Upsert(ctx, snapshot, func(state *feedback.State) error {
		state.Merge(snapshot, feedback.Intake{Limit: w.limit}, w.now())
		return nil
	})
}

// sync runs at once, with fresh counts.
func (w *world) sync() feedback.SyncOutcome {
	w.hub.ResetStats()
	return w.syncer().Sync(w.Context(), w.scope)
}

// try runs the next tick, and tick one that must not fail.
func (w *world) try() feedback.SyncOutcome {
	w.advance(tickEvery)
	return w.sync()
}

func (w *world) tick() feedback.SyncOutcome {
	w.Helper()
	outcome := w.try()
	if len(outcome.Failures) > 0 {
		w.Fatalf("the sync failed: %v", outcome.Failures)
	}
	return outcome
}

func (w *world) points() int {
	stats := w.hub.Stats()
	return stats.RESTPoints + stats.GraphQLPoints
}

func (w *world) runs() []feedback.Run {
	runs, err := w.store.Runs(w.Context())
	w.must(err)
	return runs
}

func (w *world) items() (items []*feedback.Item) {
	for _, run := range w.runs() {
		state, err := w.store.State(w.Context(), run.Key)
		w.must(err)
		items = append(items, state.Items...)
	}
	return items
}

func (w *world) read(pr *fixtures.PR) feedback.Snapshot {
	w.Helper()
	snapshot, err := w.syncer().Read(w.Context(), pr.NodeID)
	w.must(err)
	return snapshot
}

func (w *world) track(pr *fixtures.PR, tracking feedback.Tracking) {
	snapshot := w.read(pr)
	w.must(w.store.Upsert(w.Context(), snapshot, func(state *feedback.State) error {
		state.Merge(snapshot, feedback.Intake{Limit: w.limit}, w.now())
		state.Run.Tracking = tracking
		return nil
	}))
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) atMost(what string, got, limit int) {
	w.Helper()
	if got > limit {
		w.Errorf("%s: %d, over the limit of %d", what, got, limit)
	}
}

func (w *world) wantBodies(want ...string) {
	w.Helper()
	var got []string
	for _, item := range w.items() {
		if !item.Deleted {
			got = append(got, item.Body)
		}
	}
	w.equal("items", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func (w *world) wantWatched(want ...string) {
	w.Helper()
	var got []string
	for _, run := range w.runs() {
		if run.Watched() {
			got = append(got, run.ID())
		}
	}
	w.equal("watched runs", slices.Sorted(slices.Values(got)), want)
}

func (w *world) wantFailure(outcome feedback.SyncOutcome, cause string, words ...string) {
	w.Helper()
	if len(outcome.Failures) != 1 || outcome.Failures[0].Cause != cause {
		w.Fatalf("failures: %v, want one of cause %s", outcome.Failures, cause)
	}
	for _, word := range words {
		if err := outcome.Failures[0].Err; !strings.Contains(err.Error(), word) {
			w.Errorf("%q does not say %q", err, word)
		}
	}
}

func (w *world) requests(part string) (n int) {
	for _, request := range w.hub.Stats().Log {
		if strings.Contains(request.Path, part) {
			n++
		}
	}
	return n
}

func say(body string) fixtures.Post { return fixtures.Post{Body: body} }
