package runner

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// WireFormat changes only when an older worker would misread a JobRequest. New fields do not change it.
const WireFormat = 1

// maxPayload is a little less than the 2 MB that Temporal takes in one message.
const maxPayload = 1_900_000

// Fits reports whether a JobRequest, Heartbeat or JobResponse can be sent.
func Fits(payload any) bool {
	encoded, err := json.Marshal(payload)
	return err == nil && len(encoded) <= maxPayload
}

// JobRequest is what a worker is sent. It holds no secret, and no command.
type JobRequest struct {
	Format  int              `json:"format"`
	JobSpec feedback.JobSpec `json:"errand"`
	// Author is the user, under whose name the worker commits.
	Author worktree.Identity `json:"author"`
	// SignsOff says that their commits carry a sign-off.
	SignsOff bool `json:"signs_off,omitempty"`
	// Bundle holds the commit of a job that only verifies.
	Bundle *worktree.Bundle `json:"bundle,omitempty"`
	// Draft holds the commit of the brief's draft.
	Draft *worktree.Bundle `json:"draft,omitempty"`

	Queue   string        `json:"queue"`
	Silence time.Duration `json:"silence"`
	// TakesPieces is set by an operator that can join a response that was split.
	TakesPieces bool `json:"takes_pieces,omitempty"`
}

// BaseCommits is what the job's commits are built on.
func (s JobRequest) BaseCommits() worktree.BaseCommits {
	return worktree.BaseCommits{Base: s.JobSpec.Base, Merge: s.JobSpec.Merge()}
}

// Upstream is where a commit to merge comes from.
func (s JobRequest) Upstream() worktree.Upstream {
	return worktree.Upstream{URL: s.JobSpec.PR.BaseCloneURL, Branch: s.JobSpec.PR.Base}
}

// Heartbeat is a worker's latest word on a job.
type Heartbeat struct {
	Worker string `json:"worker"`
	// Try names this worker's try at the job, and Lost counts the earlier ones that went silent.
	Try  string `json:"try"`
	Lost int    `json:"lost,omitempty"`
	// Obstacle is why the last try could not begin. It stands until one does.
	Obstacle *feedback.Outage `json:"obstacle,omitempty"`

	// Log is the end of the try's log, of which there are Logged bytes in all.
	Log    string `json:"log,omitempty"`
	Logged int64  `json:"logged,omitempty"`
	// Question is the agent's oldest that waits.
	Question *questions.Question `json:"question,omitempty"`
}

// JobResponse is what a worker sends back.
type JobResponse struct {
	Result feedback.Result  `json:"result"`
	Bundle *worktree.Bundle `json:"bundle,omitempty"`
	Last   Heartbeat        `json:"last"`
	// Pieces names the parts of the bundle's data by their SHA-256, in order, if they were sent ahead.
	Pieces []string `json:"pieces,omitempty"`
}

// Stage is where a job is, as the queue has it.
type Stage int

// The stages of a job in a queue.
const (
	Unknown Stage = iota // the queue has never had it, or has forgotten it
	Waiting
	Taken
	Ended
)

// QueueStatus is one look at a job in the queue.
type QueueStatus struct {
	Stage Stage
	// Heartbeat is the last one, which may be that of a worker that has lost the job.
	Heartbeat Heartbeat
	// JobResponse is set when the job has Ended.
	JobResponse JobResponse
}

// Queue hands jobs to workers, and moves one whose worker goes silent. It accepts a response only from
// the worker that holds the job. Its methods fail with a *feedback.Outage when it cannot be used.
type Queue interface {
	// Served also fails while no worker serves the task queue.
	Served(ctx context.Context, queue string) error
	// Submit does nothing for a job that the queue has.
	Submit(ctx context.Context, request JobRequest) error
	Look(ctx context.Context, id string) (QueueStatus, error)
	// Wait returns at the job's end or ctx's, or sooner.
	Wait(ctx context.Context, id string)
	// Cancel asks the worker to wind the job up and deliver. Abandon ends it at once, with no response.
	Cancel(ctx context.Context, id string) error
	Abandon(ctx context.Context, id string) error
	Answer(ctx context.Context, id, question string, reply questions.Reply) error
}

// Try is one worker's go at a job, as the queue drives it. Heartbeat and Answer are called while Run runs.
type Try interface {
	// Run fails only if the job could not begin, and should be offered again. Ending ctx winds the job up.
	Run(ctx context.Context) (JobResponse, error)
	Heartbeat() Heartbeat
	Answer(question string, reply questions.Reply)
}

// ErrCancelled is the cause with which a Try's context ends when a person has stopped the job.
var ErrCancelled = errors.New("the dispatch was stopped")
