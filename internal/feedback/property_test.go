package feedback_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// TestItemsKeepTheirPromises plays random histories of a pull request through
// the real transitions and screening. -rapid.seed tries other histories.
func TestItemsKeepTheirPromises(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.checks": "300", "rapid.steps": "80"} {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	reached := map[feedback.Status]bool{}
	rapid.Check(t, func(t *rapid.T) {
		h := &history{
			policy: policy.Default(), now: start, open: true, reached: reached,
			state: &feedback.State{}, approved: map[int64]string{}, last: map[int64]feedback.Item{},
		}
		t.Repeat(rapid.StateMachineActions(h))
	})
	for _, status := range feedback.Statuses {
		if !reached[status] {
			t.Errorf("no history reached the status %s", status)
		}
	}
}

const maxAttempts = 2

type history struct {
	policy *policy.Policy
	now    time.Time
	// comments and open are GitHub's side.
	comments []feedback.Content
	posted   int
	open     bool

	state    *feedback.State
	approved map[int64]string
	last     map[int64]feedback.Item
	proofs   []string
	byPerson bool
	reached  map[feedback.Status]bool
}

func (h *history) comment(t *rapid.T) int {
	if len(h.comments) == 0 {
		t.Skip("no comment")
	}
	return rapid.IntRange(0, len(h.comments)-1).Draw(t, "comment")
}

func (h *history) item(t *rapid.T) *feedback.Item {
	if len(h.state.Items) == 0 {
		t.Skip("no item")
	}
	return h.state.Items[rapid.IntRange(0, len(h.state.Items)-1).Draw(t, "item")]
}

func (h *history) Post(t *rapid.T) {
	h.posted++
	content := comment(fmt.Sprint(h.posted), fmt.Sprintf("Point %d.", h.posted))
	content.Author, content.PublishedAt = rapid.SampledFrom([]feedback.Actor{reviewer, reviewer, bot, stranger}).Draw(t, "author"), h.now
	h.comments = append(h.comments, content)
}

func (h *history) ChangeOnGitHub(t *rapid.T) {
	at := h.comment(t)
	switch content := &h.comments[at]; rapid.SampledFrom([]string{"edit", "revert", "respace", "resolve", "delete", "close"}).Draw(t, "change") {
	case "edit":
		content.Body += " And more."
	case "revert":
		content.Body = "Point " + content.Key + "."
	case "respace":
		content.Body += "\r\n"
	case "resolve":
		content.Resolved = !content.Resolved
	case "delete":
		h.comments = slices.Delete(h.comments, at, at+1)
	case "close":
		h.open = !h.open || rapid.Bool().Draw(t, "stays open")
	}
}

func (h *history) Sync(t *rapid.T) {
	reading := snapshot(h.comments...)
	reading.PR.Open = h.open
	h.state.Merge(reading, feedback.Intake{Limit: rapid.IntRange(1, 4).Draw(t, "limit")}, h.now)
	number(h.state)
	if !h.open || h.state.Run.MoreToTake {
		return
	}
	for _, content := range h.comments {
		found := slices.DeleteFunc(slices.Clone(h.state.Items), func(i *feedback.Item) bool { return i.Key != content.Key })
		if len(found) != 1 || found[0].Deleted || found[0].Revision != feedback.RevisionOf(content.Body) {
			t.Fatalf("comment %s is not stored once, as it stands: %+v", content.Key, found)
		}
	}
}

func (h *history) Judge(t *rapid.T) {
	item := h.item(t)
	if rapid.Bool().Draw(t, "approve") {
		if h.byPerson = h.state.Approve(item, "", h.now) == nil; h.byPerson {
			h.approved[item.ID] = item.Body
		}
	} else if h.byPerson = h.state.Dismiss(item, h.now) == nil; h.byPerson {
		delete(h.approved, item.ID)
	}
}

func (h *history) Claim(t *rapid.T) {
	busy, waiting := h.state.Unsettled() != nil, h.state.With(feedback.New)
	err := h.state.Claim(dispatchOf(waiting...), h.now)
	if (err == nil) != (!busy && len(waiting) > 0) {
		t.Fatalf("with %d new items and busy=%v, Claim said %v", len(waiting), busy, err)
	}
}

