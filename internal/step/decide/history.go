package decide

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// The bounds of a Record.
const (
	MaxRecordedItems = 100
	MaxRecordedBody  = 200
	maxRecordedText  = 500
	maxRecordedNames = 100
)

// Record is what a stored decision keeps to be explained and replayed. The JSON names are a storage format.
type Record struct {
	// Facts lacks feedback.items, which Seen restores from Items.
	Facts rules.Facts `json:"facts"`
	// Rules is the fingerprint of the RuleBook. Match counts the rules that ran before one matched.
	Rules  string         `json:"rules"`
	Match  int            `json:"match"`
	Errors map[int]string `json:"errors,omitempty"`
	// Policy is the result of PolicyFingerprint.
	Policy string `json:"policy"`
	// AutoWhen is zero if the policy had no such condition, or was in assist mode.
	AutoWhen rules.ModeStep `json:"auto_when,omitzero"`
	// Own is set when the rule that matched is the user's.
	Own bool `json:"own,omitempty"`
	// Wants is whether the rules asked for an automatic dispatch, and Limit what refused it.
	Wants  bool  `json:"wants,omitempty"`
	Limit  Limit `json:"limit,omitempty"`
	Paused bool  `json:"paused,omitempty"`

	Author feedback.Actor `json:"author"`
	Viewer string         `json:"viewer"`
	// Items holds the items whose fate a policy decides, and Omitted counts those that did not fit.
	Items   []RecordedItem `json:"items,omitempty"`
	Omitted int            `json:"omitted,omitempty"`
}

// RecordedItem is an item as far as screening and the rules can tell.
type RecordedItem struct {
	ID       int64           `json:"id"`
	Revision string          `json:"rev"`
	Status   feedback.Status `json:"status"`
	rules.Item
	// Cut is set when Body is only the start of the text.
	Cut bool `json:"cut,omitempty"`
	// Written and Seen are Unix milliseconds.
	Written  int64            `json:"written"`
	Seen     int64            `json:"seen"`
	CanWrite bool             `json:"can_write,omitempty"`
	Answers  []feedback.Actor `json:"answers,omitempty"`
	Approved bool             `json:"approved,omitempty"`
	// Hold is why it is held whatever the policy says.
	Hold        string `json:"hold,omitempty"`
	LabelFailed bool   `json:"label_failed,omitempty"`
	// Role is what its thread makes of it, and Dismissed says that its review was.
	Role      feedback.Role `json:"role,omitzero"`
	Dismissed bool          `json:"dismissed,omitempty"`
	// Key is kept for a failed check, which it names.
	Key string `json:"key,omitempty"`
}

// RuleBook is the text of the rules, stored once for all the decisions that they made.
type RuleBook struct {
	Rules []rules.Rule `json:"rules"`
	// Own counts the user's, which come first.
	Own int `json:"own"`
}

// BookOf returns the text of a set's rules.
func BookOf(set *rules.Set) RuleBook {
	all, own := set.Rules()
	return RuleBook{all, own}
}

// PolicyFingerprint is the same for policies that screen, rule and admit alike in a repository.
func PolicyFingerprint(p *policy.Policy, repo string) string {
	hash, llm := fnv.New64a(), p.Operator.LLM
	fmt.Fprintln(hash, p.RuleSet().Fingerprint(), p.Filters, p.GitPR, p.For(repo).ReviewFeedback, p.Agent.MaxConcurrent, p.Agent.DailyBudgetUSD,
		llm.Mode, llm.AllowedIntents, llm.MinConfidence, llm.OnError)
	return strconv.FormatUint(hash.Sum64(), 36)
}

// Seen returns the facts as the rules saw them, within the bounds of a record.
func (r *Record) Seen() rules.Facts {
	facts := r.Facts
	for _, item := range r.Items {
		if item.Status == feedback.New && !(feedback.Content{Source: feedback.Source(item.Source)}).Repair() {
			if item.Cut {
				item.Body += "…"
			}
			facts.Feedback.Items = append(facts.Feedback.Items, item.Item)
		}
	}
	return facts
}

// Result says what became of the rule at an index of the RuleBook.
func (r *Record) Result(index int) rules.Result {
	switch _, failed := r.Errors[index]; {
	case failed:
		return rules.Failed
	case index < r.Match:
		return rules.Unmatched
	case index == r.Match && r.Rules != "":
		return rules.Matched
	}
	return rules.Skipped
}

