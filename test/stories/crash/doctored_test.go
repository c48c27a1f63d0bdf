package crash_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// sound is a run with one task fixed and one given up on, and an agent killed on the way.
func sound() *evidence {
	both := []feedback.BatchItem{{Item: 1}, {Item: 2}}
	return &evidence{
		tasks:    []task{{"task-1", "r", 7}, {"task-2", "r", 0}},
		theirs:   []foreignCommit{{"r", "c1"}},
		branches: map[string][]commit{"r": {{"c1", []string{"theirs"}}, {"c2", []string{"task-1"}}}},
		replies:  map[string][]fixtures.Posted{"r": {{Body: "Addressed in c2. Did task-1.", InReplyTo: 7}}},
		journal:  []note{{"start", "r", "d1", "1"}, {"alive", "r", "d1", "1"}, {"start", "r", "d2", "2"}, {"end", "r", "d2", "2"}},
		items:    []item{{id: 1, body: "task-1", status: "addressed", commit: "c2"}, {id: 2, body: "task-2", status: "held"}},
		dispatches: []dispatch{
			{id: "d1", claimed: time.UnixMilli(0), batch: both},
			{id: "d2", claimed: time.UnixMilli(1), batch: both},
			{id: "d3", claimed: time.UnixMilli(0).Add(capWindow), batch: both[1:]},
		},
	}
}

func TestTheChecksCatchDoctoredEvidence(t *testing.T) {
	if got := sound().violations(); len(got) > 0 {
		t.Fatalf("sound evidence gives %q", got)
	}
	push := func(file string) func(*evidence) {
		return func(e *evidence) { e.branches["r"] = append(e.branches["r"], commit{"c3", []string{file}}) }
	}
	reply := func(body string) func(*evidence) {
		return func(e *evidence) { e.replies["r"] = append(e.replies["r"], fixtures.Posted{Body: body}) }
	}
	for _, c := range []struct {
		name, want string
		doctor     func(*evidence)
	}{
		{"never stored", "item lost", func(e *evidence) { e.items = e.items[:1] }},
		{"left queued", "item lost", func(e *evidence) { e.items[1].status = "queued" }},
		{"held too soon", "item lost", func(e *evidence) { e.dispatches = e.dispatches[:2] }},
		{"stored twice", "invented item", func(e *evidence) { e.items = append(e.items, e.items[0]) }},
		{"commit off the branch", "false addressed", func(e *evidence) { e.items[0].commit = "c9" }},
		{"commit before the fix", "false addressed", func(e *evidence) { e.items[0].commit = "c1" }},
		{"fixed again", "fix pushed twice", push("task-1")},
		{"failed work pushed", "unclaimed fix", push("task-2")},
		{"verify skipped", "unverified push", push("broken")},
		{"their file reverted", "commit lost", push("theirs")},
		{"their commit dropped", "commit lost", func(e *evidence) { e.branches["r"] = e.branches["r"][1:] }},
		{"answered again", "second reply", reply("task-1")},
		{"held but answered", "false reply", reply("task-2")},
		{"wrong thread", "false reply", func(e *evidence) { e.replies["r"][0].InReplyTo = 8 }},
		{"wrong commit", "false reply", func(e *evidence) { e.replies["r"][0].Body = "Addressed in c1. Did task-1." }},
		{"not answered", "missing reply", func(e *evidence) { e.replies = nil }},
		{"killed agent lives on", "two agents", func(e *evidence) { e.journal = append(e.journal, e.journal[1]) }},
		{"job run again", "uncounted agent", func(e *evidence) { e.journal = append(e.journal, note{"start", "r", "d2", "3"}) }},
		{"abandoned job ran", "uncounted agent", func(e *evidence) { e.dispatches[0].outcome = "abandoned" }},
		{"a millisecond early", "cap passed", func(e *evidence) { e.dispatches[2].claimed = e.dispatches[2].claimed.Add(-time.Millisecond) }},
		{"every run at once", "too many agents", func(e *evidence) {
			for _, what := range []string{"start", "end"} {
				for _, run := range []string{"a", "b", "c", "d"} {
					e.journal = append(e.journal, note{what: what, run: run})
				}
			}
		}},
	} {
		e := sound()
		c.doctor(e)
		if got := e.violations(); !slices.ContainsFunc(got, func(v string) bool { return strings.HasPrefix(v, c.want+":") }) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
