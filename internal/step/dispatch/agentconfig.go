package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// AgentConfig is what one machine's policy brings to a job: the agent, its prompt and the commands.
type AgentConfig struct {
	// Name is that of an entry under agents. It is empty or policy.DefaultAgent for the agent section.
	Name      string
	Agent     policy.Agent
	SecretEnv []string
	// Executable is the reviewloop binary, through which the agent asks the user.
	Executable string
	// Home is kept out of the sandbox's sight.
	Home home.Home

	template                     *prompt.Template
	conventionsFile, conventions string
}

// AgentConfigFor returns the default agent's configuration for a repository. A spec with a brief needs Check and ReadConventions first.
func AgentConfigFor(p *policy.Policy, repo, executable string) *AgentConfig {
	return &AgentConfig{Agent: p.For(repo).Agent, SecretEnv: p.SecretEnv(), Executable: executable}
}

// Check loads the prompt's template, and says why the agent could not be started, if it could not.
func (k *AgentConfig) Check(env []string) error { return OfAgent(k.Name, k.check(env)) }

// OfAgent names the entry under agents that an error is about.
func OfAgent(name string, err error) error {
	if err == nil || !IsEntry(name) {
		return err
	}
	return fmt.Errorf("the entry %s under agents: %w", name, err)
}

// IsEntry reports whether an agent's name is that of an entry under agents.
func IsEntry(name string) bool { return name != "" && name != policy.DefaultAgent }

func (k *AgentConfig) check(env []string) (err error) {
	if k.template, err = prompt.LoadTemplate(k.Agent.PromptTemplate); err != nil {
		return err
	}
	task := AgentTask(k.Agent, "")
	task.Entry = IsEntry(k.Name)
	if err := agent.Check(task, env); err != nil {
		return err
	}
	if sandboxed(k.Agent) && k.Agent.GitHubAccess {
		return errors.New("agent.github_access needs the credentials that agent.sandbox hides: turn one of them off")
	}
	return k.CheckSandbox(env)
}

// CheckSandbox is all that a job without an agent needs of Check.
func (k *AgentConfig) CheckSandbox(env []string) error {
	if !sandboxed(k.Agent) {
		return nil
	}
	if err := sandbox.Check(k.Executable, env); err != nil {
		return fmt.Errorf("agent.sandbox.mode is on, but %w", err)
	}
	return nil
}

func sandboxed(settings policy.Agent) bool { return settings.Sandbox.Mode == policy.On }

// ReadConventions takes the repository's instructions for this kind of agent from the base branch.
func (k *AgentConfig) ReadConventions(ctx context.Context, tree worktree.Tree, pr feedback.PullRequest) (err error) {
	k.conventionsFile, k.conventions, err = tree.Conventions(ctx, pr.BaseCloneURL, pr.Base, agent.ConventionsFiles(agent.KindOf(AgentTask(k.Agent, "")))...)
	return err
}

// AgentTask says which agent to run, without any work for it.
func AgentTask(settings policy.Agent, session string) feedback.AgentTask {
	return feedback.AgentTask{
		Kind: settings.Kind, Command: settings.Command, Model: settings.Model, Args: settings.Args,
		Allow: settings.Allow, GitHubAccess: settings.GitHubAccess, Sandboxed: sandboxed(settings), Session: session,
		AskPermission: settings.AskPermission, SelfReview: settings.SelfReview, Committer: feedback.Committer(settings.Commit),
	}
}

// Job turns a spec into the job for the worktree at dir.
func (k *AgentConfig) Job(spec feedback.JobSpec, dir string) (job feedback.Job, err error) {
	job = feedback.Job{
		ID: spec.ID, Run: spec.Run(), Worktree: dir, Base: spec.Base, SecretEnv: k.SecretEnv,
		Setup: k.Agent.Setup, Verify: k.Agent.Verify, Timeout: k.Agent.Timeout, IdleTimeout: k.Agent.IdleTimeout,
	}
	if box := k.Agent.Sandbox; sandboxed(k.Agent) {
		job.Sandbox = &feedback.Sandbox{Read: box.Read, Write: box.Write, Hosts: box.Hosts, Private: []string{k.Home.Config, k.Home.State, k.Home.Data}}
	}
	brief := spec.Brief
	if brief == nil {
		return job, nil
	}
	task := AgentTask(k.Agent, brief.Session)
	task.Questions, task.QuestionWait, task.BudgetUSD = []string{k.Executable, "mcp"}, brief.QuestionWait, brief.BudgetUSD
	task.Items, task.ItemIDs, task.TicketDocs, task.CommitMessage = brief.Items, brief.ItemIDs, brief.TicketDocs, brief.CommitMessage
	task.Feedback = prompt.FeedbackSection(job.Run, brief.Feedback, brief.At)
	if task.Draft = brief.Draft; k.Agent.RepairRounds > 0 {
		task.RepairRounds, task.RepairPrompt = k.Agent.RepairRounds, prompt.RepairRound
	}
	batch := prompt.Batch{
		PR: spec.PR, Brief: *brief, Conventions: k.conventions, ConventionsFile: k.conventionsFile,
		Verify: job.Verify, Structured: !agent.ReportsInFile(task.Kind), GitHubAccess: task.GitHubAccess, SelfReview: task.SelfReview,
	}
	if task.Prompt, err = k.template.Render(batch); err == nil && task.Draft != nil && task.Draft.Unusable == "" {
		batch.Brief.Draft = task.Draft.Without("they do not fit the files that are here")
		task.FreshPrompt, err = k.template.Render(batch)
	}
	if brief.Merge != "" {
		// Without access the agent cannot push a merge before its markers are checked.
		task.Merge, task.MergeItem, task.GitHubAccess = brief.Merge, brief.MergeItem, false
	}
	job.Agent = &task
	return job, err
}
