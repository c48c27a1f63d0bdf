package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// target is where a run's jobs are carried out. Where a worker does that, the tree here takes in its commits.
type target struct {
	// queue is empty for the local runner.
	queue   string
	silence time.Duration
	// agent names the one that config is for. If the policy has dropped it, config is the default one's, and no job may start.
	agent   string
	dropped bool
	config  *AgentConfig
	tree    worktree.Tree
	head    string
	// subjects are those of the latest commits up to head.
	subjects []string
	// draft is nil unless there is work to carry on from.
	draft *feedback.Draft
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

func (d *Dispatcher) targetOf(run feedback.Run, userDir, queue, name string) target {
	p, repo := d.Policy(), run.PR.Repo
	config := AgentConfigFor(p, repo, d.Executable)
	agent, known := p.AgentsFor(repo).Named(name)
	config.Name, config.Agent, config.Home = agent.Name, agent.Agent, d.Home
	return target{
		queue: queue, silence: p.For(repo).Runner.HeartbeatTimeout,
		agent: agent.Name, dropped: !known, config: config, tree: d.AgentTree(run, userDir, name),
	}
}

func (s target) remote() bool { return s.queue != "" }

func (s target) job(spec feedback.JobSpec) (feedback.Job, error) {
	if !s.remote() && spec.Brief == nil { // No check of the agent has come before.
		if err := s.config.CheckSandbox(s.tree.Env); err != nil {
			return feedback.Job{}, err
		}
	}
	if !s.remote() {
		job, err := s.config.Job(spec, s.tree.Dir())
		job.GitRoot = s.tree.Root
		return job, err
	}
	remote := &feedback.RemoteJob{JobSpec: spec, Queue: s.queue, Silence: s.silence}
	return feedback.Job{ID: spec.ID, Run: spec.Run(), Remote: remote}, nil
}

// verifies reports whether there may be checks to run. Only a worker knows its own, and nobody those of a dropped agent.
func (s target) verifies() bool { return s.remote() || s.dropped || len(s.config.Agent.Verify) > 0 }

func (s target) checkAgent() error {
	if s.remote() {
		return nil
	}
	return s.config.Check(s.tree.Env)
}

// CheckAgent says why no agent could be started for the run on this machine, if one has to be and none could.
func (d *Dispatcher) CheckAgent(run feedback.Run) (first error) {
	for _, name := range d.Policy().AgentNames() {
		err := d.targetOf(run, run.Worktree, QueueFor(d.Policy(), run), name).checkAgent()
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (d *Dispatcher) prepare(ctx context.Context, state *feedback.State, agent string) (target target, err error) {
	run, merges := state.Run, slices.ContainsFunc(state.With(feedback.New), isConflict)
	target = d.targetOf(run, run.Worktree, QueueFor(d.Policy(), run), agent)
	if err := target.checkAgent(); err != nil {
		return target, err
	}
	target.tree, target.head, target.merges = d.online(run, target.tree), run.PR.Head, merges
	if d.DryRun {
		return target, target.tree.Check(ctx)
	}
	if err := d.expectFiles(ctx, run); err != nil {
		return target, err
	}
	if target.head, err = target.reachHead(ctx); err != nil {
		return target, err
	}
	if target.subjects, err = target.tree.Subjects(ctx, target.head); err != nil {
		return target, err
	}
	if target.draft, err = d.prepareDraft(ctx, state, target); err != nil {
		return target, err
	}
	if merges {
		if target.base, err = target.tree.FetchBase(ctx, run.PR.BaseCloneURL, run.PR.Base); err != nil {
			return target, err
		}
	}
	if target.remote() {
		return target, nil
	}
	return target, target.config.ReadConventions(ctx, target.tree, run.PR)
}

// reachHead returns the head of the pull request. A worker's job needs a worktree here only for a merge, but one that there is must not be stale.
func (s target) reachHead(ctx context.Context) (string, error) {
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
