package poll_test

import (
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// eachMode runs a story with watch.repos set, and with it empty.
func eachMode(t *testing.T, story func(*world, *fixtures.Repo, *fixtures.PR)) {
	t.Run("listed", func(t *testing.T) { story(newWorld(t)) })
	t.Run("searched", func(t *testing.T) {
		w, repo, pr := newWorld(t)
		w.scope.Repos = nil
		story(w, repo, pr)
	})
}

func TestTheWatchLastsUntilClosingAndResumesOnReopening(t *testing.T) {
	eachMode(t, func(w *world, repo *fixtures.Repo, pr *fixtures.PR) {
		repo.OpenPR(fixtures.PRSpec{Author: "colleague"})
		repo.OpenPR(fixtures.PRSpec{}).Close()
		w.tick()
		w.equal("runs", len(w.runs()), 1)
		w.advance(60 * 24 * time.Hour)
		pr.Inline(say("Months later."))
		w.tick()
		w.wantBodies("Months later.")
		pr.Close()
		w.tick()
		w.wantWatched()
		w.advance(2 * time.Hour)
		w.equal("readings of a closed run", w.tick().Read, 0)
		pr.Reopen()
		w.tick()
		w.wantWatched("acme/api#1")
	})
}

func TestARenameIsFollowed(t *testing.T) {
	eachMode(t, func(w *world, repo *fixtures.Repo, pr *fixtures.PR) {
		w.tick()
		for _, name := range []string{"acme/Core", "other/core"} {
			repo.Rename(name)
			w.tick()
			w.wantWatched(name + "#1")
		}
		pr.Inline(say("After the move."))
		repo.OpenPR(fixtures.PRSpec{})
		w.tick()
		w.wantBodies("After the move.")
		w.tick()
		w.wantWatched("other/core#1", "other/core#2")
		w.equal("idle points", w.points(), 0)
	})
}

func TestThePolicyMayLearnOfARenameFirst(t *testing.T) {
	w, repo, _ := newWorld(t)
	w.tick()
	repo.Rename("acme/core")
	w.scope.Repos = []string{"ACME/Core"}
	w.tick()
	w.wantWatched("acme/core#1")
}

func TestUntrackingSticks(t *testing.T) {
	eachMode(t, func(w *world, _ *fixtures.Repo, pr *fixtures.PR) {
		w.tick()
		w.track(pr, feedback.Untracked)
		pr.Inline(say("Unwanted."))
		w.scope.Everything = true
		w.equal("readings", w.tick().Read, 0)
		w.wantWatched()
	})
}

func TestATrackedRunIsWatchedOutsideTheScope(t *testing.T) {
	w, _, _ := newWorld(t)
	elsewhere := w.hub.AddRepoWithoutGit("other/lib")
	theirs := elsewhere.OpenPR(fixtures.PRSpec{Author: "colleague"})
	elsewhere.OpenPR(fixtures.PRSpec{})
	w.track(theirs, feedback.Tracked)
	w.tick()
	theirs.Close()
	w.tick()
	w.wantWatched("acme/api#1")
	theirs.Reopen()
	theirs.Inline(say("Back again."))
	w.tick()
	w.wantWatched("acme/api#1", "other/lib#1")
	w.wantBodies("Back again.")
}

func TestRunsFollowTheScope(t *testing.T) {
	w, repo, mine := newWorld(t)
	repo.OpenPR(fixtures.PRSpec{Author: "colleague"})
	w.tick()
	w.scope.Authors = []string{"@Colleague"}
	w.tick()
	w.wantWatched("acme/api#2")
	mine.Inline(say("While uncovered."))
	w.tick()
	w.wantBodies()
	w.scope.Authors = []string{"*"}
	w.tick()
	w.wantWatched("acme/api#1", "acme/api#2")
	w.wantBodies("While uncovered.")

	w.hub.RevokeToken(true)
	w.scope.Repos = []string{"acme/other"}
	w.try()
	w.wantWatched()
}

func TestAnOldPullRequestIsFoundInABusyRepository(t *testing.T) {
	w, repo, _ := newWorld(t)
	for range 130 {
		w.advance(time.Minute)
		repo.OpenPR(fixtures.PRSpec{Author: "colleague"})
	}
	w.tick()
	w.wantWatched("acme/api#1")
}

func TestANewRepositoryIsFoundByTheNextTick(t *testing.T) {
	w, _, _ := newWorld(t)
	w.scope.Repos = nil
	w.tick()
	w.tick()
	w.equal("idle points", w.points(), 0)
	w.hub.AddRepoWithoutGit("other/lib").OpenPR(fixtures.PRSpec{})
	w.tick()
	w.wantWatched("acme/api#1", "other/lib#1")
}

func TestSearchesKeepToTheirQuota(t *testing.T) {
	w, _, pr := newWorld(t)
	w.scope.Repos = nil
	searches := 0
	for range 60 {
		w.advance(time.Second)
		w.sync()
		searches += w.requests("/search/")
	}
	w.atMost("searches in a minute", searches, 24)

	w.hub.SetQuota("search", 0, time.Minute)
	pr.Inline(say("While searches are barred."))
	w.tick()
	w.wantBodies("While searches are barred.")
}

func TestSearchGoesPastAThousandResults(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	repo := w.hub.AddRepoWithoutGit("acme/api")
	for n := range 1060 {
		if repo.OpenPR(fixtures.PRSpec{}); n < 30 { // The rest share one second.
			w.advance(time.Second)
		}
	}
	seen := map[int]bool{}
	// Finding is the subject, and reading a thousand would only take time.
	w.hub.Fail(fixtures.Fault{BodyMatch: "Pulls", Status: 502, Count: -1})
	for range 12 {
		w.try()
	}
	var ledger struct {
		Found map[string]struct{ Number int }
	}
	_, err := w.store.Get(t.Context(), "ingest/ledger", &ledger)
	w.must(err)
	for _, found := range ledger.Found {
		seen[found.Number] = true
	}
	w.equal("found", len(seen), 1060)
}

func TestFinding(t *testing.T) {
	w, repo, _ := newWorld(t)
	repo.OpenPR(fixtures.PRSpec{Branch: "fix", Author: "stranger", Fork: true})
	repo.OpenPR(fixtures.PRSpec{Branch: "fix", Fork: true})
	syncer := w.syncer()

	ref, err := syncer.FindByBranch(t.Context(), []string{"me/gone", "acme/api", "ACME/api"}, "me/api", "fix")
	w.must(err)
	w.equal("ref", ref.String(), "acme/api#3")
	snapshot, err := syncer.Find(t.Context(), ref)
	w.must(err)
	w.equal("head", []any{snapshot.PR.HeadRepo, snapshot.PR.Fork, snapshot.PR.HeadCloneURL}, []any{"me/api", true, w.hub.URL + "/me/api.git"})
	w.equal("runs", len(w.runs()), 0)

	if _, err := syncer.FindByBranch(t.Context(), []string{"acme/api"}, "acme/api", "fix"); err == nil || !strings.Contains(err.Error(), "no open pull request") {
		t.Errorf("a fork's branch was taken for the repository's own: %v", err)
	}
	if _, err := syncer.Find(t.Context(), feedback.Ref{Repo: "acme/api", Number: 9}); err == nil || !strings.Contains(err.Error(), "acme/api#9: not found") {
		t.Errorf("a missing pull request: %v", err)
	}
}
