package feedback

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"
)

// ReplyMarker ends a dispatch's reply in a thread, or with "" its comment. Hashing keeps it valid whatever the ids hold.
func ReplyMarker(dispatchID, threadID string) string {
	sum := sha256.Sum256([]byte(dispatchID + "\x00" + threadID))
	return NewMarker(hex.EncodeToString(sum[:12]))
}

// isOurs recognises our replies, which appear under the user's own login.
func (s *State) isOurs(content Content) bool {
	for _, reply := range s.Replies {
		if reply.SourceID == "" {
			continue
		}
		if reply.SourceID == content.SourceID && (reply.Kind == WriteReply) == (content.Source == Inline) {
			return true
		}
	}
	copied := slices.ContainsFunc(s.Replies, func(r Reply) bool {
		// The very same text is ours too: a request that seemed lost may land after its retry.
		return r.Marker == content.Marker && r.SourceID != "" && RevisionOf(r.Body) != RevisionOf(content.Body)
	})
	return content.Marker != "" && !copied && s.Run.IsViewer(content.Author)
}

const reasonAnsweredElsewhere = "reviewloop has replied to it already, in a dispatch that this database does not know"

// holdAnsweredElsewhere keeps feedback from being acted on twice when a reply of ours follows it
// that this database never made: it was restored or lost, or another machine has the same login.
func (s *State) holdAnsweredElsewhere(snapshot Snapshot) {
	for _, reply := range snapshot.Items {
		if reply.Marker == "" || !s.Run.IsViewer(reply.Author) || slices.ContainsFunc(s.Replies, func(r Reply) bool { return r.Marker == reply.Marker }) {
			continue
		}
		dispatch := s.Unsettled()
		finished := dispatch != nil && reply.Marker == ReplyMarker(dispatch.ID, reply.ThreadID)
		if finished { // The database is a copy from the middle of it.
			dispatch.Cancel = Abandoned
		}
		for _, item := range s.Items {
			answered := item.ThreadID == reply.ThreadID && !later(item.PublishedAt, item.EditedAt).After(reply.PublishedAt) && item.Public()
			if answered && (item.screened() || item.Status == Queued) && item.Verdict == "" && item.Hold == "" || finished && item.Status == Queued {
				item.Hold = reasonAnsweredElsewhere
			}
		}
	}
}

// Access is a time in which an agent could post under the user's login. Until is zero while it lasts.
type Access struct{ From, Until time.Time }

const reasonMayBeTheAgents = "posted under your login while an agent had GitHub access, so it may be the agent's"

func (s *State) holdIfTheAgents(item *Item, elsewhere []Access) {
	if s.mayBeTheAgents(item.Author, item.WrittenAt, elsewhere) {
		item.Hold = reasonMayBeTheAgents
	}
}

// mayBeTheAgents judges a text that this reading is the first to show. It looks at the agents of all runs, since one can post on any pull request.
func (s *State) mayBeTheAgents(author Actor, written time.Time, elsewhere []Access) bool {
	during := func(a Access) bool {
		return written.After(a.From) && (a.Until.IsZero() || written.Before(a.Until.Truncate(time.Second)))
	}
	here := slices.ContainsFunc(s.Dispatches, func(d *Dispatch) bool {
		// Settling reads the pull request once more, so the first test needs no agreement between clocks.
		return d.GitHubAccess && (d.Stage == Working || d.Stage == Settled && during(Access{d.StartedAt, d.SettledAt}))
	})
	return s.Run.IsViewer(author) && (here || slices.ContainsFunc(elsewhere, during))
}

func (s *State) disprove(item *Item, now time.Time) {
	reason := "its fix, " + ShortCommit(item.Commit) + ", is no longer on the pull request"
	item.Commit = ""
	s.dispute(item, CauseLost, reason, now)
}

// dispute takes back what a dispatch made of an item, and leaves it to a person.
func (s *State) dispute(item *Item, cause Cause, reason string, now time.Time) {
	item.Hold, item.Announced = reason, nil
	s.apply(item, Ruling{Held, cause, reason}, now)
}

// recognise marks a reply of another person's reviewloop. One that copies a marker of ours is that person's own.
func (s *State) recognise(content Content) Content {
	ours := func(r Reply) bool { return r.Marker == content.Marker }
	if content.Marker != "" && !s.Run.IsViewer(content.Author) && !slices.ContainsFunc(s.Replies, ours) {
		content.Stance, content.Notice = Operator, "a reply of another person's reviewloop"
	}
	return content
}
