package feedback

import (
	"slices"
	"strings"
	"time"
)

// GitHub gives no time for resolving or reopening a thread, so their order among its comments is noted as they are seen.

func (s *State) resolvedThreads() map[string]bool {
	resolved := map[string]bool{}
	for _, item := range s.Items {
		if item.Resolved && !item.Deleted {
			resolved[item.ThreadID] = true
		}
	}
	return resolved
}

// reopens reports whether a comment that we first see in a resolved thread came after its resolution.
// While items were left waiting, it may be one of those, and then it is older than our sight of the thread.
func (s *State) reopens(content Content, snapshot Snapshot, wasResolved, hadMore bool) bool {
	written := snapshot.ourTime(content.PublishedAt)
	return wasResolved && (!hadMore || slices.ContainsFunc(s.Items, func(i *Item) bool {
		return i.ThreadID == content.ThreadID && !written.Before(i.SeenAt.Truncate(time.Second))
	})) || s.answersUs(content)
}

// answersUs reports whether a comment that we first see in a resolved thread follows what a dispatch
// did there, and may be the later of the two: neither its author nor the user has resolved the thread.
func (s *State) answersUs(content Content) bool {
	_, weResolved := s.ResolvedAt[content.ThreadID]
	switch {
	case s.lastSettled(content.ThreadID) == nil:
		return false
	case strings.EqualFold(content.ResolvedBy, s.Run.Viewer):
		return weResolved
	}
	return !strings.EqualFold(content.ResolvedBy, content.Author.Login)
}

func (s *State) lastSettled(thread string) *Item {
	for _, item := range slices.Backward(s.Items) {
		if item.ThreadID == thread && item.Settled() && !item.Deleted {
			return item
		}
	}
	return nil
}

// followReopening holds what we last did in a thread that was reopened, unless a comment has come that says why,
// or it was we who reopened it for an undo. Resolving the thread again takes that back.
func (s *State) followReopening(wasResolved map[string]bool, now time.Time) {
	resolved := s.resolvedThreads()
	for _, item := range s.Items {
		switch thread := item.ThreadID; {
		case item.Cause == CauseReopened && item.Resolved:
			s.restore(item, now)
		case !wasResolved[thread] || resolved[thread] || item != s.lastSettled(thread):
		case slices.ContainsFunc(s.Items, func(i *Item) bool { return i.ThreadID == thread && i.Cause == CauseUndone }):
		case !slices.ContainsFunc(s.Items, func(i *Item) bool {
			setAside := i.Verdict == Dismissed || i.Status == Held && i.SeenAt.Before(now)
			return i.ThreadID == thread && i.Notice == "" && !i.Deleted && !i.Settled() && !setAside && i.SeenAt.After(item.SeenAt)
		}):
			item.remember()
			item.Commit = ""
			s.dispute(item, CauseReopened, "its thread was reopened; it had been "+string(item.Status), now)
			wasResolved[thread] = false
		}
	}
}
