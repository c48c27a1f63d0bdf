package feedback

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Stage is how far a dispatch has got.
type Stage string

// The stages of a dispatch.
const (
	Working    Stage = "working"    // the agent runs, or its result is being read
	Awaiting   Stage = "awaiting"   // a person must publish or discard the result
	Publishing Stage = "publishing" // pushing, or verifying again after a replay
	Settled    Stage = "settled"
)

// Outcome is how a dispatch ended.
type Outcome string

// The outcomes of a dispatch.
const (
	Completed Outcome = "completed" // each item is settled on its own merits
	Failed    Outcome = "failed"
	Stopped   Outcome = "stopped"
	Discarded Outcome = "discarded"
	Revised   Outcome = "revised"   // the work was sent back or its feedback edited, and the next dispatch carries on from it
	Withdrawn Outcome = "withdrawn" // some of its feedback was taken back meanwhile
	Stranded  Outcome = "stranded"  // the work cannot leave its worker, and no agent can mend that
	Closed    Outcome = "closed"    // the pull request closed meanwhile
	Limited   Outcome = "limited"   // the agent could not work at all
	Abandoned Outcome = "abandoned" // claimed, but never started, or settled by another copy of the database
)

// Outcomes lists every outcome.
var Outcomes = []Outcome{Completed, Failed, Stopped, Discarded, Revised, Withdrawn, Stranded, Closed, Limited, Abandoned}

// Dispatch is one execution of the agent on one run, for a fixed batch of items.
type Dispatch struct {
	ID string
	// Ordered marks a person's order, and Personal a batch with a person's feedback in it.
	Ordered  bool
	Personal bool
	// Intent is what the batch is chiefly for.
	Intent string
	Batch  []BatchItem
	// Agent is the name of its agent, and AgentKind what that was at the time of the claim.
	Agent, AgentKind string
	// Worktree is the user's checkout at the time of the claim, or empty for ours.
	Worktree string
	// TaskQueue is where all of its jobs go, or empty for the local runner.
	TaskQueue    string
	GitHubAccess bool
	StartedAt    time.Time

	Stage Stage
	// Job is the job whose result has yet to be read: the agent's, or a verify after a replay.
	Job     string
	Replays int
	// Commit is the work to push, and Base the head that it is built on.
	Base   string
	Commit string
	// Result is the agent's, once it has ended.
	Result *Result
	// Inspection is nil until the commit has been inspected. Holds says why the work waits, or last waited.
	Inspection *Inspection
	Holds      []Hold
	// Waived holds the causes over which a person has told us to publish.
	Waived []Cause
	// Reworded holds the replies that a person has edited, by item.
	Reworded map[int64]string
	// Undoes is set for a dispatch with no agent and no batch, whose commit reverts the named one's.
	Undoes string
	// Released is a person's leave to publish, and Cancel the outcome that it is to end with instead.
	Released bool
	Cancel   Outcome
	// Discard is set while it is discarded, and Restored once a discard has been undone.
	Discard  *Discard
	Restored bool
	// Stuck is why settling cannot go on at present, and StuckSince since when.
	Stuck      Obstacle
	StuckSince time.Time

	Outcome   Outcome
	Reason    string
	SettledAt time.Time
	Proof     Proof
}

// BatchItem is one revision of an item, as handed to the agent. The JSON names are a storage format.
type BatchItem struct {
	Item     int64  `json:"item"`
	Revision string `json:"revision"`
}

// Counts reports whether the dispatch counts as a round and against the daily limit.
func (d *Dispatch) Counts() bool { return d.Outcome.counts() }

// Jobs names the agent's job, and then the verify job of each replay.
func (d *Dispatch) Jobs() []string {
	jobs := []string{d.ID}
	for replay := range d.Replays {
		jobs = append(jobs, fmt.Sprint(d.ID, replayInfix, replay+1))
	}
	return jobs
}

const replayInfix = "-replay-"

// DispatchOfJob returns the id of the dispatch that has a job.
func DispatchOfJob(job string) string {
	id, _, _ := strings.Cut(job, replayInfix)
	return id
}

// Claim returns what the agent said about an item, in a person's words if they have edited the reply.
func (d *Dispatch) Claim(item int64) (claim Claim, claimed bool) {
	if d.Result != nil && d.Result.Report != nil {
		if at := slices.IndexFunc(d.Result.Report.Items, func(c Claim) bool { return c.ID == item }); at >= 0 {
			claim, claimed = d.Result.Report.Items[at], true
		}
	}
	if reply, edited := d.Reworded[item]; edited {
		claim.Reply = reply
	}
	return claim, claimed
}

