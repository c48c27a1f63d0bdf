// Package screen decides, from the policy alone, which feedback may reach a
// model or an agent. It does no I/O.
package screen

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Screen judges the items of one run, under one policy, at one time.
type Screen struct {
	policy   *policy.Policy
	settings policy.ReviewFeedback
	state    *feedback.State
	now      time.Time

	run rules.Run
	pr  rules.PR
}

// For returns the screen for a run.
func For(p *policy.Policy, state *feedback.State, now time.Time) *Screen {
	s := &Screen{
		policy: p, settings: p.For(state.Run.PR.Repo).ReviewFeedback, state: state, now: now,
		run: runFacts(state), pr: prFacts(state.Run.PR),
	}
	s.addHeadStatus(&s.pr)
	return s
}

// Apply screens every item of a run that is not with an agent or settled.
func Apply(p *policy.Policy, state *feedback.State, now time.Time) {
	state.Screen(For(p, state, now).Judge, now)
}

// Judge is a feedback.Screener. The first check that has something to say decides.
func (s *Screen) Judge(item *feedback.Item) (feedback.Status, string) {
	switch {
	case !s.state.Run.PR.Open:
		return feedback.Ignored, ClosedReason(s.state.Run.PR)
	case item.Verdict == feedback.Dismissed:
		return feedback.Ignored, feedback.ReasonDismissed
	case item.Verdict == feedback.Approved && item.Hold == "":
		return feedback.New, feedback.ReasonApproved
	case item.Verdict == feedback.Approved:
		return feedback.Held, item.Hold
	case item.Repair():
		return s.judgeRepair(item)
	}
	if reason := cmp.Or(s.withdrawn(item), item.Notice, s.repeated(item)); reason != "" {
		return feedback.Ignored, reason
	}
	if reason := cmp.Or(item.Hold, s.distrust(item), item.Oversize, s.backlog(item)); reason != "" {
		return feedback.Held, reason
	}
	if status, reason := s.filter(item); status != feedback.New {
		return status, reason
	}
	return s.route(item)
}

// ClosedReason is the reason of the items that a closed pull request leaves behind.
func ClosedReason(pr feedback.PullRequest) string {
	if pr.Merged {
		return "the pull request was merged"
	}
	return "the pull request was closed"
}

// ReasonAfterOurResolve is the reason of an ignored item that the user must hear of: it may say that a fix is wrong.
const ReasonAfterOurResolve = "the thread is resolved, but reviewloop did that before this was written"

// withdrawn says why an item no longer stands, or was never wanted.
func (s *Screen) withdrawn(item *feedback.Item) string {
	switch {
	case s.ignoresAuthor(item.Author):
		return item.Author.String() + " is in ignore_authors"
	case item.Deleted:
		return "the comment was deleted"
	case item.Resolved && !item.Minimized && !item.Author.Bot && item.Notice == "" && s.state.FollowsOurResolve(item) && s.Trusts(item.Author):
		return ReasonAfterOurResolve
	case item.Resolved:
		return "the thread is resolved"
	case item.Minimized:
		return "the comment is minimized"
	case !Includes(s.settings, s.state.Run, item.Source):
		return string(item.Source) + " comments are switched off in the policy"
	}
	return ""
}

// Includes reports whether the settings take feedback from a source on this run.
func Includes(settings policy.ReviewFeedback, run feedback.Run, source feedback.Source) bool {
	switch source {
	case feedback.Inline:
		return settings.IncludeReviewComments
	case feedback.Review:
		return settings.IncludeReviewBodies
	case feedback.Conversation:
		return settings.IncludeConversationComments || run.TaskType == feedback.TaskReview
	}
	return true
}

