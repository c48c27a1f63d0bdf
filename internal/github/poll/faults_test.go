package poll_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/github/poll"
)

func (w *world) lastGood() time.Time {
	vitals, err := poll.Health(w.Context(), w.store)
	w.must(err)
	return vitals.LastGood
}

func TestARevokedTokenIsOneFailure(t *testing.T) {
	w, _, pr := newWorld(t)
	w.watch("acme/web")
	w.tick()
	good := w.now()
	pr.Inline(say("Meanwhile."))
	w.hub.RevokeToken(true)
	outcome := w.try()
	w.wantFailure(outcome, poll.CauseToken, "gh auth login")
	w.equal("requests", w.hub.Stats().Requests, 1)
	w.equal("a repository was checked", outcome.Checked("repo:acme/web"), false)
	w.equal("last good", w.lastGood(), good)

	w.hub.RevokeToken(false)
	w.equal("checked", w.tick().Checked(poll.CauseToken), true)
	w.wantBodies("Meanwhile.")
	w.equal("last good", w.lastGood(), w.now())
}

func TestOneBadRepositorySparesTheRest(t *testing.T) {
	fault := func(f fixtures.Fault) func(*world, *fixtures.Repo) {
		f.Count = -1
		return func(w *world, _ *fixtures.Repo) { w.hub.Fail(f) }
	}
	for name, test := range map[string]struct {
		spoil       func(*world, *fixtures.Repo)
		cause, says string
	}{
		"vanished":  {func(_ *world, r *fixtures.Repo) { r.Vanish() }, "repo:acme/api", "watch.repos"},
		"SSO":       {func(_ *world, r *fixtures.Repo) { r.RequireSSO(true) }, "repo:acme/api", "SSO"},
		"malformed": {fault(fixtures.Fault{Path: "acme/api/pulls/comments", Status: 200, Body: "<html>"}), "repo:acme/api", "unusable"},
		"null":      {fault(fixtures.Fault{Path: "acme/api/pulls", Status: 200, Body: "null"}), "repo:acme/api", "unusable"},
		"502":       {fault(fixtures.Fault{Path: "acme/api", Status: 502}), poll.CauseNetwork, "502"},
	} {
		t.Run(name, func(t *testing.T) {
			w, repo, pr := newWorld(t)
			other := w.watch("acme/web").OpenPR(fixtures.PRSpec{})
			pr.Inline(say("Old."))
			w.tick()
			pr.Inline(say("New."))
			other.Inline(say("Elsewhere."))
			test.spoil(w, repo)
			w.wantFailure(w.try(), test.cause, "acme/api", test.says)
			w.wantFailure(w.try(), test.cause)
			w.wantBodies("Old.", "Elsewhere.")

			repo.Restore()
			repo.RequireSSO(false)
			w.hub.ClearFaults()
			w.equal("checked", w.tick().Checked(test.cause), true)
			w.wantBodies("Old.", "New.", "Elsewhere.")
		})
	}
}

func TestOneUnreadablePullRequestSparesItsBatch(t *testing.T) {
	w, repo, heavy := newWorld(t)
	heavy.Inline(say("Heavy."))
	repo.OpenPR(fixtures.PRSpec{}).Inline(say("Light."))
	w.hub.Fail(fixtures.Fault{BodyMatch: `"` + heavy.NodeID + `"`, Status: 502, Count: -1})
	w.wantFailure(w.try(), poll.CauseNetwork, "acme/api#1")
	w.wantBodies("Light.")
	w.hub.ClearFaults()
	w.tick()
	w.wantBodies("Heavy.", "Light.")
}

func TestAPartialReplyDeletesNothing(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(say("Old."))
	w.tick()
	pr.Inline(say("New."))
	w.hub.Fail(fixtures.Fault{Path: "graphql", Status: 200, Body: `{"data":{"viewer":{"login":"me"},"nodes":[null]},
		"errors":[{"type":"FORBIDDEN","path":["nodes",0],"message":"SAML enforcement"}]}`})
	w.wantFailure(w.try(), "repo:acme/api", "acme/api#1", "SSO")
	w.wantBodies("Old.")
	w.tick()
	w.wantBodies("Old.", "New.")
}

func TestAnOutageIsOneFailureAndFewRequests(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.seed(12, 1)
	w.tick()
	w.hub.Fail(fixtures.Fault{Status: 503, Count: -1})
	w.wantFailure(w.try(), poll.CauseNetwork)
	w.atMost("requests", w.hub.Stats().Requests, 9)
	w.hub.ClearFaults()
	w.equal("checked", w.tick().Checked(poll.CauseNetwork), true)
}

func TestSSOInASearchIsLoud(t *testing.T) {
	w, repo, _ := newWorld(t)
	w.scope.Repos = nil
	w.hub.AddRepoWithoutGit("open/lib").OpenPR(fixtures.PRSpec{})
	repo.RequireSSO(true)
	w.wantFailure(w.try(), "search:@me", "SSO")
	w.wantFailure(w.try(), "search:@me")
	w.wantWatched("open/lib#1")
	repo.RequireSSO(false)
	w.equal("checked", w.tick().Checked("search:@me"), true)
	w.wantWatched("acme/api#1", "open/lib#1")
}

