package replay

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// run is one run, as it was and as it would have been.
type run struct {
	replay *replay
	id     string
	state  feedback.State
	// items holds every revision seen, and open those that are in state.
	items map[feedback.BatchItem]*item
	open  []*item

	// The last stored decision.
	recordedAt time.Time
	records    int
	// samePolicy is set if the policy that is replayed made it.
	samePolicy bool
	// queued is set once the next batch has had to wait for the cap or an agent.
	queued bool

	touched bool
	// turn rises with every evaluation, which voids the timers and tickets of the one before.
	turn int
	uses []*use
	// decided is the evaluation behind the run's ticket.
	decided   *decide.Run
	decidedAt time.Time
}

// item is one revision of an item.
type item struct {
	feedback.BatchItem
	// live is nil while the item is not in the run's state.
	live *feedback.Item
	// seenIn is the number of the run's last record that had it.
	seenIn int
	// sent is set once it was dispatched in fact, and done once it would have been.
	sent, done bool
	approved   bool
	// unsure is set when a condition reads its text and only the start is known.
	unsure     bool
	was, would fate
}

func (r *replay) run(key int64) *run {
	found := r.runs[key]
	if found == nil {
		found = &run{replay: r, items: map[feedback.BatchItem]*item{}}
		found.state.Run = feedback.Run{Key: key, Tracking: feedback.Tracked}
		found.state.Roles = map[int64]feedback.Role{}
		r.runs[key] = found
	}
	return found
}

func (r *run) item(given feedback.BatchItem) *item {
	found := r.items[given]
	if found == nil {
		found = &item{BatchItem: given}
		r.items[given] = found
	}
	return found
}

func (r *run) touch() {
	if !r.touched && r.records > 0 {
		r.touched, r.replay.touched = true, append(r.replay.touched, r)
	}
}

// observe takes from a stored decision what happened on GitHub, and what was made of it.
func (r *run) observe(decision feedback.Decision, record *decide.Record) error {
	if r.records++; r.records == 1 {
		for range record.Facts.Run.Rounds { // Those from before the oldest decision that is kept.
			r.state.Dispatches = append(r.state.Dispatches, &feedback.Dispatch{Stage: feedback.Settled})
		}
	}
	now := r.replay.clock
	r.id, r.recordedAt = record.Facts.Run.ID, now
	r.samePolicy = record.Policy == r.replay.fingerprint(record.Facts.Run.Repo)
	r.queued = r.queued || r.samePolicy && (record.Limit == decide.Cap || record.Limit == decide.Concurrency)
	restoreRun(&r.state.Run, record, now)
	if !r.replay.readsTicket {
		r.state.Run.GivenTicket = "unread" // Saves searching the title for one at every evaluation.
	}
	said := verdict{
		intent: decision.Intent, own: record.Own, wants: record.Wants, limit: record.Limit, until: decision.Until,
		autoRepairs: record.Facts.Feedback.AutoRepairs > 0,
	}
	unheardOf := false
	for i := range record.Items {
		recorded := &record.Items[i]
		it := r.item(feedback.BatchItem{Item: recorded.ID, Revision: recorded.Revision})
		if recorded.Status == feedback.Queued && !it.sent {
			unheardOf = true // Its dispatch began in this very millisecond, or before the oldest decision.
			continue
		}
		it.was.reach(said.outcome(recorded.Status, feedback.Source(recorded.Source)), now, "")
		if err := r.take(it, recorded, record); err != nil {
			return err
		}
	}
	r.replay.overflowed = r.replay.overflowed || record.Omitted > 0
	if unheardOf {
		return nil
	}
	// What left with a dispatch would still be there. The rest was resolved, deleted, edited or dismissed.
	r.drop(func(it *item) bool { return it.seenIn != r.records && !it.sent && record.Omitted == 0 })
	r.touch()
	return nil
}

func (r *run) drop(gone func(*item) bool) {
	r.open = slices.DeleteFunc(r.open, func(it *item) bool {
		if gone(it) {
			it.live = nil
		}
		return it.live == nil
	})
	clear(r.state.Items)
	r.state.Items = r.state.Items[:0]
	for _, it := range r.open {
		r.state.Items = append(r.state.Items, it.live)
	}
}

