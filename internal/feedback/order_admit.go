package feedback

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// clockSlack is how much earlier than the truth an order's time can look: GitHub has whole seconds, and a small skew cannot be measured.
const clockSlack = 3 * time.Second

// RefusalMayBeTheAgents is the refusal of an order that an agent could have written.
const RefusalMayBeTheAgents = "it was " + reasonMayBeTheAgents + "; use the terminal, or write it again when that agent has ended"

// mergeOrders stores the orders that a reading is the first to show, each tied to what its author could see.
func (s *State) mergeOrders(snapshot Snapshot, intake Intake, now time.Time) {
	book := &s.Run.Orders
	// Deleting, hiding or rewording an order takes it back, until it is taken.
	book.Open = slices.DeleteFunc(book.Open, func(o PostedOrder) bool {
		return !o.Taken && !slices.ContainsFunc(snapshot.Orders, func(c OrderComment) bool {
			return c.Key == o.Comment && !c.Minimized && slices.Contains(c.Lines, o.OrderLine)
		})
	})
	for _, comment := range snapshot.Orders {
		name := comment.Key + " " + RevisionOf(fmt.Sprint(comment.Lines))[:8]
		if slices.Contains(book.Seen, name) {
			continue
		}
		book.Seen = append(book.Seen, name)
		if comment.Minimized || comment.Marker != "" || !s.Run.IsViewer(comment.Author) || s.isOurs(comment.Content) {
			continue
		}
		written := snapshot.ourTime(later(comment.PublishedAt, comment.EditedAt))
		backlog := !book.Current && (book.Since.IsZero() || !written.After(book.Since))
		if backlog && now.Sub(written) > time.Hour { // Nobody still waits for an answer to it.
			continue
		}
		for _, line := range comment.Lines {
			book.Count++
			order := PostedOrder{
				Number: book.Count, OrderLine: line, Comment: comment.Key, Beside: comment.Body,
				ThreadID: comment.ThreadID, Place: comment.Place(), WrittenAt: written, SeenAt: now, Above: above(snapshot, comment), Edited: !comment.EditedAt.IsZero(),
			}
			order.Refusal = s.admit(&order, comment, backlog, intake.Access)
			book.Open = append(book.Open, order)
		}
	}
	if work := s.Work(); work != "" && work == book.Waiting.Work && !snapshot.ReadAt.Before(book.Waiting.Since) {
		book.Waiting.Read = true
	}
	if book.Current, book.Since = true, (time.Time{}); !s.Run.Watched() {
		book.Lapse()
	}
}

// admit says why an order must not run, or ties it to the dispatch that it is about.
func (s *State) admit(order *PostedOrder, comment OrderComment, backlog bool, access []Access) (refusal string) {
	switch {
	case backlog:
		return "it was written before reviewloop read orders on this pull request; write it again if it still holds"
	case order.Edited: // GitHub names only the last editor, so nobody can say whose words these are.
		return "its comment was edited, and an edit gives no order; write it in a new comment"
	case s.mayBeTheAgents(comment.Author, order.WrittenAt, access):
		return RefusalMayBeTheAgents
	}
	switch order.Verb {
	case "":
		return "it is no order; write " + verbsInWords() + " after /reviewloop, on a line of their own, and a note only after fix"
	case VerbPublish, VerbDiscard:
		if s.waitedAt(order.WrittenAt) {
			order.Dispatch, order.Work = s.Unsettled().ID, s.Work()
		}
	case VerbUndo:
		return s.admitUndo(order)
	}
	return ""
}

func (s *State) admitUndo(order *PostedOrder) (refusal string) {
	inThread := func(sent BatchItem) bool { return s.Item(sent.Item).ThreadID == order.ThreadID }
	for _, d := range slices.Backward(s.Dispatches) {
		if !d.Pushed() || d.Undoes != "" || !d.SettledAt.Before(order.WrittenAt.Add(clockSlack)) {
			continue
		}
		if order.ThreadID != "" && !slices.ContainsFunc(d.Batch, inThread) {
			return "the last fix, " + ShortCommit(d.Commit) + ", was not for this thread, and only the last can be undone; write it in the conversation if you mean that one"
		}
		order.Dispatch = d.ID
		break
	}
	return ""
}

// waitedAt reports whether the work that waits did so when a comment was written that no earlier reading showed.
func (s *State) waitedAt(written time.Time) bool {
	waiting := s.Run.Orders.Waiting
	if waiting.Read {
		written = written.Add(clockSlack)
	}
	return waiting.Work != "" && waiting.Work == s.Work() && !written.Before(waiting.Since)
}

// above returns the texts in an order's thread up to its own comment, without any that has been edited since.
func above(snapshot Snapshot, order OrderComment) (texts []Text) {
	for _, content := range snapshot.Items {
		if order.ThreadID != "" && content.ThreadID == order.ThreadID && content.Marker == "" && content.EditedAt.Before(order.PublishedAt) {
			texts = append(texts, Text{content.Key, content.revision(), !content.EditedAt.IsZero()})
		}
		if content.Key == order.Key {
			return texts
		}
	}
	return nil
}

func verbsInWords() string {
	words := make([]string, len(Verbs))
	for i, verb := range Verbs {
		words[i] = string(verb)
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// AgentCouldPost reports whether an agent of this run had GitHub access in the second that begins at the given time.
func (s *State) AgentCouldPost(second time.Time) bool {
	return slices.ContainsFunc(s.Dispatches, func(d *Dispatch) bool {
		until := d.SettledAt
		if d.Stage == Awaiting && !s.WaitsUnnoted() {
			until = s.Run.Orders.Waiting.Since
		}
		return d.GitHubAccess && second.Add(time.Second).After(d.StartedAt) && (until.IsZero() || second.Before(until))
	})
}
