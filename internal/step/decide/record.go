package decide

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/rules"
)

// GateOpen is the gate's answer when it admits a dispatch.
const GateOpen = "open"

// Changed reports whether Store would change anything.
func (r *Run) Changed() bool {
	return r.decision().Digest != r.State.Decision.Digest || r.obstacleIsObsolete()
}

// Store puts the decision into the state, if it differs from the last one.
func (r *Run) Store() error {
	if r.obstacleIsObsolete() {
		r.State.Run.Obstacle = feedback.Obstacle{}
	}
	decision := r.decision()
	if decision.Digest == r.State.Decision.Digest {
		return nil
	}
	var err error
	decision.Record, err = json.Marshal(r.record())
	r.State.Decision = decision
	return err
}

// obstacleIsObsolete spares that of a review task with waiting items, whose browser must go on saying why they were not sent.
func (r *Run) obstacleIsObsolete() bool {
	ordered := r.State.Run.TaskType == feedback.TaskReview && r.Facts.Feedback.New > 0
	return r.obstacle() != nil && !r.automatic() && !ordered
}

func (r *Run) decision() feedback.Decision {
	decision := r.inWords()
	decision.Needs = r.needs(decision)
	decision.Digest = r.digest(decision)
	return decision
}

func (r *Run) inWords() feedback.Decision {
	decision := feedback.Decision{At: r.now, Intent: string(r.Verdict.Intent), Rule: r.Verdict.Rule}
	decision.Reason, decision.Next = r.explain()
	switch {
	case r.Verdict.Intent == intents.EscalateBlocked && r.blocked != nil:
		decision.Until = r.blocked.Until
	case r.Refusal != nil:
		decision.Gate, decision.Until, decision.Next = r.Refusal.Reason, r.Refusal.Until, r.Refusal.Next
		decision.Reason += ", but " + r.Refusal.Reason
	case r.Wants:
		decision.Gate = GateOpen
	}
	if failures := r.Verdict.Failures(); len(failures) > 0 {
		decision.Reason += fmt.Sprintf(" (the rule %s failed, so nothing starts by itself)", failures[0].Rule)
	}
	if r.AutoWhen().Result == rules.Failed {
		decision.Reason += " (auto_when failed, so nothing starts by itself)"
	}
	if failures := r.Choice.Failures(); len(failures) > 0 {
		decision.Reason += fmt.Sprintf(" (the condition of the agent %s failed, and was passed over)", failures[0].Rule)
	}
	return decision
}

// digest covers what a record holds, but for what changes as time passes. It starts
// with the rules' fingerprint and a dot, by which the store knows which rules are in use.
func (r *Run) digest(decision feedback.Decision) string {
	digest := fnv.New64a()
	tally, pr := r.Facts.Feedback, r.Facts.PR
	pr.BotReviewingFor = 0
	fmt.Fprintln(digest, decision.Intent, decision.Rule, decision.Reason, decision.Gate, decision.Next, decision.Until.Unix(), decision.Needs)
	fmt.Fprintln(digest, r.Facts.Run, pr, r.Facts.Policy, tally.AutoRepairs, tally.Unlabelled, tally.More, tally.Objections, r.pausedWithWork(), r.Verdict.Failures())
	if step := r.AutoWhen(); step.When != "" {
		fmt.Fprintln(digest, step)
	}
	line := make([]byte, 0, 128)
	for _, item := range r.State.Items {
		if r.upToPolicy(item) {
			line = strconv.AppendBool(strconv.AppendInt(line[:0], item.ID, 36), item.Outdated)
			for _, text := range [...]string{item.Revision, string(item.Status), item.Label.Intent, string(item.Verdict)} {
				line = append(line, text...)
			}
			digest.Write(line)
		}
	}
	return r.policy.RuleSet().Fingerprint() + "." + strconv.FormatUint(digest.Sum64(), 36)
}