func (r *run) take(it *item, recorded *decide.RecordedItem, record *decide.Record) error {
	if recorded.Approved && !it.approved && it.sent && recorded.Status == feedback.New {
		it.sent, it.done = false, false // A person sent it round again.
	}
	it.seenIn, it.approved = r.records, recorded.Approved
	if it.done {
		return nil
	}
	if it.live == nil {
		r.drop(func(earlier *item) bool { return earlier.Item == it.Item })
		it.live, r.open = &feedback.Item{}, append(r.open, it)
		if err := r.loadText(it, recorded); err != nil {
			return err
		}
	}
	restoreItem(it.live, recorded)
	r.state.Roles[recorded.ID] = recorded.Role
	if it.sent || recorded.Status == feedback.New {
		it.live.Hold = "" // It came of a dispatch that would not have been, or an answer in its thread has lifted it.
	}
	// A model that was never asked will not answer now.
	if record.Facts.Feedback.Unlabelled == 0 && r.replay.policy.Operator.LLM.Mode == policy.Auto && screen.NeedsLabel(it.live) {
		it.live.Label.Intent = "unknown"
		r.replay.unlabelled = r.replay.unlabelled || recorded.Status == feedback.New
	}
	return nil
}

func (r *run) loadText(it *item, recorded *decide.RecordedItem) error {
	if !r.replay.readsText {
		return nil
	}
	if it.live.Body = recorded.Body; !recorded.Cut {
		return nil
	}
	text, found, err := r.replay.history.Text(it.Item, it.Revision)
	if it.unsure = !found; found {
		it.live.Body = text
	}
	return err
}

// restoreItem leaves the text as it is, and the status to screening.
func restoreItem(live *feedback.Item, recorded *decide.RecordedItem) {
	*live = feedback.Item{
		ID: recorded.ID, Revision: recorded.Revision, Status: feedback.New, Hold: recorded.Hold,
		WrittenAt: time.UnixMilli(recorded.Written), SeenAt: time.UnixMilli(recorded.Seen),
		Label: feedback.Label{Intent: recorded.Intent, Confidence: recorded.Confidence, Reason: "see its stored label"},
		Content: feedback.Content{
			Key: recorded.Key, Source: feedback.Source(recorded.Source), Answers: recorded.Answers, Dismissed: recorded.Dismissed,
			Author: feedback.Actor{Login: recorded.Author, Bot: recorded.Bot, CanWrite: recorded.CanWrite},
			Path:   recorded.Path, Line: recorded.Line, Body: live.Body, Severity: recorded.Severity, Outdated: recorded.Outdated,
		},
	}
	if recorded.Approved {
		live.Verdict = feedback.Approved
	}
	if recorded.LabelFailed {
		live.Label.Failure = "as recorded"
	}
}

// restoreRun sets a run up so that screening derives the recorded facts from it.
func restoreRun(run *feedback.Run, record *decide.Record, now time.Time) {
	facts, pr := record.Facts.Run, record.Facts.PR
	run.Viewer, run.GivenTicket, run.TaskType, run.MoreToTake = record.Viewer, facts.Ticket, facts.TaskType, record.Facts.Feedback.More
	run.PR = feedback.PullRequest{
		Repo: facts.Repo, Number: pr.Number, Title: pr.Title, Author: record.Author, Open: true, Draft: pr.Draft, Approved: pr.Approved,
		Labels: pr.Labels, Branch: pr.Branch, Fork: pr.Fork, DefaultBranch: pr.DefaultBranch, Base: pr.Base, Mergeable: pr.Mergeable, Head: "head",
	}
	if run.Remarks = nil; record.Facts.Feedback.Objections > 0 {
		run.Remarks = []feedback.Remark{{Author: feedback.Actor{Login: "a reviewer", CanWrite: true}}}
	}
	if run.Pause = (feedback.Pause{}); record.Paused {
		run.Pause.Reason = "as it was then"
	}
	// With no checks, green is a matter of time, and Forbidden keeps it from turning so.
	run.HeadStatus = feedback.HeadStatus{ReadAt: now, Forbidden: !pr.Green}
	for _, name := range pr.FailingChecks {
		run.HeadStatus.Checks = append(run.HeadStatus.Checks, feedback.Check{Name: name, State: feedback.Failing})
	}
	if state := feedback.CheckState(pr.Checks); state == feedback.Pending || state == feedback.Passing {
		run.HeadStatus.Checks = []feedback.Check{{State: state}}
	}
	if pr.BotReviewing {
		run.HeadStatus.ReviewingSince = now.Add(-pr.BotReviewingFor)
	}
}
