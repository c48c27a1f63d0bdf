package decide

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// What the rules wait for, in the form of the gate's limits.
const (
	Label       Limit = "label"
	ReviewBot   Limit = "review_bot"
	QuietPeriod Limit = "quiet_period"
)

// quietPeriodsAtMost is the bound that the built-in rule feedback-ready puts on a trickle of comments.
const quietPeriodsAtMost = 6

// Waits lists what an evaluated run's feedback is waiting for, before the gate is asked.
func (r *Run) Waits() (waits []Refusal) {
	tally, pr := r.Facts.Feedback, r.Facts.PR
	for _, kind := range repairs {
		if r.leftToPerson(kind) {
			waits = append(waits, Refusal{Limit: Mode, Reason: r.explainRepairs(kind.intent)})
		}
	}
	if r.Wants || r.ByOwnRule() {
		return waits // The user's own rule takes the place of these.
	}
	if tally.Unlabelled > 0 {
		waits = append(waits, Refusal{Limit: Label, Reason: "the model has yet to label " + feedback.Count(tally.Unlabelled, "item")})
	}
	if left := r.settings.BotWait - pr.BotReviewingFor; tally.New+tally.Checks+tally.Conflicts > 0 && pr.BotReviewing && left > 0 {
		waits = append(waits, Refusal{Limit: ReviewBot, Reason: "a review bot is still at work", Until: r.now.Add(left)})
	}
	quiet := r.settings.QuietPeriod
	if left := min(quiet-tally.QuietFor, quietPeriodsAtMost*quiet-tally.WaitedFor); tally.New > 0 && left > 0 {
		waits = append(waits, Refusal{Limit: QuietPeriod, Reason: "the quiet period of " + Span(quiet) + " has not passed", Until: r.now.Add(left)})
	}
	return waits
}

// Halts lists the states that keep any dispatch from starting, whether or not the rules ask for one.
func (r *Run) Halts(ledger *Ledger) (halts []Refusal) {
	for _, refusal := range []*Refusal{r.unwatched(), r.paused(ledger), r.busy()} {
		if refusal != nil {
			halts = append(halts, *refusal)
		}
	}
	return halts
}

// ByOwnRule reports whether one of the user's rules gave the verdict.
func (r *Run) ByOwnRule() bool { return r.Verdict.Rule != "" && !r.Verdict.BuiltIn }

// Blocked returns what makes the run escalate_blocked, or nil.
func (r *Run) Blocked() *Refusal { return r.blocked }

// Reason returns the verdict in the words of a stored decision.
func (r *Run) Reason() string { return r.inWords().Reason }

// Timed is the reason with the time that is left of it.
func (r Refusal) Timed(now time.Time) string {
	if !r.Until.After(now) {
		return r.Reason
	}
	left := Span((r.Until.Sub(now) + time.Second - 1).Truncate(time.Second))
	if r.Limit == Cap || r.Limit == Daily {
		return r.Reason + "; next slot in " + left
	}
	return r.Reason + "; " + left + " left"
}