// HasFix reports whether there is a commit that some item accounts for. Changes
// that the agent claims for no item are not pushed.
func (d *Dispatch) HasFix() bool {
	return d.Commit != "" && (d.Result.Report == nil || d.claims(ClaimFixed))
}

// Pushed reports whether the dispatch ended with its commit on the pull request.
func (d *Dispatch) Pushed() bool { return d.Outcome == Completed && d.HasFix() }

// HasAnswers reports whether the agent answered or declined any item.
func (d *Dispatch) HasAnswers() bool { return d.claims(ClaimAnswered) || d.claims(ClaimDeclined) }

func (d *Dispatch) claims(outcome ClaimOutcome) bool {
	return slices.ContainsFunc(d.Batch, func(batchItem BatchItem) bool {
		claim, _ := d.Claim(batchItem.Item)
		return claim.Outcome == outcome
	})
}

// Unsettled returns the run's dispatch in progress, or nil when the run is complete.
func (s *State) Unsettled() *Dispatch {
	if last := s.LastDispatch(); last != nil && last.Stage != Settled {
		return last
	}
	return nil
}

// LastDispatch returns the run's newest dispatch, or nil.
func (s *State) LastDispatch() *Dispatch {
	if len(s.Dispatches) == 0 {
		return nil
	}
	return s.Dispatches[len(s.Dispatches)-1]
}

// Rounds counts the dispatches in a row that had no person's feedback in them.
// Such feedback resets the count as soon as it waits.
func (s *State) Rounds() int {
	if slices.ContainsFunc(s.Items, func(i *Item) bool { return i.Status == New && i.Personal() }) {
		return 0
	}
	rounds := 0
	for _, dispatch := range slices.Backward(s.Dispatches) {
		if !dispatch.Counts() {
			continue
		}
		if dispatch.Personal {
			break
		}
		rounds++
	}
	return rounds
}

// ErrBatchChanged means that a batch is no longer what it was when it was chosen.
var ErrBatchChanged = errors.New("the feedback changed while the dispatch was being prepared")

// Claim begins a dispatch and queues its batch, or changes nothing.
func (s *State) Claim(dispatch *Dispatch, now time.Time) error {
	if s.Unsettled() != nil || !s.Run.PR.Open || len(dispatch.Batch) == 0 {
		return ErrBatchChanged
	}
	for _, batchItem := range dispatch.Batch {
		if item := s.Item(batchItem.Item); item == nil || item.Status != New || item.Revision != batchItem.Revision {
			return ErrBatchChanged
		}
	}
	dispatch.Stage, dispatch.Job, dispatch.StartedAt = Working, dispatch.ID, now
	for _, batchItem := range dispatch.Batch {
		item := s.Item(batchItem.Item)
		dispatch.Personal = dispatch.Personal || item.Personal()
		item.Hold = "" // An answer in its thread may have lifted one.
		s.move(item, Queued, "sent to the agent in dispatch "+dispatch.ID, now)
	}
	s.Dispatches = append(s.Dispatches, dispatch)
	s.Run.Obstacle, s.Run.RetryAt = Obstacle{}, time.Time{}
	return nil
}

// DispatchOf returns the last dispatch that was given an item's present text, or nil.
func (s *State) DispatchOf(item *Item) *Dispatch {
	for _, dispatch := range slices.Backward(s.Dispatches) {
		if slices.Contains(dispatch.Batch, BatchItem{item.ID, item.Revision}) {
			return dispatch
		}
	}
	return nil
}

// SentBack returns the dispatch whose work a person has sent back, if the batch is to redo it. Otherwise it returns nil.
func (s *State) SentBack(batch []*Item) *Dispatch {
	for _, dispatch := range slices.Backward(s.Dispatches) {
		if !dispatch.Counts() || dispatch.Outcome == Failed {
			continue
		}
		if dispatch.Cancel == Revised && slices.ContainsFunc(dispatch.Batch, func(sent BatchItem) bool {
			return slices.ContainsFunc(batch, func(item *Item) bool { return item.ID == sent.Item })
		}) {
			return dispatch
		}
		break
	}
	return nil
}

// LastAgent names the agent of the run's newest dispatch. It is empty before the first.
func (s *State) LastAgent() string {
	if last := s.LastDispatch(); last != nil {
		return last.Agent
	}
	return ""
}
