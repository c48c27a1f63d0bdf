package decide

import (
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

// notice is an alert that the run's state calls for, whether or not it was raised before.
type notice struct {
	intent        intents.Intent
	message, next string
	items         []*feedback.Item
	// active names a condition that alerts once while it lasts. Without
	// one, the notice alerts whenever it has an item or revision that is news.
	active string
}

func (n notice) due(run feedback.Run) bool {
	if n.intent == intents.ReadyToMerge {
		return !run.HeadStatus.ReadyAnnounced
	}
	if n.active != "" {
		return n.active != run.ActiveAlert
	}
	return feedback.Unannounced(n.items, string(n.intent))
}

// notices returns the alerts that the run calls for. At most one is about a lasting condition.
func (r *Run) notices() []notice {
	if r.unwatched() != nil {
		return nil
	}
	var notices []notice
	message, next := r.explain()
	fresh := slices.DeleteFunc(r.State.With(feedback.New), (*feedback.Item).Repair)
	switch intent := r.Verdict.Intent; {
	case r.blockedNotice():
		notices = append(notices, notice{intent: intents.EscalateBlocked, message: r.blocked.Reason, next: r.blocked.Next, items: r.State.With(feedback.New), active: string(r.blocked.Limit)})
	case r.blockedFromWork(): // An outage is alerted once for all runs.
	case intent == intents.ReviewFeedbackReady && r.assists(), intent == intents.EscalateGuidance && !r.Verdict.BuiltIn && len(fresh) > 0:
		notices = append(notices, notice{intent: intent, message: message, next: next, items: fresh})
	case intent == intents.ReadyToMerge:
		notices = append(notices, notice{intent: intent, message: message})
	case (intent == intents.EscalateGuidance || intent == intents.EscalateBlocked) && !r.Verdict.BuiltIn:
		notices = append(notices, notice{intent: intent, message: message, next: next, items: fresh, active: string(intent) + " by " + r.Verdict.Rule})
	}
	// These alert whichever rule matched first, or a busy run would hide them.
	return slices.Concat(notices, r.repairNotices(), r.heldNotices(), r.unansweredNotices())
}

func (r *Run) blockedFromWork() bool {
	return r.blocked != nil && (r.Wants || r.Verdict.Intent == intents.EscalateBlocked && r.Verdict.BuiltIn)
}

func (r *Run) blockedNotice() bool { return r.blockedFromWork() && r.blocked.Limit != Outage }

func (r *Run) heldNotices() []notice {
	held := r.State.With(feedback.Held)
	if len(held) == 0 {
		return nil
	}
	message, next := r.explainHeld()
	if len(held) == 1 && !safetext.Hides(held[0].Body) { // The alert quotes it, but only the list warns of hidden text.
		next = "reviewloop review approve " + held[0].Exact()
	}
	return []notice{{intent: intents.EscalateGuidance, message: message, next: next, items: held}}
}

func (r *Run) unansweredNotices() []notice {
	items := r.screen.Review.ResolvedUnanswered()
	if len(items) == 0 {
		return nil
	}
	message := items[0].Author.String() + " still requests changes, and " + feedback.Count(len(items), "thread") + " of theirs got resolved without an answer"
	return []notice{{intent: intents.EscalateGuidance, message: message, next: "reviewloop review approve " + items[0].Exact(), items: items}}
}

// repair is a kind of item that nobody wrote, with the key that says whether an agent takes it by itself.
type repair struct {
	intent  intents.Intent
	source  feedback.Source
	modeKey string
}

var repairs = []repair{{intents.MergeConflict, feedback.Conflict, "git_pr.conflicts.mode"}, {intents.CIFailed, feedback.FailedCheck, "git_pr.checks.mode"}}

// WhyRepairWaits names the key that leaves the repair of an intent to a person although the mode is auto. It is empty for any other intent.
func WhyRepairWaits(intent intents.Intent) string {
	if at := slices.IndexFunc(repairs, func(kind repair) bool { return kind.intent == intent }); at >= 0 {
		return repairs[at].modeKey + " is assist"
	}
	return ""
}

func (r *Run) leftToPerson(kind repair) bool {
	return r.settings.Mode == policy.Auto && r.screen.Mode(kind.source) != policy.Auto && len(r.waiting(kind.source)) > 0
}

// repairNotices alerts the failures that no agent will take.
func (r *Run) repairNotices() (notices []notice) {
	if tally := r.Facts.Feedback; tally.Checks+tally.Conflicts == 0 || r.Verdict.Intent == intents.Noop && r.Verdict.Rule != "" {
		return nil
	}
	for _, kind := range repairs {
		if items := r.waiting(kind.source); len(items) > 0 && (r.assists() || r.leftToPerson(kind)) {
			notices = append(notices, notice{intent: kind.intent, message: r.explainRepairs(kind.intent), next: r.dispatchCommand(), items: items})
		}
	}
	return notices
}

// rerun returns the check to run again now, if there is one. That is automatic work, and rests when all such work does.
func (r *Run) rerun() (feedback.Check, bool) {
	if r.halted || r.assists() {
		return feedback.Check{}, false
	}
	return r.screen.Rerun()
}

func activeAlertOf(notices []notice) string {
	if len(notices) == 0 {
		return ""
	}
	return notices[0].active
}

// HasNews reports whether Announce would change anything.
func (r *Run) HasNews() bool {
	notices := r.notices()
	_, rerun := r.rerun()
	return rerun || activeAlertOf(notices) != r.State.Run.ActiveAlert || slices.ContainsFunc(notices, func(n notice) bool { return n.due(r.State.Run) })
}

// Announce raises the alerts that the user has not had yet, and asks for a rerun that is due.
func (r *Run) Announce() {
	notices := r.notices()
	for _, n := range notices {
		if n.due(r.State.Run) {
			r.State.Announce(feedback.Alert{Time: r.now, Intent: string(n.intent), Message: n.message, Next: n.next}, n.items)
			r.State.Run.HeadStatus.ReadyAnnounced = r.State.Run.HeadStatus.ReadyAnnounced || n.intent == intents.ReadyToMerge
		}
	}
	if check, due := r.rerun(); due {
		r.State.AskRerun(check, r.now)
	}
	r.State.Run.ActiveAlert = activeAlertOf(notices)
}
