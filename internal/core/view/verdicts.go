package view

import "github.com/reviewloop/reviewloop/internal/feedback"

// verdictsOn names what a person can do with an item now.
func verdictsOn(state *feedback.State, item *feedback.Item) []string {
	switch {
	case !state.Run.PR.Open:
	case item.Status == feedback.Held || item.Status == feedback.New:
		return []string{"approve", "ignore"}
	case item.Status == feedback.Declined || item.Status == feedback.Ignored:
		return []string{"approve"}
	}
	return []string{}
}