// repeated remembers a refusal when a bot posts the same finding again. One that
// came in the same reading is no repeat: it is the same remark about another line.
// The user takes a refusal back by approving a later repeat.
func (s *Screen) repeated(item *feedback.Item) string {
	if !item.Author.Bot || item.Fingerprint == "" {
		return ""
	}
	var twins []*feedback.Item
	var approvedAt time.Time
	for _, earlier := range s.state.Items {
		if earlier.Fingerprint == item.Fingerprint && earlier.ID != 0 && earlier.SeenAt.Before(item.SeenAt) {
			if twins = append(twins, earlier); earlier.Verdict == feedback.Approved && earlier.SeenAt.After(approvedAt) {
				approvedAt = earlier.SeenAt
			}
		}
	}
	for _, earlier := range twins {
		switch {
		case earlier.SeenAt.Before(approvedAt):
		case earlier.Verdict == feedback.Dismissed:
			return fmt.Sprintf("repeats item %d, which you ignored", earlier.ID)
		case earlier.Status == feedback.Declined:
			return fmt.Sprintf("repeats item %d, which the agent declined", earlier.ID)
		}
	}
	return ""
}

func (s *Screen) backlog(item *feedback.Item) string {
	if age := s.settings.BacklogAge; age > 0 && item.SeenAt.Sub(item.WrittenAt) > age {
		return "already older than backlog_age when first seen"
	}
	return ""
}

func (s *Screen) filter(item *feedback.Item) (feedback.Status, string) {
	if len(s.policy.Filters) == 0 {
		return feedback.New, ""
	}
	facts := s.ItemFacts(item)
	switch found := s.policy.RuleSet().Screen(&s.run, &s.pr, &facts, s.now); {
	case found.Error != "":
		return feedback.Held, fmt.Sprintf("the filter %s failed: %s", found.Filter, found.Error)
	case found.Action == "hold":
		return feedback.Held, "held by the filter " + found.Filter
	case found.Action == "ignore":
		return feedback.Ignored, "ignored by the filter " + found.Filter
	}
	return feedback.New, ""
}

// route applies the model's label. It comes last, so that it can only hold an item back.
func (s *Screen) route(item *feedback.Item) (feedback.Status, string) {
	llm, label := s.policy.Operator.LLM, item.Label
	intent := intents.Intent(label.Intent)
	switch {
	case llm.Mode != policy.Auto:
	case s.state.Run.TaskType == feedback.TaskReview && s.state.Run.IsViewer(item.Author): // The user is talking to the agent.
	case label.Failure != "" && llm.OnError == "hold":
		return feedback.Held, "the model gave no label: " + label.Failure
	case label.Confidence < llm.MinConfidence || !slices.Contains(llm.AllowedIntents, intent):
	case intent == intents.Noop:
		return feedback.Ignored, ReasonModelIgnored + label.Reason
	case intent == intents.EscalateGuidance:
		return feedback.Held, "the model says that a person should judge it: " + label.Reason
	}
	return feedback.New, reasonWaiting
}

const reasonWaiting = "waiting for a dispatch"

// ReasonModelIgnored begins the reason of an item that the model's label set aside.
const ReasonModelIgnored = "the model says that it asks for nothing: "

// NeedsLabel reports whether the model has yet to be asked about an item.
func NeedsLabel(item *feedback.Item) bool {
	return item.Status == feedback.New && item.Verdict == "" && !item.Repair() && !item.Label.Recorded()
}

// Quotable reports whether an item's text may be shown to a model or an agent as
// the context of another item in its thread.
func (s *Screen) Quotable(item *feedback.Item) bool {
	switch {
	case item.Status == feedback.Held || item.Verdict == feedback.Dismissed:
		return false
	case item.Verdict == feedback.Approved:
		return true
	case item.Deleted || item.Minimized || s.ignoresAuthor(item.Author) || s.distrust(item) != "":
		return false
	case item.Status != feedback.Ignored:
		return true
	}
	// Being ignored may hide a hold, which is checked later.
	status, _ := s.filter(item)
	return item.Hold == "" && s.backlog(item) == "" && status == feedback.New
}

// Thread returns the other items in an item's thread, oldest first.
func (s *Screen) Thread(item *feedback.Item) []*feedback.Item {
	var thread []*feedback.Item
	for _, other := range s.state.Items {
		if other != item && item.ThreadID != "" && other.ThreadID == item.ThreadID && !other.Deleted {
			thread = append(thread, other)
		}
	}
	return thread
}
