package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Meanwhile is what has been said about a dispatch's feedback since its agent was given it.
type Meanwhile struct {
	// Withdrawn holds the items that no longer stand, and Edited those whose meaning has changed. Reason tells of the first.
	Withdrawn, Edited []*feedback.Item
	Reason            string
	// Holds names the comments over which only the user may publish.
	Holds []feedback.Hold
}

// Meanwhile reads the threads of an unsettled dispatch.
func (r *Review) Meanwhile(d *feedback.Dispatch) (m Meanwhile) {
	threads := map[string]bool{}
	for _, sent := range d.Batch {
		item := r.state.Item(sent.Item)
		if item.Repair() || item.Source == feedback.Typed {
			continue
		}
		threads[item.ThreadID] = true
		edited := item.Revision != sent.Revision
		if reason := r.withdrawn(item, d); reason != "" && (edited || item.Status == feedback.Queued) {
			m.Withdrawn = append(m.Withdrawn, item)
			if len(m.Withdrawn) == 1 {
				m.Reason = fmt.Sprintf("item %d no longer stands: %s", item.ID, reason)
			}
		} else if edited {
			m.Edited, m.Reason = append(m.Edited, item), cmp.Or(m.Reason, fmt.Sprintf("item %d was edited meanwhile", item.ID))
		}
	}
	for _, post := range r.state.Items {
		sent := slices.ContainsFunc(d.Batch, func(b feedback.BatchItem) bool { return b.Item == post.ID })
		switch {
		case sent || !post.SeenAt.After(d.StartedAt) || !r.mayBePersons(post):
		case post.ThreadID != "" && threads[post.ThreadID] && r.interrupts(post.Author, post.Stance, r.isPersons(post)):
			m.Holds = append(m.Holds, r.said(post.Key, post.Author, "in the thread at "+post.Place()+whileItWorked))
		case post.Source == feedback.Review && post.Stance == feedback.Objects && r.state.Run.IsViewer(post.Author):
			m.Holds = append(m.Holds, r.said(post.Key, post.Author, "in a review"+whileItWorked))
		}
	}
	m.Holds = append(m.Holds, r.saidInConversation(d, threads[""])...)
	return m
}

const whileItWorked = " while the agent worked"

// saidInConversation holds work for what its agent was never shown. Direct means that the batch has feedback from there.
func (r *Review) saidInConversation(d *feedback.Dispatch, direct bool) (holds []feedback.Hold) {
	began, usersLast := r.firstTry(d), true
	for _, remark := range slices.Backward(r.state.Run.Remarks) {
		user := r.state.Run.IsViewer(remark.Author)
		switch {
		case !r.Trusts(remark.Author) || remark.Stance == feedback.Operator:
		case remark.SeenAt.After(d.StartedAt):
			if r.interrupts(remark.Author, remark.Stance, direct && !d.GitHubAccess) {
				holds = append(holds, r.said(remark.Key, remark.Author, "in the conversation"+whileItWorked))
			}
		case remark.Stance != feedback.Objects || d.Ordered || r.wasHeard(remark):
		case remark.SeenAt.After(began), user && usersLast && r.followsBatch(remark, d):
			holds = append(holds, r.said(remark.Key, remark.Author, "in the conversation before the agent began"))
		}
		usersLast = usersLast && (!user || remark.Doubtful)
	}
	return holds
}

// wasHeard reports whether a remark is an item that an agent has been given, or that the user has set aside.
func (r *Review) wasHeard(remark feedback.Remark) bool {
	return slices.ContainsFunc(r.state.Items, func(item *feedback.Item) bool {
		return item.Key == remark.Key && (item.Status == feedback.Queued || !unspent(item))
	})
}

// firstTry returns when the work began that a dispatch takes up again, so that an objection to it outlasts an edit or a failure.
func (r *Review) firstTry(d *feedback.Dispatch) time.Time {
	again := []feedback.Outcome{feedback.Revised, feedback.Withdrawn, feedback.Failed, feedback.Limited, feedback.Abandoned}
	began := d.StartedAt
	for _, earlier := range slices.Backward(r.state.Dispatches) {
		if earlier.ID != d.ID && (!slices.Contains(again, earlier.Outcome) || earlier.Cancel != "" || len(earlier.Waived) > 0) {
			break
		}
		began = earlier.StartedAt
	}
	return began
}

// followsBatch reports whether a remark came after some comment of the batch that the user has not approved.
func (r *Review) followsBatch(remark feedback.Remark, d *feedback.Dispatch) bool {
	return slices.ContainsFunc(d.Batch, func(sent feedback.BatchItem) bool {
		item := r.state.Item(sent.Item)
		return item.Verdict != feedback.Approved && remark.SeenAt.After(item.WrittenAt)
	})
}

// withdrawn says why an item of a batch no longer stands, or is "".
func (r *Review) withdrawn(item *feedback.Item, d *feedback.Dispatch) string {
	t := r.thread(item.ThreadID)
	switch at := r.places[item]; {
	case item.Status == feedback.Queued && item.Hold != "": // Another machine has answered it.
		return item.Hold
	case item.Verdict == feedback.Approved: // It outranks what came before. A later deleting or resolving has voided it.
		return t.closedAfter(at, d.StartedAt)
	case item.Dismissed:
		return reasonDismissed
	case item.Status == feedback.Ignored && item.Notice != "": // It was edited into one.
		return item.Notice
	default:
		return t.takenBack(at)
	}
}

// interrupts reports whether a trusted person's comment must keep work from being pushed. Direct means that it is where the batch's feedback is,
// and that no agent can have written it. On a review task the user's comments are a stream of work, and only an objection interrupts.
func (r *Review) interrupts(author feedback.Actor, stance feedback.Stance, direct bool) bool {
	user := r.state.Run.IsViewer(author)
	if stance == feedback.Objects || stance == feedback.Withdraws {
		return true
	}
	return user && direct && stance == "" && r.state.Run.TaskType != feedback.TaskReview
}

func (r *Review) said(key string, author feedback.Actor, where string) feedback.Hold {
	who := author.String() + " objected "
	if r.state.Run.IsViewer(author) {
		who = "you wrote "
	}
	return feedback.Hold{Cause: feedback.CauseSaid.About(key), Reason: who + where}
}
