package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

// Case is an item on which a person may want to give a verdict, with what they need for it.
type Case struct {
	Run  feedback.Run
	Item *feedback.Item
	// Thread is the rest of its thread, oldest first. A person sees held text too.
	Thread []*feedback.Item
}

// Triage returns the held items of one run, or with a nil run of all, then the new
// ones that have no verdict yet, then people's comments that the model set aside.
func Triage(ctx context.Context, c *core.Core, run *feedback.Run) ([]Case, error) {
	states, err := c.Screened(ctx)
	var cases []Case
	for _, state := range states {
		if run != nil && run.Key != state.Run.Key {
			continue
		}
		screened := screen.For(c.Policy(), state, c.Now())
		for _, item := range state.Items {
			if urgency(item) > 0 {
				cases = append(cases, Case{state.Run, item, screened.Review.Others(item)})
			}
		}
	}
	slices.SortStableFunc(cases, func(a, b Case) int { return cmp.Compare(urgency(b.Item), urgency(a.Item)) })
	return cases, err
}

func urgency(item *feedback.Item) int {
	switch {
	case item.Status == feedback.Held:
		return 3
	case item.Status == feedback.New && item.Verdict == "":
		return 2
	case item.Cause == feedback.CauseModel && !item.Author.Bot:
		return 1
	}
	return 0
}
