package feedback

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The reasons of items that a person has ruled on.
const (
	ReasonApproved  = "approved by you"
	ReasonDismissed = "ignored by you"
)

// Prior is what ignoring an item changed, so that it can be undone. The JSON names are a storage format.
type Prior struct {
	Status  Status  `json:"status"`
	Cause   Cause   `json:"cause,omitempty"`
	Reason  string  `json:"reason"`
	Verdict Verdict `json:"verdict,omitempty"`
	Note    string  `json:"note,omitempty"`
	// Resolved is its thread's state, since a reopening passes over an ignored item.
	Resolved bool `json:"resolved,omitempty"`
	// ActiveAlert is the run's. Without the item its condition may end, and its coming back is no news.
	ActiveAlert string `json:"active_alert,omitempty"`
}

var errClosed = errors.New("the pull request is closed")

// CheckApprove says why Approve would refuse the item.
func (s *State) CheckApprove(item *Item) error {
	switch {
	case !s.Run.PR.Open:
		return fmt.Errorf("item %d cannot be approved: %s is closed; reopen it first", item.ID, s.Run.ID())
	case item.Status == Queued:
		return s.queuedError(item)
	case item.Status == Addressed || item.Status == Answered:
		return Advice{
			Err:     fmt.Errorf("item %d is already %s", item.ID, item.Status),
			Command: "to ask for more, run: reviewloop fix " + s.Run.ID() + " --note TEXT", Control: "to ask for more, write to the agent on the run's page",
		}
	}
	return nil
}

// Approve sends the item's stored text to the next dispatch, whatever screening says.
func (s *State) Approve(item *Item, note string, now time.Time) error {
	if err := s.CheckApprove(item); err != nil {
		return err
	}
	item.Verdict, item.Prior, item.Hold, item.Attempts, item.RetryAt = Approved, nil, "", 0, time.Time{}
	if note != "" {
		item.Note = note
	}
	s.move(item, New, ReasonApproved, now)
	return nil
}

// CheckDismiss says why Dismiss would refuse the item.
func (s *State) CheckDismiss(item *Item) error {
	switch {
	case item.Status == Queued:
		return s.queuedError(item)
	case !item.screened() && item.Status != Declined: // A serious finding stands in the way of merging until then.
		return fmt.Errorf("item %d is already %s, so no agent will see it again", item.ID, item.Status)
	}
	return nil
}

// Dismiss keeps the item's stored text from every dispatch.
func (s *State) Dismiss(item *Item, now time.Time) error {
	err := s.CheckDismiss(item)
	if err == nil {
		s.dismiss(item, now)
	}
	return err
}

func (s *State) dismiss(item *Item, now time.Time) {
	if item.Verdict != Dismissed {
		item.Prior = &Prior{item.Status, item.Cause, item.Reason, item.Verdict, item.Note, item.Resolved, s.Run.ActiveAlert}
	}
	item.Verdict, item.Note = Dismissed, ""
	s.move(item, Ignored, ReasonDismissed, now)
}

// CheckRestoreItem says why RestoreItem would refuse the item.
func (s *State) CheckRestoreItem(item *Item) error {
	var cause error
	switch {
	case !s.Run.PR.Open:
		cause = errClosed
	case item.Prior != nil:
		return nil
	case item.Verdict != Approved && slices.ContainsFunc(item.Past, func(p Past) bool { return p.Verdict == Dismissed }):
		cause = errors.New("it was edited after you ignored it")
	case item.Verdict != Dismissed:
		cause = fmt.Errorf("it is not ignored by you, but %s: %s", item.Status, item.Reason)
	default:
		return Advice{
			Err:     fmt.Errorf("item %d cannot be restored: it was withdrawn since you approved it, or what it was is not recorded", item.ID),
			Command: "to send it to the agent, run: reviewloop review approve " + item.Exact(), Control: "to send it to the agent, press Approve",
		}
	}
	return fmt.Errorf("item %d cannot be restored: %w", item.ID, cause)
}

// RestoreItem undoes Dismiss.
func (s *State) RestoreItem(item *Item, now time.Time) error {
	err := s.CheckRestoreItem(item)
	if err == nil {
		s.putBack(item, now)
	}
	return err
}

func (s *State) putBack(item *Item, now time.Time) {
	prior := item.Prior
	item.Verdict, item.Note, item.Prior = prior.Verdict, prior.Note, nil
	s.Run.ActiveAlert = cmp.Or(s.Run.ActiveAlert, prior.ActiveAlert)
	s.apply(item, Ruling{prior.Status, prior.Cause, prior.Reason}, now)
	if item.Settled() {
		s.followReopening(map[string]bool{item.ThreadID: prior.Resolved}, now)
	}
}

// approvedOnce reports whether the item is approved, or would be again if it were restored.
func (i *Item) approvedOnce() bool {
	return i.Verdict == Approved || i.Prior != nil && i.Prior.Verdict == Approved
}

func (s *State) queuedError(item *Item) error {
	if d := s.Unsettled(); d != nil && d.Stage == Awaiting {
		return Advice{
			Err:     fmt.Errorf("item %d is part of a dispatch whose work waits for you", item.ID),
			Command: "publish or discard that first: reviewloop diff " + s.Run.ID(), Control: "press Publish or Discard under its diff first",
		}
	}
	return Advice{
		Err:     fmt.Errorf("item %d is part of a dispatch", item.ID),
		Command: "wait for it, or end it with: reviewloop stop " + s.Run.ID(), Control: "wait for it, or press Stop",
	}
}

// Type adds the user's own words as an item. The same words, while still
// waiting, are the same item, so that repeating a refused command adds nothing.
func (s *State) Type(text string, now time.Time) *Item {
	var item *Item
	for _, typed := range s.Items {
		if typed.Source == Typed && typed.Revision == RevisionOf(text) && (typed.Status == New || typed.Status == Held) {
			item = typed
		}
	}
	if item == nil {
		item = &Item{Content: Content{
			Key: fmt.Sprintf("typed-%d", len(s.Items)), Source: Typed, URL: s.Run.PR.URL,
			Author: Actor{Login: s.Run.Viewer}, Body: text, PublishedAt: now,
		}}
		s.Items = append(s.Items, item)
	}
	version := max(item.Version, 1) // Saying it again is no edit.
	s.beginRevision(item, now, now)
	item.Verdict, item.Version = Approved, version
	s.move(item, New, "typed by you", now)
	return item
}
