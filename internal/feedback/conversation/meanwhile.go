package conversation

import (
	"cmp"
	"fmt"
	"slices"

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
		if post.ThreadID != "" && threads[post.ThreadID] && !sent && post.SeenAt.After(d.StartedAt) && r.isPersons(post) && r.interrupts(post.Author, post.Stance, true) {
			m.Holds = append(m.Holds, r.said(post.Key, post.Author, "in the thread at "+post.Place()))
		}
	}
	for _, remark := range r.state.Run.Remarks {
		if remark.SeenAt.After(d.StartedAt) && !d.GitHubAccess && r.Trusts(remark.Author) && r.interrupts(remark.Author, remark.Stance, threads[""]) {
			m.Holds = append(m.Holds, r.said(remark.Key, remark.Author, "in the conversation"))
		}
	}
	return m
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

// interrupts reports whether a trusted person's comment must keep work from being pushed. Direct means that it is where the batch's feedback is.
// On a review task the user's comments are a stream of work, and only an objection interrupts.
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
	return feedback.Hold{Cause: feedback.CauseSaid.About(key), Reason: who + where + " while the agent worked"}
}
