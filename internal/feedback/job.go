package feedback

import (
	"encoding/json"
	"time"
)

// Job is what a runner is asked to do in a prepared worktree. It holds no secret.
type Job struct {
	// ID is unique and safe as a file name. Starting the same ID twice starts it once.
	ID  string `json:"id"`
	Run string `json:"run"`
	// Worktree is checked out at Base, the head of the pull request.
	Worktree string `json:"worktree"`
	Base     string `json:"base"`
	// GitRoot is the folder where reviewloop keeps what it knows about a checkout of the user's.
	GitRoot string `json:"git_root,omitempty"`

	// Agent is nil for a job that only runs Verify on the worktree as it stands.
	Agent *AgentTask `json:"agent,omitempty"`
	// Setup runs once per worktree, and again when its lines change.
	Setup  []string `json:"setup,omitempty"`
	Verify []string `json:"verify,omitempty"`

	// Timeout and IdleTimeout count awake time. Zero means no limit.
	Timeout     time.Duration `json:"timeout"`
	IdleTimeout time.Duration `json:"idle_timeout"`
	// SecretEnv names the environment variables that no process of the job may see.
	SecretEnv []string `json:"secret_env,omitempty"`
	// Sandbox is nil for a job that runs without one.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	// Tethered ends the job when the process that started it is gone.
	Tethered bool `json:"tethered,omitempty"`

	// Remote stands in for all but ID in a job that a worker is to run.
	Remote *RemoteJob `json:"-"`
}

// Sandbox is what a confined job may reach besides its worktree.
type Sandbox struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// Private lists reviewloop's own folders, which stay hidden wherever they are.
	Private []string `json:"private,omitempty"`
}

// RemoteJob is a job for whichever worker serves a task queue.
type RemoteJob struct {
	JobSpec
	Queue string
	// Silence is how long a worker may go unheard before the job moves to another.
	Silence time.Duration
}

// AgentTask is the agent's part of a job.
type AgentTask struct {
	// Entry is set for an agent that is configured under agents, where a remedy then points.
	Entry bool `json:"-"`
	// Kind is the policy's agent.kind.
	Kind    string   `json:"kind"`
	Command []string `json:"command,omitempty"`
	Model   string   `json:"model,omitempty"`
	Args    []string `json:"args,omitempty"`
	// Allow lists the shell commands that a built-in agent may run besides Verify.
	Allow []string `json:"allow,omitempty"`
	// GitHubAccess leaves the user's GitHub credentials within the agent's reach.
	GitHubAccess bool `json:"github_access,omitempty"`
	// Sandboxed says that the agent works in reviewloop's sandbox. For a job, Job.Sandbox decides.
	Sandboxed bool `json:"-"`
	// Questions is the command of the MCP server through which the agent asks the user, and
	// QuestionWait the longest that one of its calls can take.
	Questions    []string      `json:"questions,omitempty"`
	QuestionWait time.Duration `json:"question_wait,omitempty"`
	// AskPermission has the user asked about tools outside the allowed list, and SelfReview lets the agent use a subagent.
	AskPermission bool `json:"ask_permission,omitempty"`
	SelfReview    bool `json:"self_review,omitempty"`
	// Merge is a commit of the base branch that is merged in before the agent starts, for it to resolve the conflicts.
	Merge string `json:"merge,omitempty"`
	// MergeItem is the item of that conflict.
	MergeItem int64 `json:"merge_item,omitempty"`
	// BudgetUSD is what is left of the daily budget. Zero means no limit.
	BudgetUSD float64 `json:"budget_usd,omitempty"`
	// Session is resumed where the agent can. A stale one starts afresh.
	Session string `json:"session,omitempty"`

	// RepairRounds is how often a failed Verify goes back to the agent, with RepairPrompt before its output.
	RepairRounds int    `json:"repair_rounds,omitempty"`
	RepairPrompt string `json:"repair_prompt,omitempty"`
	// Draft is put in the worktree before the agent starts. If it does not fit there, FreshPrompt replaces Prompt.
	Draft       *Draft `json:"draft,omitempty"`
	FreshPrompt string `json:"fresh_prompt,omitempty"`

	Prompt string `json:"prompt"`
	// Items is the content of the REVIEWLOOP_ITEMS file, and ItemIDs the ids that a report may name.
	Items   json.RawMessage `json:"items"`
	ItemIDs []int64         `json:"item_ids"`
	// Feedback is appended to the feedback files. It starts with its dated heading.
	Feedback string `json:"feedback"`
	// TicketDocs is a glob for the ticket's folder, with the ticket filled in. It may be empty.
	TicketDocs string `json:"ticket_docs,omitempty"`
	// CommitMessage is for whatever the agent leaves uncommitted, unless its report has one.
	CommitMessage string    `json:"commit_message"`
	Committer     Committer `json:"committer,omitzero"`
}