// explain returns the verdict in words, and the command to type.
func (r *Run) explain() (reason, next string) {
	tally := r.Facts.Feedback
	switch intent := r.Verdict.Intent; {
	case intent == intents.ReviewFeedbackReady:
		reason = feedback.Count(tally.New, "new item") + " for " + TheAgent(r.Choice.Agent)
		if r.assists() {
			next = r.dispatchCommand()
		}
	case intent == intents.CIFailed && tally.Checks > 0, intent == intents.MergeConflict && tally.Conflicts > 0:
		if reason = r.explainRepairs(intent); !r.Wants {
			next = r.dispatchCommand()
		}
	case intent == intents.ReadyToMerge && r.Verdict.BuiltIn:
		reason = r.Verdict.Reason
	case !r.Verdict.BuiltIn && r.Verdict.Rule != "":
		reason = cmp.Or(r.Verdict.Reason, "the rule "+r.Verdict.Rule+" matched")
		if intent != intents.Noop {
			next = r.command("review list")
		}
	case intent == intents.EscalateBlocked && r.blocked != nil:
		reason, next = r.blocked.Reason, r.blocked.Next
	case intent == intents.EscalateGuidance && r.Facts.Run.AwaitingPublish:
		reason, next = r.State.Unsettled().Doing(), r.command("diff")
	case intent == intents.EscalateGuidance:
		reason, next = r.explainHeld()
	default:
		reason, next = r.explainWaiting()
	}
	if untrusted := r.untrusted(); untrusted != nil && next == r.dispatchCommand() { // That order would be refused.
		return reason + ", but " + untrusted.Reason, ""
	}
	return reason, next
}

func (r *Run) explainRepairs(intent intents.Intent) string {
	if slices.ContainsFunc(repairs, func(kind repair) bool { return kind.intent == intent && r.leftToPerson(kind) }) {
		return r.nameRepairs(intent) + "; " + WhyRepairWaits(intent) + ", so that waits for you"
	}
	return r.nameRepairs(intent)
}

func (r *Run) nameRepairs(intent intents.Intent) string {
	if intent == intents.MergeConflict {
		return "the branch conflicts with " + r.State.Run.PR.Base
	}
	var names []string
	for _, item := range r.waiting(feedback.FailedCheck) {
		_, name := item.RepairOf()
		names = append(names, name)
	}
	const most = 5
	count := feedback.Count(len(names), "check")
	if len(names) > most {
		names = append(names[:most], "…")
	}
	return count + " failed: " + strings.Join(names, ", ")
}

// waiting returns the new items from a source.
func (r *Run) waiting(source feedback.Source) []*feedback.Item {
	return slices.DeleteFunc(r.State.With(feedback.New), func(item *feedback.Item) bool { return item.Source != source })
}

// explainHeld leads to the items' text, since status and the report show none, and nobody should approve it unread.
func (r *Run) explainHeld() (reason, next string) {
	return feedback.Count(len(r.State.With(feedback.Held)), "item") + " held for you to approve or ignore", r.command("review list --status held")
}

func (r *Run) explainWaiting() (reason, next string) {
	if refusal := cmp.Or(r.unwatched(), r.busy()); refusal != nil {
		return refusal.Reason, refusal.Next
	}
	switch tally := r.Facts.Feedback; {
	case tally.Unlabelled > 0:
		return "waiting for the model to label " + feedback.Count(tally.Unlabelled, "item"), ""
	case tally.New+tally.Checks+tally.Conflicts > 0 && r.Facts.PR.BotReviewing && r.Facts.PR.BotReviewingFor < r.settings.BotWait:
		return "waiting for a review bot to finish, for " + Span(r.settings.BotWait) + " at most", ""
	case tally.New > 0:
		return "waiting for the quiet period of " + Span(r.settings.QuietPeriod) + " to pass", ""
	case tally.Objections > 0 && r.Facts.PR.Approved:
		return "not ready to merge: " + strings.Join(r.screen.Review.Objections(), ", and "), ""
	}
	return "no feedback is waiting", ""
}
