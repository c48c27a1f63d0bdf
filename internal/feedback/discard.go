package feedback

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Discard is what discarding a dispatch changed, so that it can be undone. The JSON names are a storage format.
type Discard struct {
	// Queued holds the items that it left to a person, and SetAside the user's comments that it answered.
	Queued   []DiscardedItem `json:"queued,omitempty"`
	SetAside []DiscardedItem `json:"set_aside,omitempty"`
	// ActiveAlert is the run's, as it was.
	ActiveAlert string `json:"active_alert,omitempty"`
}

// DiscardedItem is an item as it was before a discard. The JSON names are a storage format.
type DiscardedItem struct {
	Item      int64    `json:"item"`
	Version   int      `json:"version"`
	Announced []string `json:"announced,omitempty"`
}

// noteDiscard sets aside the comments that the discard answers, and records what settling is about to change.
func (s *State) noteDiscard(dispatch *Dispatch, now time.Time) {
	discard := &Discard{ActiveAlert: s.Run.ActiveAlert}
	for _, item := range s.Items {
		was := DiscardedItem{item.ID, item.Version, item.Announced}
		switch {
		case item.Status == Queued:
			discard.Queued = append(discard.Queued, was)
		case item.Status == New && s.Run.IsViewer(item.Author) && dispatch.HeldFor(CauseSaid.About(item.Key)):
			discard.SetAside = append(discard.SetAside, was)
			s.dismiss(item, now)
		}
	}
	if dispatch.Stage == Awaiting { // One that was on its way out may hold a commit that nobody saw or verified.
		dispatch.Discard = discard
	}
}

// WorkToRestore returns the discarded dispatch that can wait again, or says why there is none.
// The id, if set, is that of the dispatch that the person saw.
func (s *State) WorkToRestore(id string) (*Dispatch, error) {
	run, dispatch := s.Run.ID(), s.Dispatch(id)
	if id == "" {
		for _, d := range s.Dispatches {
			if d.Outcome == Discarded {
				dispatch = d
			}
		}
	}
	switch {
	case dispatch == nil && id != "":
		return nil, fmt.Errorf("%s has no dispatch %q", run, id)
	case dispatch == nil:
		return nil, fmt.Errorf("no work on %s is discarded, so there is none to restore", run)
	case dispatch.Outcome != Discarded:
		return nil, fmt.Errorf("that work on %s is not discarded, so there is nothing to restore", run)
	}
	if err := s.checkDiscard(dispatch); err != nil {
		return nil, Advice{
			Err:     fmt.Errorf("the discarded work on %s cannot be restored: %w", run, err),
			Command: "to read it, run: reviewloop diff " + run + " --dispatch " + dispatch.ID, Control: "its diff is still under Dispatches",
		}
	}
	return dispatch, nil
}

func (s *State) checkDiscard(dispatch *Dispatch) error {
	switch {
	case !s.Run.PR.Open:
		return errClosed
	case s.Run.Tracking == Untracked:
		return errors.New("the run is untracked; track it again first")
	case dispatch != s.LastDispatch():
		return errors.New("a later dispatch has started")
	case dispatch.Discard == nil:
		return errors.New("how it waited was not recorded")
	}
	for i, was := range slices.Concat(dispatch.Discard.Queued, dispatch.Discard.SetAside) {
		item, queued := s.Item(was.Item), i < len(dispatch.Discard.Queued)
		switch {
		case item.Version != was.Version:
			return fmt.Errorf("item %d was edited since", item.ID)
		case queued && (item.Hold == "" || item.Verdict == Dismissed), !queued && item.Verdict != Dismissed:
			return fmt.Errorf("you have judged item %d since", item.ID)
		case queued && item.Status != Held && !item.Repair(): // A repair outlives its head commit while it waits, too.
			return fmt.Errorf("item %d is now %s: %s", item.ID, item.Status, item.Reason)
		}
	}
	return nil
}

// RestoreWork undoes a discard: the dispatch waits for a person again, with its items. Screen must follow it.
func (s *State) RestoreWork(id string, now time.Time) error {
	dispatch, err := s.WorkToRestore(id)
	if err != nil {
		return err
	}
	for _, was := range dispatch.Discard.Queued {
		item := s.Item(was.Item)
		item.Hold, item.Announced = "", was.Announced
		s.move(item, Queued, "you restored the work of dispatch "+dispatch.ID, now)
	}
	for _, was := range dispatch.Discard.SetAside {
		if item := s.Item(was.Item); item.Prior != nil { // Otherwise it was deleted or resolved, and stays set aside.
			s.putBack(item, now)
		}
	}
	s.Run.ActiveAlert = cmp.Or(s.Run.ActiveAlert, dispatch.Discard.ActiveAlert)
	// No leave to publish outlasts a discard, whether it was given here or on GitHub.
	dispatch.Released, dispatch.Waived = false, nil
	s.Run.Orders.forgetWork()
	dispatch.Stage, dispatch.Cancel, dispatch.Outcome, dispatch.Reason, dispatch.SettledAt = Awaiting, "", "", "", time.Time{}
	dispatch.Discard, dispatch.Restored = nil, true
	return nil
}
