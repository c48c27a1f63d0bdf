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
func (s *Screen) Judge(item *feedback.Item) feedback.Ruling {
	switch {
	case !s.state.Run.PR.Open:
		return ignored(ClosedReason(s.state.Run.PR))
	case item.Verdict == feedback.Dismissed:
		return ignored(feedback.ReasonDismissed)
	case item.Cause == feedback.CauseUndone && !item.Deleted && !item.Repair(): // Its thread stays resolved until we have reopened it.
		return because(item.Cause, held(item.Hold))
	case item.Verdict == feedback.Approved && item.Hold == "":
		return feedback.Ruling{Status: feedback.New, Reason: feedback.ReasonApproved}
	case item.Verdict == feedback.Approved:
		return held(item.Hold)
	case item.Repair():
		return s.judgeRepair(item)
	}
	if s.objectsToOurResolve(item) {
		return because(feedback.CauseAfterOurResolve, ignored("the thread is resolved, but reviewloop did that before this was written"))
	}
	if reason := cmp.Or(s.withdrawn(item), item.Notice); reason != "" {
		return ignored(reason)
	}
	if reason := s.repeated(item); reason != "" {
		return because(feedback.CauseRepeat, ignored(reason))
	}
	if reason := cmp.Or(item.Hold, s.distrust(item), item.Oversize, s.backlog(item)); reason != "" {
		return held(reason)
	}
	if ruling := s.filter(item); ruling.Status != feedback.New {
		return ruling
	}
	return s.route(item)
}

var waiting = feedback.Ruling{Status: feedback.New, Reason: "waiting for a dispatch"}

func ignored(reason string) feedback.Ruling {
	return feedback.Ruling{Status: feedback.Ignored, Reason: reason}
}

func held(reason string) feedback.Ruling {
	return feedback.Ruling{Status: feedback.Held, Reason: reason}
}

func because(cause feedback.Cause, ruling feedback.Ruling) feedback.Ruling {
	ruling.Cause = cause
	return ruling
}

// ClosedReason is the reason of the items that a closed pull request leaves behind.
func ClosedReason(pr feedback.PullRequest) string {
	if pr.Merged {
		return "the pull request was merged"
	}
	return "the pull request was closed"
}

// objectsToOurResolve reports whether the user must hear of an ignored item: it may say that a fix is wrong.
func (s *Screen) objectsToOurResolve(item *feedback.Item) bool {
	stands := !item.Deleted && !item.Minimized && item.Notice == "" && !s.ignoresAuthor(item.Author)
	return item.Resolved && stands && !item.Author.Bot && s.state.FollowsOurResolve(item) && s.Trusts(item.Author)
}

// withdrawn says why an item no longer stands, or was never wanted.
func (s *Screen) withdrawn(item *feedback.Item) string {
	switch {
	case s.ignoresAuthor(item.Author):
		return item.Author.String() + " is in ignore_authors"
	case item.Deleted:
		return "the comment was deleted"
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
		case earlier.Cause == feedback.CauseUndone:
			return fmt.Sprintf("repeats item %d, whose fix you undid", earlier.ID)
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

func (s *Screen) filter(item *feedback.Item) feedback.Ruling {
	if len(s.policy.Filters) == 0 {
		return waiting
	}
	facts := s.ItemFacts(item)
	switch found := s.policy.RuleSet().Screen(&s.run, &s.pr, &facts, s.now); {
	case found.Error != "":
		return because(feedback.CauseFilterFailed, held(fmt.Sprintf("the filter %s failed: %s", found.Filter, found.Error)))
	case found.Action == "hold":
		return held("held by the filter " + found.Filter)
	case found.Action == "ignore":
		return ignored("ignored by the filter " + found.Filter)
	}
	return waiting
}

// route applies the model's label. It comes last, so that it can only hold an item back.
func (s *Screen) route(item *feedback.Item) feedback.Ruling {
	llm, label := s.policy.Operator.LLM, item.Label
	intent := intents.Intent(label.Intent)
	switch {
	case llm.Mode != policy.Auto:
	case s.state.Run.TaskType == feedback.TaskReview && s.state.Run.IsViewer(item.Author): // The user is talking to the agent.
	case label.Failure != "" && llm.OnError == "hold":
		return held("the model gave no label: " + label.Failure)
	case label.Confidence < llm.MinConfidence || !slices.Contains(llm.AllowedIntents, intent):
	case intent == intents.Noop:
		return because(feedback.CauseModel, ignored("the model says that it asks for nothing: "+label.Reason))
	case intent == intents.EscalateGuidance:
		return held("the model says that a person should judge it: " + label.Reason)
	}
	return waiting
}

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
	return item.Hold == "" && s.backlog(item) == "" && s.filter(item).Status == feedback.New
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
