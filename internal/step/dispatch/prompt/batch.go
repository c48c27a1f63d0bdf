// Package prompt writes the words of a dispatch: the feedback and prompt that
// the agent reads, and the commit message and replies that reviewers read.
package prompt

import (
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
	// Thread is the rest of the item's thread, in order and already screened.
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
	threads := map[string][]Entry{}
	sizes := map[string]int{}
	total := 0
	for i, entry := range entries {
		key := threadKey(entry.Item)
		threads[key] = append(threads[key], entry)
		size := len(section(threads[key])) + len(paragraphBreak)
		total += size - sizes[key]
		sizes[key] = size
		if total > MaxFeedbackBytes {
			return max(i, 1)
		}
	}
	return len(entries)
}
