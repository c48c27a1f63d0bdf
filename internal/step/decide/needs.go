package decide

import (
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// needs lists what the rules and the policy leave to a person.
// Held items and work that waits are not listed, since they need one whatever is decided.
func (r *Run) needs(decision feedback.Decision) (needs []feedback.Need) {
	if r.unwatched() != nil {
		return nil
	}
	intent := r.Verdict.Intent
	listed := intent != intents.Noop && decision.Gate == "" && (intent != intents.EscalateGuidance || r.ByOwnRule())
	if listed {
		needs = append(needs, feedback.Need{Intent: string(intent), What: decision.Reason, Next: decision.Next})
	}
	others := slices.DeleteFunc(r.repairNotices(), func(n notice) bool { return listed && n.intent == intent })
	if r.blockedNotice() && intent != intents.EscalateBlocked {
		others = append(others, notice{intent: intents.EscalateBlocked, message: r.blocked.Reason, next: r.blocked.Next})
	}
	for _, n := range append(others, r.unansweredNotices()...) {
		needs = append(needs, feedback.Need{Intent: string(n.intent), What: n.message, Next: n.next})
	}
	for i, need := range needs {
		needs[i].Orderable = need.Intent == string(intents.EscalateBlocked) && r.blocked != nil && (r.blocked.Limit == Rounds || r.blocked.Limit == Daily)
	}
	return append(needs, r.declinedRepairs()...)
}

// declinedRepairs are red, and stay so unless a person steps in.
func (r *Run) declinedRepairs() (needs []feedback.Need) {
	for _, item := range r.State.With(feedback.Declined) {
		if !item.Repair() || r.screen.WhyMoot(item) != "" || r.State.Unsettled() != nil {
			continue
		}
		what := "the branch still conflicts with its base"
		if _, name := item.RepairOf(); item.Source == feedback.FailedCheck {
			what = "the check " + name + " still fails"
		}
		needs = append(needs, feedback.Need{
			Intent: string(intents.EscalateGuidance), What: what + ", and the agent declined to mend that", Next: r.command("review list --status declined"),
		})
	}
	return needs
}
