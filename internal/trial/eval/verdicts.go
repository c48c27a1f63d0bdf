package eval

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// Verdicts returns the comments of a run that the user approved or ignored. Ignoring a
// comment does not vouch for it, so one that the policy keeps from the model is withheld.
func Verdicts(p *policy.Policy, state *feedback.State, now time.Time) (cases []Case, withheld int) {
	screened := screen.For(p, state, now)
	request := classify.RequestFor(p, state, now, func(item *feedback.Item) bool {
		if item.Verdict == "" || item.Source == feedback.Typed || item.Repair() {
			return false
		}
		unjudged := *item
		unjudged.Verdict, unjudged.Status = "", feedback.Ignored
		if item.Verdict == feedback.Dismissed && (item.Oversize != "" || !screened.Quotable(&unjudged)) {
			withheld++
			return false
		}
		return true
	})
	for _, question := range request.Items {
		item := state.Item(question.ID)
		c := Case{Item: question, Class: Approved, Screened: item.Notice != "", Stance: item.Stance, Run: state.Run.Key, Title: request.Title}
		if item.Verdict == feedback.Dismissed {
			c.Class = Ignored
		}
		cases = append(cases, c)
	}
	return cases, withheld
}
