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
	"github.com/reviewloop/reviewloop/internal/feedback/conversation"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Screen judges the items of one run, under one policy, at one time.
type Screen struct {
	// Review says what the conversation has made of each item, before trust and the policy have their say.
	Review *conversation.Review
	// AutoWhen is what became of the policy's condition for auto mode.
	AutoWhen rules.ModeStep

	policy   *policy.Policy
	settings policy.ReviewFeedback
	state    *feedback.State
	// Compare a time with now through Within, or the run is not looked at again when it has passed.
	now, deadline time.Time

	run rules.Run
	pr  rules.PR
}

// For returns the screen for a run. It is the one place that gives a run its mode.
func For(p *policy.Policy, state *feedback.State, now time.Time) *Screen {
	s := &Screen{
		policy: p, settings: p.For(state.Run.PR.Repo).ReviewFeedback, state: state, now: now,
		run: runFacts(state), pr: prFacts(state.Run.PR),
	}
	s.addHeadStatus(&s.pr)
	s.settings.Mode, s.AutoWhen = p.AutoWhen(s.run.Repo).Lower(s.settings.Mode, &s.run, &s.pr, now)
	context := s.settings.OwnComments == "context" && state.Run.TaskType != feedback.TaskReview
	s.Review = conversation.Read(state, conversation.Settings{Trusts: s.Trusts, OwnIsContext: context})
	return s
}

// Settings returns those of the run's repository, with the run's own mode.
func (s *Screen) Settings() policy.ReviewFeedback { return s.settings }

// Automatic reports whether work on the run may start, be pushed and be answered without a person.
func (s *Screen) Automatic() bool { return s.settings.Mode == policy.Auto && s.settings.Enabled }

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
	}
	word, hold := s.Review.Word(item), item.Hold
	if word.Answered {
		hold = ""
	}
	switch {
	case item.Verdict == feedback.Approved && hold == "":
		return feedback.Ruling{Status: feedback.New, Reason: feedback.ReasonApproved}
	case item.Verdict == feedback.Approved:
		return because(word.Cause, held(hold))
	case item.Repair():
		return s.judgeRepair(item)
	case s.ignoresAuthor(item.Author):
		return ignored(item.Author.String() + " is in ignore_authors")
	case !Includes(s.settings, s.state.Run, item.Source):
		return ignored(string(item.Source) + " comments are switched off in the policy")
	case word.Turn == conversation.Nobody:
		return because(feedback.CauseOver, ignored(word.Reason))
	case word.Turn == conversation.User && hold != "":
		return because(word.Cause, held(hold))
	}
	ruling := s.admit(item, hold, word.Firm)
	switch {
	case ruling.Status != feedback.New:
		return ruling
	case word.Turn == conversation.User: // Nobody is asked about what the policy would ignore anyway.
		return held(word.Reason)
	}
	return because(word.Cause, ruling)
}

// admit lets trust, the policy and the model have their say on a comment that is open.
func (s *Screen) admit(item *feedback.Item, hold string, firm bool) feedback.Ruling {
	if reason := s.Review.Repeated(item); reason != "" {
		return because(feedback.CauseRepeat, ignored(reason))
	}
	if reason := cmp.Or(hold, s.distrust(item), item.Oversize, s.backlog(item)); reason != "" {
		return held(reason)
	}
	if ruling := s.filter(item); ruling.Status != feedback.New || firm {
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
	llm := s.policy.Operator.LLM
	talksToAgent := s.state.Run.TaskType == feedback.TaskReview && s.state.Run.IsViewer(item.Author)
	if llm.Mode != policy.Auto || talksToAgent {
		return waiting
	}
	return Route(llm, item.Label, item.Body)
}

// Route says what a label does to a comment in auto mode. No provider can drop one that plainly asks for something.
func Route(llm policy.LLM, label feedback.Label, body string) feedback.Ruling {
	switch intent := intents.Intent(label.Intent); {
	case label.Failure != "" && llm.OnError == "hold":
		return held("the model gave no label: " + label.Failure)
	case label.Confidence < llm.MinConfidence || !slices.Contains(llm.AllowedIntents, intent):
	case intent == intents.Noop:
		if request := findings.Request(body); request != "" {
			return feedback.Ruling{Status: feedback.New, Reason: waiting.Reason + "; the model would drop it, but is overruled by " + request}
		}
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
