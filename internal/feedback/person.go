package feedback

import (
	"fmt"
	"time"
)

// The reasons of items that a person has ruled on.
const (
	ReasonApproved  = "approved by you"
	ReasonDismissed = "ignored by you"
)

// Approve sends the item's stored text to the next dispatch, whatever screening says.
func (s *State) Approve(item *Item, note string, now time.Time) error {
	switch {
	case !s.Run.PR.Open:
		return fmt.Errorf("item %d cannot be approved: %s is closed; reopen it first", item.ID, s.Run.ID())
	case item.Status == Queued:
		return s.queuedError(item)
	case item.Status == Addressed || item.Status == Answered:
		return fmt.Errorf("item %d is already %s; to ask for more, run: reviewloop fix %s --note TEXT", item.ID, item.Status, s.Run.ID())
	}
	item.Verdict, item.Hold, item.Attempts, item.RetryAt = Approved, "", 0, time.Time{}
	if note != "" {
		item.Note = note
	}
	s.move(item, New, ReasonApproved, now)
	return nil
}

// Dismiss keeps the item's stored text from every dispatch.
func (s *State) Dismiss(item *Item, now time.Time) error {
	switch {
	case item.Status == Queued:
		return s.queuedError(item)
	case !item.screened() && item.Status != Declined: // A serious finding stands in the way of merging until then.
		return fmt.Errorf("item %d is already %s, so no agent will see it again", item.ID, item.Status)
	}
	item.Verdict, item.Note = Dismissed, ""
	s.move(item, Ignored, ReasonDismissed, now)
	return nil
}

func (s *State) queuedError(item *Item) error {
	return fmt.Errorf("item %d is part of a dispatch; wait for it, or end it with: reviewloop stop %s", item.ID, s.Run.ID())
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
	s.beginRevision(item, now, now)
	item.Verdict = Approved
	s.move(item, New, "typed by you", now)
	return item
}
