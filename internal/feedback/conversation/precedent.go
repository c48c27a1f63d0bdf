package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// nearby is how many lines apart two remarks on the same code may be, once a push has moved it.
const nearby = 5

// distance counts the lines between two comments on one file. It is 0 where they overlap, or one is about the whole file.
func distance(a, b *feedback.Item) int {
	if a.Line == 0 || b.Line == 0 {
		return 0
	}
	return max(cmp.Or(a.StartLine, a.Line)-b.Line, cmp.Or(b.StartLine, b.Line)-a.Line, 0)
}

// before returns the comments of other threads that were on an item's file when it came.
func (r *Review) before(item *feedback.Item) (earlier []*feedback.Item) {
	for _, other := range r.state.Items {
		elsewhere := other != item && (other.ThreadID == "" || other.ThreadID != item.ThreadID)
		if elsewhere && other.Path == item.Path && other.ID != 0 && (other.SeenAt.Before(item.SeenAt) || other.PublishedAt.Before(item.PublishedAt)) {
			earlier = append(earlier, other)
		}
	}
	return earlier
}

// Repeated says which refusal a bot's finding repeats, in the same words and on the same lines, or is "".
// The user takes a refusal back by approving a later repeat.
func (r *Review) Repeated(item *feedback.Item) (reason string) {
	if !item.Author.Bot || item.Fingerprint == "" {
		return ""
	}
	for _, twin := range r.state.Items {
		switch {
		case twin.Fingerprint != item.Fingerprint || twin.ID == 0 || !twin.SeenAt.Before(item.SeenAt):
		case distance(twin, item) > 0 && item.Cause != feedback.CauseRepeat: // A repeat stays one when a push moves the two apart.
		case twin.Verdict == feedback.Dismissed:
			reason = cmp.Or(reason, fmt.Sprintf("repeats item %d, which you ignored", twin.ID))
		case twin.Cause == feedback.CauseUndone:
			reason = cmp.Or(reason, fmt.Sprintf("repeats item %d, whose fix you undid", twin.ID))
		case twin.Status == feedback.Declined:
			reason = fmt.Sprintf("repeats item %d, which the agent declined", twin.ID)
		case twin.Verdict == feedback.Approved:
			reason = ""
		}
	}
	return reason
}

// Precedents returns the earlier findings on an item's place that the agent declined, or about which the user has had their say.
func (r *Review) Precedents(item *feedback.Item) []*feedback.Item {
	if item.Repair() || item.Source == feedback.Typed {
		return nil
	}
	return slices.DeleteFunc(r.before(item), func(earlier *feedback.Item) bool {
		samePlace := item.Path != "" && (distance(earlier, item) <= nearby || earlier.Outdated)
		if !samePlace && (item.Fingerprint == "" || earlier.Fingerprint != item.Fingerprint) || r.state.Run.IsViewer(earlier.Author) {
			return true
		}
		refused := earlier.Status == feedback.Declined || earlier.Verdict == feedback.Dismissed || earlier.Cause == feedback.CauseUndone
		opens := earlier.SourceID == earlier.ThreadRoot
		answered := opens && earlier.Status != feedback.Addressed && len(r.UsersWords(earlier)) > 0
		return !refused && !answered
	})
}

// UsersWords returns what the user has said in an item's thread, apart from thanks.
func (r *Review) UsersWords(item *feedback.Item) []*feedback.Item {
	return slices.DeleteFunc(r.Others(item), func(post *feedback.Item) bool { return !r.isUsers(post) || post.Notice != "" })
}

// disputesAFix reports whether a bot lists a finding again after we fixed it. It means the nearest of its findings on that file.
func (r *Review) disputesAFix(repeat *feedback.Item) bool {
	var meant *feedback.Item
	for _, earlier := range r.before(repeat) {
		finding := sameAuthor(earlier, repeat) && (earlier.Notice == "" || earlier.Settled())
		if finding && (meant == nil || distance(earlier, repeat) <= distance(meant, repeat)) {
			meant = earlier
		}
	}
	if meant == nil || meant.Status != feedback.Addressed {
		return false
	}
	fix := r.state.DispatchOf(meant)
	return fix != nil && !repeat.WrittenAt.Before(fix.SettledAt.Truncate(time.Second))
}
