package feedback

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Intake says which unseen items a merge takes.
type Intake struct {
	// Limit bounds how many of those that may need work, oldest first. The rest are left for the next merge.
	Limit int
	// Skip holds the sources that are switched off.
	Skip []Source
	// Access is when the agents of all runs had GitHub access.
	Access []Access
}

// unscreened keeps an item from any agent should screening not follow a merge.
const unscreened = "not screened yet"

// Merge brings the run up to date with a snapshot. Screen must follow it.
func (s *State) Merge(snapshot Snapshot, intake Intake, now time.Time) {
	var tally mergeTally
	if s.Run.PR.NodeID != "" && s.Run.PR.Open != snapshot.PR.Open {
		tally.opened, tally.closed = snapshot.PR.Open, !snapshot.PR.Open
	}
	resolved, hadMore := s.resolvedThreads(), s.Run.MoreToTake
	s.Run.PR, s.Run.Viewer, s.Run.MoreToTake = snapshot.PR, snapshot.Viewer, false

	missing := make(map[string]*Item, len(s.Items))
	for _, item := range s.Items {
		missing[item.Key] = item
	}
	merged := make(map[string]bool, len(snapshot.Items))
	room, waiting := intake.Limit, map[string]bool{}
	for _, content := range s.reread(snapshot) {
		content = s.recognise(content)
		item, known := missing[content.Key]
		switch {
		case merged[content.Key]:
		case known:
			s.update(item, content, snapshot.ourTime(content.EditedAt), intake, now, &tally)
		case !snapshot.PR.Open || s.isOurs(content) || slices.Contains(intake.Skip, content.Source):
		default:
			item = &Item{Content: content, Reopens: content.Resolved && s.reopens(content, snapshot, resolved[content.ThreadID], hadMore)}
			// A thread is taken in its order.
			if (item.mayNeedWork() && room <= 0 || waiting[content.ThreadID]) && !s.mayStopThePush(content) {
				s.Run.MoreToTake, waiting[content.ThreadID] = true, content.ThreadID != ""
				break
			}
			if item.mayNeedWork() {
				room--
			}
			s.beginRevision(item, snapshot.ourTime(later(content.PublishedAt, content.EditedAt)), now)
			s.holdIfTheAgents(item, intake.Access)
			s.Items = append(s.Items, item)
			tally.added++
		}
		merged[content.Key] = true
		delete(missing, content.Key)
	}
	for _, item := range missing {
		if item.Source != Typed && !item.Repair() && !item.Deleted && !slices.Contains(snapshot.Unsigned, item.Key) {
			item.Deleted = true
			item.voidApproval()
			tally.deleted++
		}
	}
	if snapshot.PR.Open {
		s.followReopening(resolved, now)
	}
	s.holdLost(now)
	s.holdAnsweredElsewhere(snapshot)
	s.mergeRemarks(snapshot, intake.Access, now)
	s.mergeOrders(snapshot, intake, now)
	s.mergeHeadStatus(intake, now)
	if summary := tally.String(); summary != "" {
		s.Effects.Syncs = append(s.Effects.Syncs, SyncEvent{At: now, Summary: summary})
	}
}

func (i *Item) mayNeedWork() bool {
	return i.Notice == "" && !i.Minimized && (!i.Resolved || i.Reopens)
}

// mayStopThePush reports whether a comment must be taken in at once, whatever the limit.
func (s *State) mayStopThePush(content Content) bool {
	d := s.Unsettled()
	return d != nil && content.ThreadID != "" && (s.Run.IsViewer(content.Author) || content.Stance != "") &&
		slices.ContainsFunc(d.Batch, func(sent BatchItem) bool { return s.Item(sent.Item).ThreadID == content.ThreadID })
}

// JoinActors returns a list with those of more that it lacks. What it says of the others stands.
func JoinActors(list []Actor, more ...Actor) []Actor {
	for _, actor := range more {
		if !slices.ContainsFunc(list, func(a Actor) bool { return a.Bot == actor.Bot && strings.EqualFold(a.Login, actor.Login) }) {
			list = append(slices.Clip(list), actor)
		}
	}
	return list
}

// IsViewer reports whether the actor is the user.
func (r Run) IsViewer(actor Actor) bool {
	return actor.Login != "" && !actor.Bot && strings.EqualFold(actor.Login, r.Viewer)
}

func (s *State) update(item *Item, content Content, written time.Time, intake Intake, now time.Time, tally *mergeTally) {
	was := item.Content
	if content.Author.Bot { // Deleting a question must not clear the bot's answer of it.
		content.Answers = JoinActors(content.Answers, was.Answers...)
	}
	item.Content, item.Deleted = content, false
	item.Reopens = item.Reopens && content.Resolved
	if content.revision() != item.Revision && !sameMeaning(content.Body, was.Body) {
		if !written.After(item.WrittenAt) {
			written = now
		}
		// A bot that only restyles its finding has posted the same one again.
		restyled := item.Verdict == Dismissed && content.Fingerprint != "" && content.Fingerprint == was.Fingerprint
		note, pending := item.Note, item.Status == New || item.Status == Queued || item.Status == Held
		tally.edited++
		item.remember()
		if s.beginRevision(item, written, now); s.restore(item, now) {
			return
		} else if restyled {
			item.Verdict = Dismissed
		}
		// The note is no instruction about the new text, which may not be wanted without one.
		if note != "" && pending {
			item.Hold = "edited after you wrote the note “" + note + "”, which no longer applies"
		}
		s.holdIfTheAgents(item, intake.Access)
		return
	}
	// A fix that was named stays so when the branch is rebased. And what was ignored before stances were stored starts nothing now.
	if was.Stance == OwnFix || was.Stance == "" && item.Status == Ignored && (content.Stance == Agrees || content.Stance == Objects) {
		item.Stance = was.Stance
	}
	if item.approvedOnce() {
		item.Body = was.Body // Only the very text that was approved reaches the agent.
	}
	if was.Resolved != content.Resolved || was.Minimized != content.Minimized {
		tally.toggled++
	}
	if (content.Resolved && !was.Resolved) || (content.Minimized && !was.Minimized) || (content.Dismissed && !was.Dismissed) {
		item.voidApproval()
	}
}

func (c Content) revision() string { return RevisionOf(c.Body) }

// beginRevision forgets all that was said and done about the item's earlier text.
func (s *State) beginRevision(item *Item, written, now time.Time) {
	if written.IsZero() || written.After(now) { // A small skew cannot be measured.
		written = now
	}
	*item = Item{
		ID: item.ID, Content: item.Content, Reopens: item.Reopens, Past: item.Past,
		Revision: item.revision(), Version: item.Version + 1, WrittenAt: written, SeenAt: now,
		Status: Held, Reason: unscreened,
	}
}

// voidApproval lets a reviewer's withdrawal count when it comes after the user's approval.
func (i *Item) voidApproval() {
	if i.Verdict == Approved {
		i.Verdict = ""
	} else if i.approvedOnce() {
		i.Prior = nil
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

type mergeTally struct {
	added, edited, deleted, toggled int
	opened, closed                  bool
}

func (t mergeTally) String() string {
	var parts []string
	for _, count := range []struct {
		n    int
		what string
	}{{t.added, "added"}, {t.edited, "edited"}, {t.deleted, "deleted"}, {t.toggled, "resolved, hidden or brought back"}} {
		if count.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	if t.opened {
		parts = append(parts, "pull request reopened")
	}
	if t.closed {
		parts = append(parts, "pull request closed")
	}
	return strings.Join(parts, ", ")
}
