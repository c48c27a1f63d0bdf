package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// work is the steps of one job.
type work struct {
	order
	folder   folder
	env      []string
	jobEnv   []string // env, for the processes of the job
	log      *jobLog
	executor *executor
	state    state
	// confinement is nil without a sandbox.
	confinement *confinement
}

func (w *work) run(ctx context.Context) feedback.Result {
	err := w.steps(ctx)
	err = cmp.Or(err, w.endJob(ctx, w.env))
	result := w.state.Result
	if err != nil {
		result.Failure = w.withDenials(oneLine(w.log.clean(strings.ReplaceAll(err.Error(), "\n", "; "))))
	}
	if result.Limit != nil {
		result.Limit.Reason = w.withDenials(oneLine(w.log.clean(result.Limit.Reason)))
	}
	_ = w.executor.tree.End(grace) // What our own git left behind cannot change the result.
	w.removeTemp()
	return result
}

func (w *work) steps(ctx context.Context) error {
	if err := checkWorktree(w.Job.Worktree); err != nil {
		return err
	}
	if err := w.tree().BeginJob(ctx); err != nil {
		return err
	}
	var err error
	if w.jobEnv, err = worktree.WithOwnGlobal(w.env, w.folder.path("gitconfig")); err != nil {
		return err
	}
	if err := w.openSandbox(ctx); err != nil {
		return err
	}
	if w.Job.Agent == nil {
		return w.onlyVerify(ctx)
	}
	if err := w.setUp(ctx); err != nil {
		return err
	}
	if err := w.beginMerge(ctx); err != nil {
		return errors.Join(err, w.commit(ctx))
	}
	if err := w.writeFeedback(ctx); err != nil {
		return err
	}
	if err := w.applyDraft(ctx); err != nil {
		return errors.Join(err, w.commit(ctx))
	}
	return w.rounds(ctx)
}

// round runs the agent once, and commits and checks its work. The first has no follow-up.
func (w *work) round(ctx context.Context, followUp string) error {
	// The work is committed after a failure too, so that it is kept.
	if err := errors.Join(w.runAgent(ctx, followUp), w.commit(ctx)); err != nil || w.state.Result.Commit == "" {
		return err
	}
	if !w.claimsFix(w.Job.Agent.ItemIDs...) { // Nothing will be pushed, so nothing needs checking.
		if w.Job.Agent.Merge != "" {
			return nil
		}
		return w.tree().HandBack(ctx)
	}
	if err := w.checkMerge(ctx); err != nil {
		return err
	}
	return w.verify(ctx, w.state.Result.Commit)
}

func (w *work) onlyVerify(ctx context.Context) error {
	found, err := w.checkoutState(ctx)
	if err != nil {
		return err
	}
	if err := w.setUp(ctx); err != nil {
		return err
	}
	return w.verify(ctx, found.Head)
}

// endJob sees to it that nothing which the job wrote for git lasts, also after a stop.
func (o order) endJob(ctx context.Context, env []string) error {
	if _, err := os.Stat(o.Job.Worktree); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return o.tree(env).EndJob(context.WithoutCancel(ctx))
}

func checkWorktree(dir string) error {
	// Without its own .git, git would work on whichever repository lies above it.
	if _, err := os.Stat(dir + "/.git"); err != nil {
		return fmt.Errorf("the worktree %s was deleted, or is no longer a git checkout", dir)
	}
	return nil
}

func (w *work) tree() worktree.Local { return w.order.tree(w.env) }

func (o order) tree(env []string) worktree.Local {
	tree := worktree.Local{Dir: o.Job.Worktree, Root: o.Job.GitRoot, Env: env}
	if task := o.Job.Agent; task != nil {
		tree.Env, tree.AgentPushes = worktree.CommitAs(env, task.Committer), task.GitHubAccess
	}
	return tree
}

// stepEnv is for the processes that run the branch's code.
func (w *work) stepEnv() []string {
	if hasGitHubAccess(w.Job) {
		return slices.Clone(w.jobEnv)
	}
	return agent.HideLogins(w.jobEnv, w.folder.path("gh"))
}

// agentEnv has the agent commit as we do. Setup and verify do not get that, since it would override their own git settings.
func (w *work) agentEnv() []string {
	committer := w.Job.Agent.Committer
	if !hasGitHubAccess(w.Job) { // The key may be out of its reach, and its commits are signed when they are remade.
		committer.SigningKey = ""
	}
	if w.Job.Sandbox != nil {
		return worktree.WithSetting(worktree.CommitAs(w.stepEnv(), committer), "commit.gpgSign", "false")
	}
	return worktree.CommitAs(w.stepEnv(), committer)
}

