package view

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestOnlyVerdictsThatWouldHaveAnEffectAreOffered(t *testing.T) {
	for _, row := range []struct {
		item         feedback.Item
		open, closed string
	}{
		{feedback.Item{Status: feedback.Held}, "approve ignore", "ignore"},
		{feedback.Item{Status: feedback.New}, "approve ignore", "ignore"},
		{feedback.Item{Status: feedback.New, Verdict: feedback.Approved}, "ignore", "ignore"},
		{feedback.Item{Status: feedback.New, Verdict: feedback.Approved, Attempts: 1}, "approve ignore", "ignore"},
		{feedback.Item{Status: feedback.Declined}, "approve ignore", "ignore"},
		{feedback.Item{Status: feedback.Ignored}, "approve", ""},
		{feedback.Item{Status: feedback.Ignored, Verdict: feedback.Dismissed, Prior: &feedback.Prior{}}, "approve restore", ""},
		{feedback.Item{Status: feedback.Queued}, "", ""},
		{feedback.Item{Status: feedback.Addressed}, "", ""},
		{feedback.Item{Status: feedback.Answered}, "", ""},
	} {
		for open, want := range map[bool]string{true: row.open, false: row.closed} {
			state := &feedback.State{Run: feedback.Run{PR: feedback.PullRequest{Open: open}}}
			if got := strings.Join(verdictsOn(state, &row.item), " "); got != want {
				t.Errorf("%s %q, open %t: got %q, want %q", row.item.Status, row.item.Verdict, open, got, want)
			}
		}
	}
}
