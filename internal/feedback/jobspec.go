package feedback

import (
	"encoding/json"
	"time"
)

// JobSpec is what a job is to do and where its code is. It says nothing about how, so a
// machine that takes it decides by its own policy what to run. The JSON names are a wire format.
type JobSpec struct {
	ID string      `json:"id"`
	PR PullRequest `json:"pr"`
	// Base is the head of the pull request that the work is built on.
	Base string `json:"base"`
	// Agent names the agent whose settings apply. It is empty from an older release, which had only the default one.
	Agent string `json:"agent,omitempty"`
	// Brief is the agent's part. Without one, Commit is to be verified.
	Brief  *Brief `json:"brief,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Run is the id of the job's run.
func (e JobSpec) Run() string { return Run{PR: e.PR}.ID() }

// Merge is the commit of the base branch that the job merges in, or "".
func (e JobSpec) Merge() string {
	if e.Brief == nil {
		return ""
	}
	return e.Brief.Merge
}

// Brief is a batch of feedback, compiled for any agent. Fields that AgentTask has too mean the same.
type Brief struct {
	At     time.Time `json:"at"`
	Ticket string    `json:"ticket,omitempty"`
	// Feedback is Markdown, with other people's text quoted.
	Feedback string          `json:"feedback"`
	Items    json.RawMessage `json:"items"`
	ItemIDs  []int64         `json:"item_ids"`
	// Description is Markdown too: the pull request's description, quoted, or why it is left out.
	Description string `json:"description,omitempty"`
	// Stack has titles only from trusted authors.
	Stack Stack `json:"stack,omitzero"`
	// FailedOutput is what verify printed when it failed the last attempt.
	FailedOutput  string `json:"failed_output,omitempty"`
	TicketDocs    string `json:"ticket_docs,omitempty"`
	CommitMessage string `json:"commit_message"`
	// Subjects are those of the branch's latest commits, newest first.
	Subjects []string `json:"subjects,omitempty"`
	Draft    *Draft   `json:"draft,omitempty"`

	Merge        string        `json:"merge,omitempty"`
	MergeItem    int64         `json:"merge_item,omitempty"`
	BudgetUSD    float64       `json:"budget_usd,omitempty"`
	Session      string        `json:"session,omitempty"`
	QuestionWait time.Duration `json:"question_wait,omitempty"`
}

// Draft is the unpushed work of an earlier dispatch, for the agent to carry on from.
type Draft struct {
	Dispatch string `json:"dispatch"`
	// Commit holds that work on top of the job's base, unless Unusable says why the agent starts afresh.
	Commit   string `json:"commit,omitempty"`
	Unusable string `json:"unusable,omitempty"`
	// Holds says why it had waited for a person.
	Holds []string `json:"holds,omitempty"`
}

// Without returns the draft without its work, for that reason.
func (d Draft) Without(reason string) *Draft {
	d.Commit, d.Unusable = "", reason
	return &d
}
