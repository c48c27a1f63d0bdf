package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// site is where a run's jobs are carried out. Where a worker does that, the tree here takes in its commits.
type site struct {
	// queue is empty for the local runner.
	queue   string
	silence time.Duration
	kit     *Kit
	tree    worktree.Tree
	head    string
	// merges is set when the run has a conflict, and base is then the head of its base branch.
	merges bool
	base   string
}

// QueueFor returns the task queue for a run's next dispatch, or "" if that stays local, as one in the user's checkout must.
func QueueFor(p *policy.Policy, run feedback.Run) string {
	if runner := p.For(run.PR.Repo).Runner; runner.Remote() && run.Worktree == "" {
		return runner.TaskQueue
	}
	return ""
}

func (d *Dispatcher) siteOf(run feedback.Run, userDir, queue string) site {
	p, repo := d.Policy(), run.PR.Repo
	return site{queue: queue, silence: p.For(repo).Runner.HeartbeatTimeout, kit: KitFor(p, repo, d.Executable), tree: d.LocalTree(run, userDir)}
}

func (s site) remote() bool { return s.queue != "" }

func (s site) job(errand feedback.Errand) (feedback.Job, error) {
	if !s.remote() {
		return s.kit.Job(errand, s.tree.Dir())
	}
	consignment := &feedback.Consignment{Errand: errand, Queue: s.queue, Silence: s.silence}
	return feedback.Job{ID: errand.ID, Run: errand.Run(), Remote: consignment}, nil
}

// verifies reports whether there may be checks to run. Only a worker knows its own.
func (s site) verifies() bool { return s.remote() || len(s.kit.Agent.Verify) > 0 }

func (s site) checkAgent() error {
	if s.remote() {
		return nil
	}
	return s.kit.Check(s.tree.Env)
}

// CheckAgent says why the run's agent could not be started on this machine, if it has to be and could not.
func (d *Dispatcher) CheckAgent(run feedback.Run) error {
	return d.siteOf(run, run.Worktree, QueueFor(d.Policy(), run)).checkAgent()
}

func (d *Dispatcher) prepare(ctx context.Context, run feedback.Run, merges bool) (site site, err error) {
	site = d.siteOf(run, run.Worktree, QueueFor(d.Policy(), run))
	if err := site.checkAgent(); err != nil {
		return site, err
	}
	site.tree, site.head, site.merges = d.OnlineTree(run, run.Worktree), run.PR.Head, merges
	if d.DryRun {
		return site, site.tree.Check(ctx)
	}
	if err := d.expectFiles(ctx, run); err != nil {
		return site, err
	}
	if site.head, err = site.reachHead(ctx); err != nil {
		return site, err
	}
	if merges {
		if site.base, err = site.tree.FetchBase(ctx, run.PR.BaseCloneURL, run.PR.Base); err != nil {
			return site, err
		}
	}
	if site.remote() {
		return site, nil
	}
	return site, site.kit.ReadConventions(ctx, site.tree, run.PR)
}

// reachHead returns the head of the pull request. A worker's job needs a worktree here only for a merge, but one that there is must not be stale.
func (s site) reachHead(ctx context.Context) (string, error) {
	if !s.remote() || s.merges || s.tree.Exists() {
		return s.tree.Prepare(ctx)
	}
	head, err := s.tree.RemoteHead(ctx)
	if err == nil {
		_, err = s.tree.Identity(ctx)
	}
	return head, err
}

// Checkout brings the run's worktree to the head of its pull request, and returns that head.
func (d *Dispatcher) Checkout(ctx context.Context, run feedback.Run) (string, error) {
	if err := d.expectFiles(ctx, run); err != nil {
		return "", err
	}
	return d.OnlineTree(run, run.Worktree).Prepare(ctx)
}

// expectFiles notes that the run will have files to prune, unless there is nothing to fetch.
func (d *Dispatcher) expectFiles(ctx context.Context, run feedback.Run) error {
	if run.PR.HeadCloneURL == "" {
		return errors.New("the repository that the pull request comes from was deleted, so there is nowhere to push; open a new pull request")
	}
	if run.HasFiles {
		return nil
	}
	return d.Store.Update(ctx, run.Key, func(state *feedback.State) error {
		state.Run.HasFiles = true
		return nil
	})
}
