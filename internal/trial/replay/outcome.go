package replay

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// Outcome is the furthest that an item got on its way to an agent.
type Outcome string

// The outcomes.
const (
	Waiting    Outcome = "waiting"    // nothing was decided about it
	Deferred   Outcome = "deferred"   // a rule of the user's said noop
	Ignored    Outcome = "ignored"    // by screening
	Held       Outcome = "held"       // for a person, by screening or by a rule
	Blocked    Outcome = "blocked"    // by a limit that does not pass by itself, or a pause
	Alerted    Outcome = "alerted"    // ready, in assist mode
	Postponed  Outcome = "postponed"  // deferred at first, and dispatched later
	Dispatched Outcome = "dispatched" // or next in line for it, behind the cap
)

// Outcomes lists them all, the furthest last.
var Outcomes = []Outcome{Waiting, Deferred, Ignored, Held, Blocked, Alerted, Postponed, Dispatched}

func (o Outcome) rank() int { return slices.Index(Outcomes, o) }

// fate is what became of an item on one side of the comparison.
type fate struct {
	outcome Outcome
	at      time.Time
	why     string
	// deferredBy is the reason of the rule that first kept it back.
	deferred   bool
	deferredBy string
	// batch is when it would have been dispatched, and busy whether it last waited for an agent.
	batch time.Time
	busy  bool
}

func (f *fate) reach(outcome Outcome, now time.Time, why string) {
	if outcome.rank() <= f.outcome.rank() {
		return
	}
	f.outcome, f.at, f.why = outcome, now, why
	if outcome == Deferred {
		f.deferred, f.deferredBy = true, why
	}
}

func (f *fate) final() (Outcome, string) {
	if f.outcome == Dispatched && f.deferred {
		return Postponed, f.deferredBy
	}
	return f.outcome, f.why
}

// verdict is what a decision means for items, whether it is a stored one or ours.
type verdict struct {
	intent      string
	own, wants  bool
	limit       decide.Limit
	until       time.Time
	autoRepairs bool
}

func (v verdict) outcome(status feedback.Status, source feedback.Source) Outcome {
	intent, repair := intents.Intent(v.intent), feedback.Content{Source: source}.Repair()
	switch {
	case status == feedback.Held:
		return Held
	case status == feedback.Ignored:
		return Ignored
	case status != feedback.New:
		return Waiting
	case v.own && intent == intents.Noop:
		return Deferred
	case repair && !v.autoRepairs:
		return Alerted
	case v.wants && v.refusedForLong(), !v.wants && intent == intents.EscalateBlocked:
		return Blocked
	case v.wants:
		return Dispatched
	case intent == intents.ReviewFeedbackReady, repair && (intent == intents.CIFailed || intent == intents.MergeConflict):
		return Alerted
	case v.own && intent == intents.EscalateGuidance:
		return Held
	}
	return Waiting
}

func (v verdict) refusedForLong() bool {
	return slices.Contains([]decide.Limit{decide.Paused, decide.Untrusted, decide.Rounds, decide.Daily}, v.limit) || v.limit == decide.Cap && v.until.IsZero()
}

func reasonFor(outcome Outcome, decided *decide.Run) string {
	switch {
	case outcome == Blocked || outcome == Waiting:
		return decided.Reason()
	case decided.ByOwnRule():
		return "by the rule " + decided.Verdict.Rule
	case len(decided.Verdict.Failures()) > 0:
		return "the rule " + decided.Verdict.Failures()[0].Rule + " failed"
	case outcome == Alerted && decided.AutoWhen().WhyAssist() != "":
		return decided.AutoWhen().WhyAssist()
	case outcome == Alerted:
		return "the mode is assist"
	}
	return ""
}
