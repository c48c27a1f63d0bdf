package view

import "github.com/reviewloop/reviewloop/internal/feedback"

// verdictsOn names what a person can do with an item now, to some effect. Each name is that of a command and a route.
func verdictsOn(state *feedback.State, item *feedback.Item) []string {
	verdicts := []string{}
	// Approving once more would only end the wait after a failure.
	approved := item.Status == feedback.New && item.Verdict == feedback.Approved && item.Attempts == 0
	if !approved && state.CheckApprove(item) == nil {
		verdicts = append(verdicts, "approve")
	}
	if item.Status != feedback.Ignored && state.CheckDismiss(item) == nil {
		verdicts = append(verdicts, "ignore")
	}
	if item.Prior != nil && state.CheckRestoreItem(item) == nil {
		verdicts = append(verdicts, "restore")
	}
	return verdicts
}
