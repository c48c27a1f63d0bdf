// Package poll finds the pull requests that changed on GitHub,
// reads each one whole and hands the snapshot on.
//
// All that it needs between syncs is in the store. A repository's ETags and
// cursors are one value with the list of its pull requests that are due for a
// reading, so a process may die at any point without losing a change.
package poll

import (
	"context"
	"log/slog"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

// GitHub is what a Syncer asks of *github.Client.
type GitHub interface {
	Viewer(ctx context.Context) (string, error)
	Quota(ctx context.Context) (github.Quota, error)
	List(ctx context.Context, repo string, feed github.Feed, page int, etag string) (github.Page, error)
	Search(ctx context.Context, search github.Search) (github.Page, error)
	Pulls(ctx context.Context, ids []string) ([]github.Result[*github.Pull], error)
	Fingerprints(ctx context.Context, ids []string) (github.Fingerprints, error)
	Digests(ctx context.Context, ids []string) ([]github.Result[github.Swept], error)
	CheckTags(ctx context.Context, repo, commit string, tags github.CheckTags) (github.CheckTags, error)
	Tallies(ctx context.Context, ids []string) ([]github.Result[github.Checks], error)
	Checks(ctx context.Context, ids []string) ([]github.Result[github.Checks], error)
	BaseChecks(ctx context.Context, id string) (github.Checks, error)
	Output(ctx context.Context, id string) (github.Output, error)
	JobLog(ctx context.Context, repo string, job int64) (github.Log, error)
	Commits(ctx context.Context, id string) ([]string, error)
	CanPush(ctx context.Context, repo, login string) (bool, error)
	NodeID(ctx context.Context, ref feedback.Ref) (string, error)
	PullsFrom(ctx context.Context, repo, owner, branch string) ([]github.Entry, error)
	PullsInto(ctx context.Context, repo, base string) ([]github.Entry, error)
	Editors(ctx context.Context, id string) ([]github.Account, error)
}

// Getter reads the store's JSON values.
type Getter interface {
	Get(ctx context.Context, key string, into any) (found bool, err error)
}

// Store is what a Syncer asks of *store.Store.
type Store interface {
	Getter
	Put(ctx context.Context, key string, value any) error
	Delete(ctx context.Context, key string) error
	Runs(ctx context.Context) ([]feedback.Run, error)
	ReadAt(ctx context.Context, runKey int64) (time.Time, error)
	Update(ctx context.Context, runKey int64, change func(*feedback.State) error) error
}

// Sink takes what was read. It is called during a sync, since a cursor may be saved only after its snapshot.
type Sink interface {
	// Keep stores a complete snapshot, and creates its run if there is none.
	Keep(ctx context.Context, snapshot feedback.Snapshot) error
	// KeepChecks stores readings of checks, by their runs' keys.
	KeepChecks(ctx context.Context, readings map[int64]feedback.CheckReading) error
	// WantsCheck reports whether a failure of the named check is to be an item.
	WantsCheck(repo, name string) bool
}

// Config configures a Syncer. Now, Log and Progress are optional.
type Config struct {
	GitHub GitHub
	Store  Store
	Sink   Sink
	// Secrets returns the values to take out of what checks say.
	Secrets func() []string

	Now func() time.Time
	Log *slog.Logger
	// Progress is called after each batch of a sync that has several to read.
	Progress func(done, total int)
}

// Syncer is safe for concurrent use. Syncs take turns; the other methods do not wait for one.
type Syncer struct {
	config  Config
	syncing chan struct{}
	// last is guarded by syncing.
	last lastSync
}

// New returns a Syncer.
func New(config Config) *Syncer {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	return &Syncer{config: config, syncing: make(chan struct{}, 1)}
}

// Sync reads what changed. Whatever fails or is put off stays due for the next one.
func (s *Syncer) Sync(ctx context.Context, scope feedback.SyncScope) feedback.SyncOutcome {
	select {
	case s.syncing <- struct{}{}:
		defer func() { <-s.syncing }()
	case <-ctx.Done():
		return feedback.SyncOutcome{Deferred: interrupted, Checked: func(string) bool { return false }}
	}
	p := &pass{Syncer: s, scope: scope, began: s.config.Now()}
	if err := p.run(ctx); err != nil {
		p.fail(ctx, CauseStore, err)
	}
	s.config.Log.DebugContext(ctx, "synced", "read", p.outcome.Read, "failures", len(p.outcome.Failures), "deferred", p.outcome.Deferred)
	return p.finish()
}

// run returns only errors of the store. GitHub's are collected in the outcome.
func (p *pass) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{p.load, p.search, p.plan, p.poll, p.cover, p.sweep, p.read, p.checks, p.conclude} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Vitals is how syncing has been going.
type Vitals struct {
	// LastGood is when a sync last reached GitHub with no failure. It is zero if none has.
	LastGood time.Time `json:"last_good"`
}

// Health returns the vitals that any process last stored.
func Health(ctx context.Context, store Getter) (Vitals, error) {
	var vitals Vitals
	_, err := store.Get(ctx, vitalsKey, &vitals)
	return vitals, err
}
