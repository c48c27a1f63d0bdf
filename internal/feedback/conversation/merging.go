package conversation

import (
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Objections lists what speaks against merging although no item is new or held.
func (r *Review) Objections() (objections []string) {
	if r.state.AwaitsProof() {
		objections = append(objections, "the branch has moved, and its fixes are yet to be checked")
	}
	for _, item := range r.state.Items {
		serious := item.Severity == "critical" || item.Severity == "major"
		if serious && item.Status == feedback.Declined && r.stands(item) {
			objections = append(objections, fmt.Sprintf("item %d is %s, and was declined", item.ID, item.Severity))
		}
	}
	for _, remark := range slices.Backward(r.state.Run.Remarks) {
		if remark.Doubtful {
			continue
		}
		if r.state.Run.IsViewer(remark.Author) {
			break
		}
		asks := remark.Stance == "" || remark.Stance == feedback.Objects
		if asks && !remark.Outdated && r.Trusts(remark.Author) && !r.dealtWith(remark) {
			return append(objections, remark.Author.String()+" has had no answer in the conversation")
		}
	}
	return objections
}

// dealtWith reports whether a remark is an item, and a dispatch, the user or the model has had its say on it.
func (r *Review) dealtWith(remark feedback.Remark) bool {
	return slices.ContainsFunc(r.state.Items, func(item *feedback.Item) bool {
		return item.Key == remark.Key && (item.Settled() || item.Verdict == feedback.Dismissed || item.Cause == feedback.CauseModel)
	})
}

// ResolvedUnanswered returns the comments of a review that still requests changes, whose threads somebody else resolved without a word.
func (r *Review) ResolvedUnanswered() (items []*feedback.Item) {
	for _, item := range r.state.Items {
		if !item.Blocking || !item.Resolved || item.Status != feedback.Ignored || item.Deleted || item.Verdict != "" || item.Notice != "" || !r.Trusts(item.Author) {
			continue
		}
		t := r.thread(item.ThreadID)
		answered := slices.ContainsFunc(t.posts, func(post *feedback.Item) bool { return !sameAuthor(post, item) || post.Settled() })
		if !answered && len(t.ours) == 0 && t.closedAfter(r.places[item], time.Time{}) == "" {
			items = append(items, item)
		}
	}
	return items
}