func (w *work) save() error {
	if err := w.folder.write(stateFile, w.state); err != nil {
		return fmt.Errorf("record the job's progress: %w", err)
	}
	return nil
}

func (w *work) setUp(ctx context.Context) error {
	if len(w.Job.Setup) == 0 {
		return nil
	}
	// What setup fetched is in the home that it ran with, so another home needs it again.
	identity := w.Job.Setup
	if w.Job.Sandbox != nil {
		identity = append(slices.Clone(identity), w.sandboxName())
	}
	needed, err := w.tree().NeedsSetup(ctx, identity)
	if err != nil || !needed {
		return err
	}
	if err := w.shell(ctx, stepSetup, w.Job.Setup); err != nil {
		return err
	}
	return w.tree().FinishSetup(ctx, identity)
}

// shell runs each line in a shell of its own, and stops at the first that fails.
func (w *work) shell(ctx context.Context, step string, lines []string) error {
	for _, line := range lines {
		w.log.heading(step + ": " + line)
		if err := w.execute(ctx, step, agent.Process{Argv: []string{"/bin/sh", "-ec", line}, Env: w.stepEnv()}); err != nil {
			w.state.Result.Output = w.log.output()
			return fmt.Errorf("%s `%.200s` %w", step, w.log.clean(line), err)
		}
	}
	return nil
}

func (w *work) writeFeedback(ctx context.Context) (err error) {
	if w.state.TicketDoc, err = w.tree().WriteFeedback(ctx, w.Job.Agent.Feedback, w.Job.Agent.TicketDocs); err != nil {
		return err
	}
	w.state.Uncommitted = true
	return w.save()
}

func (w *work) runAgent(ctx context.Context, followUp string) error {
	task, soFar := *w.Job.Agent, w.state.Result
	if task.Session = cmp.Or(soFar.Session, task.Session); task.BudgetUSD > 0 {
		task.BudgetUSD -= soFar.CostUSD
	}
	operator, _ := home.Find(w.env) // Without a home, each question says that no operator runs.
	questionHome := operator.State
	if task.Sandboxed = w.Job.Sandbox != nil; task.Sandboxed {
		questionHome = w.temp()
	}
	w.log.heading("agent: " + task.Kind)
	w.state.Result = afterRound(soFar, agent.Run(agent.Assignment{
		Task: task, FollowUp: followUp, Run: w.Job.Run, Verify: w.Job.Verify,
		Worktree: w.Job.Worktree, Scratch: w.folder.path(scratchDir),
		Env: w.agentEnv(), SecretEnv: w.Job.SecretEnv, Log: w.log, Now: time.Now,
		Operator: questions.Client{Home: operator}, QuestionHome: questionHome,
		Execute: func(p agent.Process) error { return w.execute(ctx, stepAgent, p) },
	}))
	if report := w.state.Result.Report; report != nil {
		w.state.CommitMessage = report.CommitMessage
	}
	_ = w.save() // Only for recovery: the commit matters more.
	if failure := w.state.Result.Failure; failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (w *work) commit(ctx context.Context) error {
	commit, err := capture(context.WithoutCancel(ctx), w.order, w.env, w.state)
	w.state.Result.Commit = commit
	if err != nil {
		return err
	}
	if commit == "" {
		w.log.heading("nothing to commit")
	} else {
		w.log.heading("commit: " + commit)
	}
	w.state.Uncommitted = false
	return w.save()
}

// capture commits what the agent left, and returns the commit that holds all of its work.
func capture(ctx context.Context, o order, env []string, s state) (string, error) {
	if err := checkWorktree(o.Job.Worktree); err != nil {
		return "", err
	}
	tree := o.tree(slices.Concat(env, o.SigningEnv))
	tree.Secrets = append(agent.Credentials(env), agent.StoredLogins(env)...)
	sweepErr := tree.Sweep(ctx, s.Leftovers) // The work is kept all the same.
	commit, err := tree.Capture(ctx, o.Job.ID, o.Job.Base, cmp.Or(s.CommitMessage, o.Job.Agent.CommitMessage), s.TicketDoc)
	if err = cmp.Or(err, sweepErr); err != nil {
		return commit, fmt.Errorf("commit the agent's work: %w", err)
	}
	return commit, nil
}
