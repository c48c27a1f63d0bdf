// Package eval measures the classifier against comments whose right label is known.
package eval

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// The classes of the user's own verdicts.
const (
	Approved = "approved"
	Ignored  = "ignored"
)

// class is a label that people give, and the intent that is right for it.
type class struct {
	name string
	want intents.Intent
}

// classes lists the classes in the order of a report.
func classes() []class {
	all := []class{
		{"change", intents.ReviewFeedbackReady}, {"question", intents.ReviewFeedbackReady}, {"no_action", intents.Noop},
		{Approved, intents.ReviewFeedbackReady}, {Ignored, intents.Noop},
	}
	for _, intent := range intents.Labels() {
		all = append(all, class{string(intent), intent})
	}
	return all
}

func wanted(name string) intents.Intent {
	for _, c := range classes() {
		if c.name == name {
			return c.want
		}
	}
	return ""
}

// Case is a comment and its right label. Its ID is its line in a file, or its item's id.
type Case struct {
	intents.Item
	Class string
	// Screened is set when the comment is set aside before any model sees it.
	Screened bool
	Stance   feedback.Stance
	// Run and Title are those of the comment's pull request, if it has one.
	Run   int64
	Title string
}

// IsNoise reports whether it is right to drop the comment.
func (c Case) IsNoise() bool { return wanted(c.Class) == intents.Noop }

func (c Case) source() feedback.Source {
	if c.Kind == intents.Conversation {
		return feedback.Conversation
	}
	return feedback.Inline
}

// item is the case as a trusted reviewer's comment.
func (c Case) item(label feedback.Label) *feedback.Item {
	item := &feedback.Item{Label: label, Content: feedback.Content{
		Source: c.source(), SourceID: "comment", Author: feedback.Actor{Login: "reviewer", CanWrite: true}, Body: c.Body, Stance: c.Stance,
	}}
	switch c.Kind {
	case intents.Inline:
		item.ThreadID, item.ThreadRoot = "thread", item.SourceID
	case intents.Reply:
		item.ThreadID, item.ThreadRoot = "thread", "earlier"
	}
	if c.Screened {
		item.Notice = screened
	}
	return item
}

// The parts of a set of cases.
const (
	All    = "all"
	Tune   = "tune"
	Report = "report"
)

// Select returns a part of the cases, and of that at most limit unless it is 0. A case's part and
// place depend on its text alone: a repeated text cannot be in both parts, a growing file moves
// nothing between them, and the first cases are a fair sample even of a sorted file.
func Select(cases []Case, part string, limit int) []Case {
	const tuneOneIn = 5
	hashes := make(map[int64][]byte, len(cases))
	var chosen []Case
	for _, c := range cases {
		hash := sha256.Sum256([]byte(c.Body))
		if tunes := hash[0]%tuneOneIn == 0; part == All || tunes == (part == Tune) {
			hashes[c.ID], chosen = hash[1:], append(chosen, c)
		}
	}
	slices.SortStableFunc(chosen, func(a, b Case) int { return bytes.Compare(hashes[a.ID], hashes[b.ID]) })
	if limit > 0 {
		return chosen[:min(limit, len(chosen))]
	}
	return chosen
}

// groups divides the cases into those that are labelled together: at most size, all of one run.
func groups(cases []Case, size int) (all [][]Case) {
	open := map[int64]int{}
	for _, c := range cases {
		i, ok := open[c.Run]
		if !ok || len(all[i]) == size {
			i, all = len(all), append(all, nil)
			open[c.Run] = i
		}
		all[i] = append(all[i], c)
	}
	return all
}