func (h *history) Settle(t *rapid.T) {
	dispatch := h.state.Unsettled()
	if dispatch == nil {
		t.Skip("no dispatch")
	}
	dispatch.Result = &feedback.Result{}
	if rapid.IntRange(0, 4).Draw(t, "reports") > 0 {
		dispatch.Result.Report = &feedback.Report{}
		for _, given := range dispatch.Batch {
			outcomes := []feedback.ClaimOutcome{feedback.ClaimFixed, feedback.ClaimAnswered, feedback.ClaimDeclined, feedback.ClaimNeedsHuman, ""}
			if outcome := rapid.SampledFrom(outcomes).Draw(t, "claim"); outcome != "" {
				dispatch.Result.Report.Items = append(dispatch.Result.Report.Items, feedback.Claim{ID: given.Item, Outcome: outcome})
			}
		}
	}
	outcomes := []feedback.Outcome{feedback.Completed, feedback.Completed, feedback.Failed, feedback.Stopped, feedback.Discarded, feedback.Limited, feedback.Abandoned}
	ending := feedback.Ending{Outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome"), Reason: "drawn"}
	if !h.state.Run.PR.Open {
		ending.Outcome = feedback.Closed
	}
	if ending.Outcome == feedback.Completed && rapid.Bool().Draw(t, "pushed") {
		ending.Proof = fmt.Sprintf("commit%d", len(h.proofs))
		h.proofs = append(h.proofs, ending.Proof)
	}
	h.state.Settle(ending, feedback.Retry{MaxAttempts: maxAttempts, Backoff: time.Minute}, h.now)
}

// next lists the statuses that may follow each, while the text stays the same.
var next = map[feedback.Status][]feedback.Status{
	feedback.New:      {feedback.Queued, feedback.Held, feedback.Ignored},
	feedback.Queued:   {feedback.Addressed, feedback.Answered, feedback.Declined, feedback.New, feedback.Held, feedback.Ignored},
	feedback.Declined: {feedback.New, feedback.Ignored},
	feedback.Held:     {feedback.New, feedback.Ignored},
	feedback.Ignored:  {feedback.New, feedback.Held},
}

// Check screens, as every transaction does, and then checks the promises.
func (h *history) Check(t *rapid.T) {
	screen.Apply(h.policy, h.state, h.now)
	if h.state.NeedsScreening(screen.For(h.policy, h.state, h.now).Judge) {
		t.Fatal("screening twice differs from screening once")
	}
	for _, item := range h.state.Items {
		h.checkStep(t, item)
		h.checkStanding(t, item)
		h.last[item.ID], h.reached[item.Status] = *item, true
	}
	h.state.Effects, h.byPerson, h.now = feedback.Effects{}, false, h.now.Add(time.Second)
}

func (h *history) checkStep(t *rapid.T, item *feedback.Item) {
	was := h.last[item.ID]
	recorded := slices.ContainsFunc(h.state.Effects.Changes, func(c feedback.Change) bool {
		return c.Item == item && c.Status == item.Status && c.Reason != ""
	})
	undone := slices.ContainsFunc(item.Past, func(p feedback.Past) bool { return p.Revision == item.Revision && p.Status == item.Status })
	switch {
	case was.Revision != item.Revision && slices.ContainsFunc(item.Past, func(p feedback.Past) bool { return p.Revision == item.Revision }):
		delete(h.approved, item.ID)
	case was.Revision != item.Revision:
		delete(h.approved, item.ID)
		if !recorded || item.Attempts != 0 || item.Verdict != "" || !slices.Contains([]feedback.Status{feedback.New, feedback.Held, feedback.Ignored}, item.Status) {
			t.Fatalf("a new revision was not screened afresh: %+v", item)
		}
	case was.Status == item.Status:
	case !recorded:
		t.Fatalf("item %d became %s with no reason stored", item.ID, item.Status)
	case was.Settled() && item.Cause == feedback.CauseReopened, was.Cause == feedback.CauseReopened && undone:
	case !slices.Contains(next[was.Status], item.Status):
		t.Fatalf("item %d went from %s to %s", item.ID, was.Status, item.Status)
	case was.Status == feedback.Declined && !h.byPerson:
		t.Fatalf("item %d left declined without a person", item.ID)
	}
}

func (h *history) checkStanding(t *rapid.T, item *feedback.Item) {
	dispatch := h.state.Unsettled()
	live := item.Status == feedback.New || item.Status == feedback.Queued
	switch {
	case item.Status == feedback.Addressed && !slices.Contains(h.proofs, item.Commit):
		t.Fatalf("item %d is addressed without proof", item.ID)
	case item.Status == feedback.Queued && (dispatch == nil || !slices.Contains(dispatch.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision})):
		t.Fatalf("item %d is queued, but no dispatch has this revision", item.ID)
	case item.Status == feedback.New && item.Author == stranger && h.approved[item.ID] != item.Body:
		t.Fatalf("a stranger's text %q waits for the agent, and %q was approved", item.Body, h.approved[item.ID])
	case live && item.Attempts >= maxAttempts:
		t.Fatalf("item %d is tried again after %d attempts", item.ID, item.Attempts)
	case live && item.Verdict == feedback.Dismissed:
		t.Fatalf("item %d is %s although the user ignored it", item.ID, item.Status)
	}
}