func (r *Run) record() Record {
	record := Record{Facts: r.Facts, Own: r.ByOwnRule(), Wants: r.Wants, Paused: r.pausedWithWork(), Author: r.State.Run.PR.Author, Viewer: r.State.Run.Viewer}
	record.Policy, record.AutoWhen = PolicyFingerprint(r.policy, r.State.Run.PR.Repo), r.AutoWhen()
	facts := &record.Facts
	facts.Feedback.Items, facts.Run.Blocked = nil, cut(facts.Run.Blocked, maxRecordedText)
	facts.PR.Labels, facts.PR.FailingChecks = firstNames(facts.PR.Labels), firstNames(facts.PR.FailingChecks)
	if r.Refusal != nil {
		record.Limit = r.Refusal.Limit
	}
	record.addTrace(r.Verdict.Trace, r.policy.RuleSet())

	items := slices.DeleteFunc(slices.Clone(r.State.Items), func(item *feedback.Item) bool { return !r.upToPolicy(item) })
	if record.Omitted = max(len(items)-MaxRecordedItems, 0); record.Omitted > 0 {
		// What the rules read is kept first, and then the newest.
		slices.Reverse(items)
		slices.SortStableFunc(items, func(a, b *feedback.Item) int { return cmp.Compare(keepOrder(a), keepOrder(b)) })
		items = items[:MaxRecordedItems]
		slices.SortFunc(items, func(a, b *feedback.Item) int { return cmp.Compare(a.ID, b.ID) })
	}
	for _, item := range items {
		record.Items = append(record.Items, r.recordItem(item))
	}
	return record
}

func (r *Record) addTrace(trace []rules.Step, set *rules.Set) {
	if trace == nil {
		return
	}
	r.Rules, r.Match = set.Fingerprint(), len(trace)
	for i, step := range trace {
		if step.Result == rules.Matched {
			r.Match = i
		}
		if step.Result == rules.Failed {
			if r.Errors == nil {
				r.Errors = map[int]string{}
			}
			r.Errors[i] = step.Error
		}
	}
}

func keepOrder(item *feedback.Item) int {
	if item.Status == feedback.New {
		return 0
	}
	return 1
}

func (r *Run) recordItem(item *feedback.Item) RecordedItem {
	recorded := RecordedItem{
		ID: item.ID, Revision: item.Revision, Status: item.Status, Item: r.screen.ItemFacts(item), Cut: len(item.Body) > MaxRecordedBody,
		Written: item.WrittenAt.UnixMilli(), Seen: item.SeenAt.UnixMilli(), CanWrite: item.Author.CanWrite,
		Answers: item.Answers[:min(len(item.Answers), maxRecordedNames)], Approved: item.Verdict == feedback.Approved,
		Hold: cut(item.Hold, MaxRecordedBody), LabelFailed: item.Label.Failure != "",
	}
	recorded.Body, recorded.Path = cut(item.Body, MaxRecordedBody), cut(item.Path, maxRecordedText)
	word := r.screen.Review.Word(item)
	if recorded.Role, recorded.Dismissed = word.Role, item.Dismissed; word.Answered {
		recorded.Hold = ""
	}
	if !recorded.Approved {
		recorded.Hold = cmp.Or(recorded.Hold, item.Oversize)
	}
	if item.Source == feedback.FailedCheck {
		recorded.Key = cut(item.Key, maxRecordedText)
	}
	return recorded
}

// upToPolicy reports whether another policy could make something else of an item. What
// a reviewer withdrew, a person dismissed or an agent settled is the same under all.
func (r *Run) upToPolicy(item *feedback.Item) bool {
	if item.Status != feedback.Ignored {
		return item.Status == feedback.New || item.Status == feedback.Held || item.Status == feedback.Queued
	}
	if item.Cause == feedback.CauseOver && r.State.Run.IsViewer(item.Author) {
		return r.screen.Review.Word(item).Context
	}
	withdrawn := item.Deleted || item.Resolved || item.Minimized || item.Notice != "" || item.Verdict == feedback.Dismissed || item.Cause == feedback.CauseOver
	// These two depend on earlier items and on GitHub, which a record does not hold.
	return !withdrawn && item.Cause != feedback.CauseRepeat && item.Cause != feedback.CauseRerun
}

func (r *Run) pausedWithWork() bool {
	tally := r.Facts.Feedback
	return r.halted && r.unwatched() == nil && tally.New+tally.Checks+tally.Conflicts > 0
}

func cut(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes], "")
}

func firstNames(names []string) (first []string) {
	for _, name := range names[:min(len(names), maxRecordedNames)] {
		first = append(first, cut(name, MaxRecordedBody))
	}
	return first
}
