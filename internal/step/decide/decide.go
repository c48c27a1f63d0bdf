// Package decide joins the rules and the gate: given what is stored and the
// time, it says what should happen to each run. It does no I/O.
package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Run is one run under one policy at one time.
type Run struct {
	State *feedback.State
	// Facts and Verdict are set by Evaluate.
	Facts   rules.Facts
	Verdict rules.Verdict
	// Wants is set when the rules ask for an automatic dispatch, and Refusal when the gate then says no.
	Wants   bool
	Refusal *Refusal
	// Choice is set with Wants, for the batch that is next.
	Choice Choice

	policy   *policy.Policy
	settings policy.ReviewFeedback
	screen   *screen.Screen
	now      time.Time
	blocked  *Refusal
	// halted is set while the run is paused or not watched.
	halted bool
}

// For returns a run to decide on. Its state must have been screened.
func For(p *policy.Policy, state *feedback.State, now time.Time) *Run {
	screened := screen.For(p, state, now)
	return &Run{State: state, policy: p, settings: screened.Settings(), screen: screened, now: now}
}

// AutoWhen returns what became of the policy's condition for auto mode.
func (r *Run) AutoWhen() rules.ModeStep { return r.screen.AutoWhen }

// PR returns the facts about the pull request, without running the rules.
func (r *Run) PR() rules.PR { return r.screen.Facts().PR }

// Evaluate runs the rules.
func (r *Run) Evaluate(ledger *Ledger) *Run {
	r.Facts = r.screen.Facts()
	r.halted = cmp.Or(r.unwatched(), r.paused(ledger)) != nil
	if r.unwatched() != nil {
		r.Verdict = rules.Verdict{Intent: intents.Noop}
		return r
	}
	r.blocked = r.stuck()
	if r.automatic() && r.Facts.Run.Complete {
		r.blocked = r.exhausted(ledger)
	}
	r.applyRules()
	repair := r.Verdict.Intent == intents.CIFailed || r.Verdict.Intent == intents.MergeConflict
	r.Wants = !r.assists() && (r.Verdict.Intent == intents.ReviewFeedbackReady || repair && r.automatic())
	if r.Wants {
		r.Choice = r.Choose(r.Waiting(), ledger)
	}
	// Only trying again shows that an obstacle is gone, so it changes the verdict but not the wish.
	if r.blocked == nil && r.automatic() && r.obstacle() != nil {
		r.blocked = r.obstacle()
		r.applyRules()
	}
	return r
}

func (r *Run) applyRules() {
	if r.blocked != nil {
		r.Facts.Run.Blocked = r.blocked.Reason
	}
	r.Verdict = r.policy.RuleSet().Evaluate(&r.Facts, r.now)
}

// automatic reports whether there is feedback that auto mode would take.
func (r *Run) automatic() bool {
	return r.settings.Mode == policy.Auto && r.Facts.Feedback.New+r.Facts.Feedback.AutoRepairs > 0
}

// assists reports whether ready feedback is alerted instead of dispatched. A rule can only lower the mode.
func (r *Run) assists() bool {
	return r.settings.Mode != policy.Auto || r.Verdict.Mode == policy.Assist
}

// Admitted reports whether the run is to be dispatched.
func (r *Run) Admitted() bool { return r.Wants && r.Refusal == nil }

// Round is one decision on all runs, which share the cap and the agents.
type Round struct {
	Runs   []*Run
	Policy *policy.Policy
	Usage  feedback.Usage
	Now    time.Time
}

// ApplyRules gives each screened run its intent.
func ApplyRules(p *policy.Policy, states []*feedback.State, usage feedback.Usage, now time.Time) *Round {
	round, ledger := &Round{Policy: p, Usage: usage, Now: now}, NewLedger(p, usage, now)
	for _, state := range states {
		round.Runs = append(round.Runs, For(p, state, now).Evaluate(ledger))
	}
	return round
}

// Gate admits or refuses the runs that want a dispatch: people's feedback before bots', then the
// longest-waiting run. The runs in starting were admitted earlier and keep their places. Those in tried take none.
func (r *Round) Gate(starting, tried map[int64]bool) *Round {
	ledger := NewLedger(r.Policy, r.Usage, r.Now)
	for key := range starting {
		ledger.Reserve(key, r.Now)
	}
	wanting := slices.DeleteFunc(slices.Clone(r.Runs), func(run *Run) bool { return !run.Wants || starting[run.State.Run.Key] })
	slices.SortStableFunc(wanting, func(a, b *Run) int { return a.Place().Compare(b.Place()) })
	for _, run := range wanting {
		if run.Refusal = run.Admit(ledger); run.Refusal == nil && !tried[run.State.Run.Key] {
			ledger.Reserve(run.State.Run.Key, r.Now)
		}
	}
	return r
}

// All is ApplyRules and Gate, where no dispatch is being started.
func All(p *policy.Policy, states []*feedback.State, usage feedback.Usage, now time.Time) []*Run {
	return ApplyRules(p, states, usage, now).Gate(nil, nil).Runs
}

// Place is a run's claim to the next free slot.
type Place struct {
	// botsOnly is 1 without a person's feedback, which goes first.
	botsOnly int
	since    time.Time
}

// Compare is negative if p goes before other.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.botsOnly, other.botsOnly), p.since.Compare(other.since))
}

// Place returns the run's place in the queue at the gate.
func (r *Run) Place() Place {
	place := Place{botsOnly: 1, since: r.now}
	for _, item := range r.State.Items {
		if item.Status != feedback.New {
			continue
		}
		if item.WrittenAt.Before(place.since) {
			place.since = item.WrittenAt
		}
		if item.Personal() {
			place.botsOnly = 0
		}
	}
	return place
}
