package feedback

import (
	"fmt"
	"slices"
	"time"
)

// FixToUndo returns the run's last fix that was pushed, or says why there is none to undo.
func (s *State) FixToUndo() (*Dispatch, error) {
	run := s.Run.ID()
	switch dispatch := s.Unsettled(); {
	case !s.Run.PR.Open:
		return nil, fmt.Errorf("%s is closed, so nothing is pushed to it; revert the fix by hand", run)
	case dispatch != nil && dispatch.Stage == Awaiting:
		return nil, Advice{
			Err:     fmt.Errorf("work on %s waits for you", run),
			Command: "publish or discard that first: reviewloop diff " + run, Control: "press Publish or Discard under its diff first",
		}
	case dispatch != nil:
		return nil, Advice{
			Err:     fmt.Errorf("a dispatch is at work on %s", run),
			Command: "wait for it, or end it with: reviewloop stop " + run, Control: "wait for it, or press Stop",
		}
	}
	for _, dispatch := range slices.Backward(s.Dispatches) {
		switch {
		case !dispatch.Pushed():
		case dispatch.Undoes != "": // A repeated command must not take back a second fix.
			return nil, fmt.Errorf("the last fix on %s is undone already, in %s; revert an earlier one by hand", run, ShortCommit(dispatch.Commit))
		default:
			return dispatch, nil
		}
	}
	return nil, fmt.Errorf("reviewloop has pushed no fix to %s, so there is none to undo", run)
}

// BeginUndo adds the dispatch that pushes a commit on base, which reverts a fix.
func (s *State) BeginUndo(id string, fix *Dispatch, base, commit string, now time.Time) *Dispatch {
	undo := &Dispatch{
		ID: id, Undoes: fix.ID, Agent: fix.Agent, Intent: fix.Intent, Ordered: true, Personal: true, Released: true, Worktree: s.Run.Worktree,
		StartedAt: now, Stage: Publishing, Base: base, Commit: commit, Result: &Result{Commit: commit},
	}
	s.Dispatches = append(s.Dispatches, undo)
	return undo
}

// Dispatch returns the dispatch with the given id, or nil.
func (s *State) Dispatch(id string) *Dispatch {
	if at := slices.IndexFunc(s.Dispatches, func(d *Dispatch) bool { return d.ID == id }); at >= 0 {
		return s.Dispatches[at]
	}
	return nil
}

// Undone reports whether a person has had the fix with that commit reverted.
func (s *State) Undone(commit string) bool {
	return slices.ContainsFunc(s.Dispatches, func(d *Dispatch) bool { return d.Undoes != "" && d.Pushed() && s.Dispatch(d.Undoes).Commit == commit })
}

// settleUndo holds the items of a fix whose revert is on the pull request, and takes back what we said and did about it.
func (s *State) settleUndo(undo *Dispatch, now time.Time) (held []*Item) {
	fix := s.Dispatch(undo.Undoes)
	for _, reply := range s.Replies {
		if reply.Commit == fix.Commit {
			marker := ReplyMarker(undo.ID, reply.ThreadID)
			s.Post(now, Write{
				Kind: reply.Kind, ThreadID: reply.ThreadID, ThreadRoot: reply.ThreadRoot, Marker: marker, Retracts: fix.Commit,
				Body: fmt.Sprintf("The fix in %s was reverted in %s, so this is open again.\n\n%s", fix.Commit, undo.Commit, marker),
			})
		}
	}
	reopened := map[string]bool{}
	for _, item := range s.With(Addressed) {
		if item.Commit != fix.Commit {
			continue
		}
		if at, ours := s.ResolvedAt[item.ThreadID]; ours && !at.Before(fix.SettledAt) && !reopened[item.ThreadID] {
			reopened[item.ThreadID] = true
			s.Post(now, Write{Kind: WriteReopen, ThreadID: item.ThreadID})
		}
		item.Commit = ""
		s.dispute(item, CauseUndone, "you undid its fix, "+ShortCommit(fix.Commit), now)
		held = append(held, item)
	}
	return held
}
