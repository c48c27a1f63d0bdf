package outbox

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
)

// obsolete says why a write is no longer wanted, or "".
func (w *Writes) obsolete(state *feedback.State, write feedback.Write) string {
	if !state.Run.PR.Open {
		return "the pull request is closed"
	}
	if state.Run.Tracking == feedback.Untracked {
		return "the run is untracked"
	}
	if write.Kind == feedback.WriteRerun && !slices.ContainsFunc(state.Run.HeadStatus.Checks, func(c feedback.Check) bool { return c.Job == write.Job }) {
		return "a newer commit or run has superseded the job"
	}
	if fixUndone(state, write) {
		return "its fix was undone"
	}
	if state.Unproved(write) {
		return "the fix is no longer on the pull request"
	}
	claimed := func(r feedback.Reply) bool {
		return r.Commit == write.Retracts && r.ThreadID == write.ThreadID && r.SourceID != ""
	}
	if write.Retracts != "" && !slices.ContainsFunc(state.Replies, claimed) {
		return "the reply that it takes back was not posted"
	}
	if write.ThreadID == "" {
		return ""
	}
	review, replied := screen.For(w.Policy(), state, w.Now()).Review, true
	for _, reply := range state.Replies {
		if reply.ThreadID == write.ThreadID {
			replied = reply.SourceID != ""
		}
	}
	switch {
	case !review.Exists(write.ThreadID):
		return "the thread was deleted"
	case write.Kind != feedback.WriteResolve:
	case review.IsOpen(write.ThreadID):
		return "the thread has new feedback"
	case !replied:
		return "the reply before it was not posted"
	}
	return ""
}

// errAssist is why a write rests. It goes out if the mode becomes auto again, or a person releases it.
var errAssist = errors.New("the mode is assist, so the reply to an automatic dispatch waits")

// Withheld says why a write waits, if it is automatic work which the switch to assist has stopped.
func (w *Writes) Withheld(state *feedback.State, entry store.Entry) error {
	d := madeBy(state, entry)
	if d != nil && (d.Ordered || d.Released) || !state.Run.Watched() || entry.Write.Kind == feedback.WriteReact {
		return nil
	}
	if fixUndone(state, entry.Write) { // It is obsolete for good, and needs no leave to be dropped.
		return nil
	}
	screened := screen.For(w.Policy(), state, w.Now())
	if screened.Automatic() {
		return nil
	}
	if screened.AutoWhen.WhyAssist() != "" {
		return fmt.Errorf("%w until auto_when holds for %s", errAssist, state.Run.ID())
	}
	return errAssist
}

// Release is a person's leave for a run's withheld replies. It reports whether there were any.
func (w *Writes) Release(state *feedback.State, waiting []store.Entry) (released bool) {
	for _, entry := range waiting {
		if d := madeBy(state, entry); entry.Run == state.Run.Key && d != nil && w.Withheld(state, entry) != nil {
			d.Released, released = true, true
		}
	}
	return released
}

func fixUndone(state *feedback.State, write feedback.Write) bool {
	return write.Commit != "" && state.Undone(write.Commit)
}

// madeBy returns the dispatch whose settling stored a write, or nil.
func madeBy(state *feedback.State, entry store.Entry) *feedback.Dispatch {
	if at := slices.IndexFunc(state.Dispatches, func(d *feedback.Dispatch) bool { return d.SettledAt.Equal(entry.CreatedAt) }); at >= 0 {
		return state.Dispatches[at]
	}
	return nil
}