func TestThrottlingDefersAndAnnouncesNoRecovery(t *testing.T) {
	w, _, pr := newWorld(t)
	w.tick()
	pr.Inline(say("Meanwhile."))
	w.hub.Fail(fixtures.Fault{Path: "graphql", Status: 403, Header: map[string]string{"Retry-After": "40"}})
	w.tick()
	outcome := w.tick()
	if outcome.Deferred == "" || w.hub.Stats().Requests > 0 {
		t.Errorf("deferred: %q, after %d requests", outcome.Deferred, w.hub.Stats().Requests)
	}
	for _, cause := range []string{poll.CauseToken, poll.CauseNetwork, "repo:acme/api"} {
		w.equal("checked "+cause, outcome.Checked(cause), false)
	}
	w.equal("a repository that left the policy", outcome.Checked("repo:acme/old"), true)
	w.advance(10 * time.Second)
	w.tick()
	w.wantBodies("Meanwhile.")
}

// dyingStore stops taking writes, as a process does when it is killed.
type dyingStore struct {
	poll.Store
	writesLeft int
}

var errDead = errors.New("the process is dead")

func (d *dyingStore) step() error {
	if d.writesLeft--; d.writesLeft < 0 {
		return errDead
	}
	return nil
}

func (d *dyingStore) Put(ctx context.Context, key string, value any) error {
	if err := d.step(); err != nil {
		return err
	}
	return d.Store.Put(ctx, key, value)
}

func TestDyingAtAnyWriteLosesNothing(t *testing.T) {
	eachMode(t, func(w *world, repo *fixtures.Repo, pr *fixtures.PR) {
		w.tick()
		var want []string
		for writes, died := 0, true; died; writes++ {
			want = append(want, fmt.Sprint("Comment ", writes), fmt.Sprint("Opened ", writes))
			pr.Inline(say(want[len(want)-2]))
			repo.OpenPR(fixtures.PRSpec{}).Inline(say(want[len(want)-1]))
			w.advance(tickEvery)
			dying := &dyingStore{Store: w.store, writesLeft: writes}
			w.beforeKeep = func(feedback.Snapshot) error { return dying.step() }
			w.syncerOn(w.client(), dying).Sync(w.Context(), w.scope)
			died, w.beforeKeep = dying.writesLeft < 0, nil
			w.tick()
			w.wantBodies(want...)
		}
	})
}

func TestAnInterruptedSyncIsNoFailure(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	w.seed(1, 25)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.progress = func(done, total int) {
		w.equal("progress", []int{done, total}, []int{10, 25})
		cancel()
	}
	outcome := w.syncer().Sync(ctx, w.scope)
	w.equal("failures", len(outcome.Failures), 0)
	w.progress = nil
	w.equal("readings", []int{outcome.Read, w.tick().Read}, []int{10, 15})
}

// replica answers readings as of some time ago.
type replica struct {
	poll.GitHub
	results []github.Result[*github.Pull]
}

func (r replica) Pulls(context.Context, []string) ([]github.Result[*github.Pull], error) {
	return r.results, nil
}

func TestAReadingThatLagsBehindTheListIsRepeated(t *testing.T) {
	w, _, pr := newWorld(t)
	w.tick()
	old, err := w.client().Pulls(t.Context(), []string{pr.NodeID})
	w.must(err)
	pr.Review("COMMENTED", say("Not replicated yet."))
	w.advance(tickEvery)
	w.syncerOn(replica{w.client(), old}, w.store).Sync(t.Context(), w.scope)
	w.wantBodies()
	w.tick()
	w.wantBodies("Not replicated yet.")
}

func TestAPullRequestThatVanishesUnreadIsForgotten(t *testing.T) {
	w, repo, _ := newWorld(t)
	w.scope.Repos = nil
	w.hub.Fail(fixtures.Fault{BodyMatch: "Pulls", Status: 200, Body: "{}"})
	w.wantFailure(w.try(), "repo:acme/api")
	repo.Vanish()
	w.wantFailure(w.try(), "repo:acme/api", "not found")
	w.equal("checked", w.tick().Checked("repo:acme/api"), true)
	repo.Restore()
	w.tick()
	w.wantWatched("acme/api#1")
}

func TestAFailedSweepFallsBackOnReadingWhole(t *testing.T) {
	w, _, pr := newWorld(t)
	comment := pr.Inline(say("Close the file."))
	w.tick()
	comment.Resolve(true)
	w.hub.Fail(fixtures.Fault{BodyMatch: "Sweep", Status: 502, Count: -1})
	w.advance(5 * time.Minute)
	w.tick()
	w.equal("resolved", w.items()[0].Resolved, true)
}
