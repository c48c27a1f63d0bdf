// Package alert delivers alerts to a terminal, a Slack incoming webhook and a
// command. It tries once: storing and retrying are the caller's.
package alert

import (
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Failure is a delivery that failed. With neither flag set, it is worth retrying.
type Failure struct {
	// Permanent means that this message will never go.
	Permanent bool
	// SinkBroken means that every message is refused until a person mends the sink.
	SinkBroken bool
	// RetryAfter is how long the sink asked to be left alone, or zero.
	RetryAfter time.Duration
	// Message names the cause and the remedy, and holds no secret.
	Message string
}

func (f *Failure) Error() string { return f.Message }

// ReportIntent marks the alert that carries a report. Its message has several lines, each of which starts with our own words.
const ReportIntent = "report"

// urgency orders alerts: the lowest needs a person most.
type urgency int

const (
	broken urgency = iota
	waiting
	ready
	news
)

func describe(intent string) (headline string, level urgency) {
	switch intent {
	case "escalate_blocked":
		return "Blocked", broken
	case "escalate_guidance":
		return "Needs your judgement", waiting
	case "ci_failed":
		return "Checks failed", waiting
	case "merge_conflict":
		return "Merge conflict", waiting
	case "review_feedback_ready":
		return "Review feedback ready", ready
	case "ready_to_merge":
		return "Ready to merge", news
	case ReportIntent:
		return "Report", news
	case "noop", "":
		return "Update", news
	}
	return safetext.Line(intent, 40), ready
}

// whereToOrder says where an order is written: in the thread that a link leads to, or with none in the conversation.
func whereToOrder(link string) string {
	if link == "" {
		return "On GitHub, comment"
	}
	return "On GitHub, reply in " + link
}

func whoAndWhere(id int64, author, place string) string {
	if author == "" {
		author = "ghost"
	}
	text := fmt.Sprintf("item %d, %s", id, safetext.Line(author, 60))
	if place != "" {
		text += " on " + safetext.Line(place, 200)
	}
	return text
}