// Committer says how a run's commits are made. An empty field leaves it to git's own configuration.
type Committer struct {
	// Signoff is SignoffAlways or SignoffNever. With anything else, commits are signed off where the user's are.
	Signoff    string `json:"signoff,omitempty"`
	Name       string `json:"name,omitempty"`
	Email      string `json:"email,omitempty"`
	SigningKey string `json:"signing_key,omitempty"`
}

// The choices of Committer.Signoff that do not depend on the user's habit.
const (
	SignoffAlways = "always"
	SignoffNever  = "never"
)

// Progress is how far a runner has got with a job.
type Progress int

// The stages of a job.
const (
	NotStarted Progress = iota
	Running
	Finished
	// InQueue is for a job that was started, and that no worker has at present.
	InQueue
)

// Result is how a job ended. The JSON names are a storage format.
type Result struct {
	// Failure says in one line why the job failed. It is empty on success.
	Failure string `json:"failure,omitempty"`
	// Output is the end of what a failed step printed.
	Output string `json:"output,omitempty"`
	// Stopped is set when a person stopped the job.
	Stopped bool `json:"stopped,omitempty"`
	// Stale is set when a worker did not begin, since it did not find the job's base on the branch.
	Stale bool `json:"stale,omitempty"`
	// Limit is set when the agent cannot work at all: a usage limit or an expired login.
	Limit *Pause `json:"limit,omitempty"`

	// Stranded is set with Failure when the work cannot leave its worker, and another try would end the same way.
	Stranded bool `json:"stranded,omitempty"`
	// Commit holds the job's work on top of its base, also after a failure. It is
	// empty when nothing changed but the feedback files.
	Commit string `json:"commit,omitempty"`
	// OnlyMerged is set when Commit is the merge of the base branch as git made it, which fixes nothing else.
	OnlyMerged bool `json:"only_merged,omitempty"`
	// Report is nil when a command wrote none.
	Report *Report `json:"report,omitempty"`

	Session string `json:"session,omitempty"`
	// Tokens and CostUSD are this job's own, not the totals of a resumed session.
	Tokens  int64   `json:"tokens,omitempty"`
	CostUSD float64 `json:"cost_usd,omitempty"`
	// ReadAt is when the operator found that the job had ended.
	ReadAt time.Time `json:"read_at,omitzero"`
}

// Report is the agent's account of a batch.
type Report struct {
	Items []Claim `json:"items"`
	// CommitMessage is disarmed, and may be empty. It is stored in the commit alone.
	CommitMessage string `json:"-"`
}

// Claim is what the agent says that it did about one item.
type Claim struct {
	ID      int64        `json:"id"`
	Outcome ClaimOutcome `json:"outcome"`
	Reply   string       `json:"reply"`
}

// ClaimOutcome is the kind of a Claim.
type ClaimOutcome string

// What an agent may claim.
const (
	ClaimFixed      ClaimOutcome = "fixed"
	ClaimAnswered   ClaimOutcome = "answered"
	ClaimDeclined   ClaimOutcome = "declined"
	ClaimNeedsHuman ClaimOutcome = "needs_human"
)
