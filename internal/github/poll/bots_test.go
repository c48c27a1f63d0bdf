package poll_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func section(name string, stated int) string {
	return fmt.Sprintf("<details>\n<summary>%s comments: %d</summary>\n<details>\n<summary>a.go: 1</summary>\n\n`3`: **Close it.**\n\n</details>\n</details>", name, stated)
}

func TestADuplicateWithNoOriginalIsFeedback(t *testing.T) {
	w, _, pr := newWorld(t)
	for _, ago := range []time.Duration{time.Hour, time.Minute} {
		pr.Comment(fixtures.Post{Author: "coderabbitai", Bot: true, Body: section("Duplicate", 1), At: w.now().Add(-ago)})
	}
	read := w.read(pr)
	w.equal("stances", each(read, func(c feedback.Content) feedback.Stance { return c.Stance }), []feedback.Stance{feedback.Repeats, feedback.Repeats})
	w.equal("work", each(read, func(c feedback.Content) bool { return c.Notice == "" }), []bool{true, false})
}

func TestAWrongCountIsNotedAsDrift(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Comment(byBot("coderabbitai", section("Nitpick", 2)))
	read := w.read(pr)
	w.equal("drifted", read.PR.Drifted, map[string]string{"coderabbitai": read.Items[0].URL})
}

func TestTheSideOfTheDiffIsRead(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(fixtures.Post{Body: "Keep it.", Side: "LEFT"})
	pr.Inline(say("Drop it."))
	w.equal("old side", each(w.read(pr), func(c feedback.Content) bool { return c.OldSide }), []bool{true, false})
}
