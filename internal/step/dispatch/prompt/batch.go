// Package prompt writes the words of a dispatch: the feedback and prompt that
// the agent reads, and the commit message and replies that reviewers read.
package prompt

import (
	"sort"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// MaxFeedbackBytes is how much compiled feedback one prompt holds. A single
// item that is larger goes alone, and whole.
const MaxFeedbackBytes = 120_000

// Batch is everything that one prompt is made from.
type Batch struct {
	PR    feedback.PullRequest
	Brief feedback.Brief
	// Conventions is the text of ConventionsFile on the base branch.
	Conventions, ConventionsFile string
	Verify                       []string
	// Structured is set for an agent that reports by structured output. Any other
	// writes the file at $REVIEWLOOP_REPORT.
	Structured   bool
	GitHubAccess bool
	// SelfReview has the agent get its work reviewed, and ask the user about each review.
	SelfReview bool
}

// Entry is one item with its context.
type Entry struct {
	Item feedback.Item
	// ByUser marks the user's own words, which outrank reviewers'.
	ByUser bool
	// Thread is the item's whole thread, in order and already screened. The entries of one thread share it.
	Thread []Remark
	// Precedents holds what was decided on the same place before.
	Precedents []Precedent
}

// Precedent is an earlier finding, followed by what was said against it.
type Precedent struct {
	Place string
	// Fate is a sentence of ours, without its full stop.
	Fate    string
	Remarks []Remark
}

// Remark is a comment shown as context.
type Remark struct {
	// Item is the ID of the item that the comment is, or 0 for a word of ours.
	Item   int64
	Author string
	Body   string
	// Ours marks an earlier reply of reviewloop's. Of a Withheld comment, only
	// its existence is shown.
	ByUser, Ours, Withheld bool
	// At is when it was published, like an item's PublishedAt.
	At time.Time
}

// Fit returns how many entries from the front fit one prompt: at least one,
// unless there is none. The rest belong in a later dispatch.
func Fit(entries []Entry) int {
	// Bodies are shown whole, so no more can fit than their bodies alone allow.
	most := 0
	for room := MaxFeedbackBytes; most < len(entries) && room >= 0; most++ {
		room -= len(entries[most].Item.Body)
	}
	overflows := func(last int) bool { return len(Markdown(entries[:last+1])) > MaxFeedbackBytes }
	if most == 0 || !overflows(most-1) { // Nearly every batch fits whole.
		return most
	}
	return max(sort.Search(most-1, overflows), 1)
}
