// Package dispatch takes a batch of feedback through an agent to a proved push.
// Start starts a dispatch and Advance settles it, each under the run's lock
// and in steps that are safe to repeat after a crash.
package dispatch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/gofrs/flock"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// Runner runs jobs somewhere that outlives this process.
type Runner interface {
	// Start does nothing for a job that was started before.
	Start(ctx context.Context, job feedback.Job) error
	// Status and Await fail with a *feedback.Outage while no worker can take the job.
	Status(ctx context.Context, id string) (feedback.Progress, feedback.Result, error)
	// Await returns when the job no longer runs, and now and then while it is InQueue.
	Await(ctx context.Context, id string) error
	Stop(ctx context.Context, id string) error
	Remove(id string) error
}

// Store is what dispatching needs of the database.
type Store interface {
	State(ctx context.Context, key int64) (*feedback.State, error)
	Usage(ctx context.Context, since time.Time) (feedback.Usage, error)
	Update(ctx context.Context, key int64, change func(*feedback.State) error) error
	UpdateWithUsage(ctx context.Context, key int64, since time.Time, change func(*feedback.State, feedback.Usage) error) error
	SetAgentPause(ctx context.Context, agent string, pause feedback.Pause) error
	RaiseAlert(ctx context.Context, cause string, alert feedback.Alert) (bool, error)
	ClearAlert(ctx context.Context, cause string, alert *feedback.Alert) (bool, error)
}

// Dispatcher starts and settles dispatches. It is safe for concurrent use, also by several processes.
type Dispatcher struct {
	Store  Store
	Runner Runner
	// Workers returns a *feedback.Outage unless a worker serves the task queue.
	Workers func(ctx context.Context, queue string) error
	// Refresh reads a run's pull request again, and stores and returns what it finds.
	Refresh func(ctx context.Context, run feedback.Run) (feedback.Snapshot, error)
	// Purpose finds out what the pull request of such a reading is for.
	Purpose func(ctx context.Context, snapshot feedback.Snapshot) feedback.Purpose
	Policy  func() *policy.Policy
	// PendingPolicy is Policy, or an edit to it that is about to be loaded.
	PendingPolicy func() *policy.Policy
	// Token returns the user's GitHub token, and Secrets everything that must not be stored or posted.
	Token   func() (string, error)
	Secrets func() []string

	// Executable is the reviewloop binary.
	Executable string

	Home   home.Home
	Env    home.Env
	Now    func() time.Time
	Log    *slog.Logger
	Report func(feedback.Event)
	// DryRun leaves worktrees and agents alone. The store must then be a copy.
	DryRun bool

	ended recentEnds
}

// lock takes the run's lock, which the kernel releases if this process dies.
func (d *Dispatcher) lock(ctx context.Context, key int64) (*flock.Flock, error) {
	lock := flock.New(d.Home.RunLock(key), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the run: %w", err)
	}
	return lock, nil
}

// TreeOf returns a home's own checkout of a pull request, with no token.
func TreeOf(h home.Home, env []string, pr feedback.PullRequest) worktree.Tree {
	sum := sha256.Sum256([]byte(pr.NodeID))
	return worktree.Tree{
		Root: h.Git(), Name: fmt.Sprintf("pr-%d-%x", pr.Number, sum[:4]),
		Repo: cmp.Or(pr.HeadRepo, pr.Repo), URL: pr.HeadCloneURL, Branch: pr.Branch, Env: env,
	}
}

// LocalTree returns the checkout of a run, for work that needs no remote: the user's at userDir, or else our own.
// It commits as the policy says for the run's repository.
func (d *Dispatcher) LocalTree(run feedback.Run, userDir string) worktree.Tree {
	return d.AgentTree(run, userDir, policy.DefaultAgent)
}

// AgentTree is LocalTree for the named agent's commits. One that the policy no longer has commits as the default one.
func (d *Dispatcher) AgentTree(run feedback.Run, userDir, name string) worktree.Tree {
	agent, _ := d.Policy().AgentsFor(run.PR.Repo).Named(name)
	tree := TreeOf(d.Home, worktree.CommitAs(d.Env, feedback.Committer(agent.Commit)), run.PR)
	tree.UserDir = userDir
	return tree
}

// OnlineTree adds the user's token, which can be slow to get from gh.
func (d *Dispatcher) OnlineTree(run feedback.Run, userDir string) worktree.Tree {
	return d.online(run, d.LocalTree(run, userDir))
}

func (d *Dispatcher) online(run feedback.Run, tree worktree.Tree) worktree.Tree {
	// Without a token, git still has the user's own credentials.
	if link, err := url.Parse(run.PR.URL); err == nil {
		if token, err := d.Token(); err == nil {
			tree.Token, tree.TokenHost = token, link.Host
		}
	}
	return tree
}

// Prune removes the worktree and logs of a run that is no longer watched. Backup refs stay.
func (d *Dispatcher) Prune(ctx context.Context, key int64) error {
	lock, err := d.lock(ctx, key)
	if err != nil {
		return err
	}
	defer lock.Close()
	state, err := d.Store.State(ctx, key)
	if err != nil || !Prunable(state.Run, d.Now()) || state.Unsettled() != nil {
		return err
	}
	if err := d.LocalTree(state.Run, "").Remove(ctx); err != nil {
		return err
	}
	cleared := map[string]bool{"": true}
	for _, dispatch := range state.Dispatches {
		if dir := dispatch.Worktree; !cleared[dir] {
			cleared[dir] = true
			_ = d.LocalTree(state.Run, dir).Remove(ctx) // The user's checkout may be anything by now.
		}
		for _, job := range dispatch.Jobs() {
			if err := d.Runner.Remove(job); err != nil {
				return err
			}
		}
	}
	return d.Store.Update(ctx, key, func(state *feedback.State) error {
		state.Run.HasFiles = false
		return nil
	})
}

// Prunable reports whether a run has files that nobody needs. In a paused run, a person may be at work.
func Prunable(run feedback.Run, now time.Time) bool {
	return run.HasFiles && !run.Watched() && !run.Pause.Active(now)
}
