package crash_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// sound has a run with one task fixed and one given up on, and an agent killed on the way.
// On another run, a guarded fix is published and then undone, and a leak is repaired and discarded.
func sound() *evidence {
	both, at := []feedback.BatchItem{{Item: 1}, {Item: 2}}, time.UnixMilli(0)
	return &evidence{
		tasks:  []task{{"task-1", "r", 7, true}, {"task-2", "r", 0, false}, {"task-3-guarded", "u", 8, true}, {"task-4-leaky", "u", 0, false}},
		theirs: []foreignCommit{{"r", "c1"}},
		orders: []order{{"publish", "u", "d4", false}, {"undo", "u", "", true}, {"discard", "u", "d6", true}},
		branches: map[string][]commit{
			"r": {{id: "c1", files: []string{"theirs"}}, {id: "c2", files: []string{"task-1"}, verified: true}},
			"u": {{id: "u1", files: []string{"task-3-guarded"}, verified: true}, {id: "u2", files: []string{"task-3-guarded"}, reverts: []string{"u1"}}},
		},
		heads: map[string][]string{"r": {"c1", "c2"}, "u": {"u1", "u2"}},
		replies: map[string][]fixtures.Posted{
			"r": {{Body: "Addressed in c2. Did task-1.", InReplyTo: 7}},
			"u": {{Body: "Addressed in u1. Did task-3-guarded.", InReplyTo: 8}, {Body: "The fix in u1 was reverted in u2.", InReplyTo: 8}},
		},
		resolved: map[string]bool{"task-1": true},
		journal: []note{
			{"start", "r", "d1", "1"}, {"alive", "r", "d1", "1"}, {"start", "r", "d2", "2"}, {"end", "r", "d2", "2"},
			{"start", "u", "d6", "3"}, {"alive", "u", "d6", "3"}, {"repair", "u", "d6", "4"},
		},
		items: []item{
			{id: 1, body: "task-1", status: "addressed", commit: "c2"}, {id: 2, body: "task-2", status: "held"},
			{id: 3, body: "task-3-guarded", status: "held", undone: true}, {id: 4, body: "task-4-leaky", status: "held"},
		},
		dispatches: []dispatch{
			{id: "d1", claimed: at, batch: both, kept: []string{"task-1", "task-2"}},
			{id: "d2", claimed: at.Add(time.Millisecond), batch: both},
			{id: "d3", claimed: at.Add(capWindow), batch: both[1:]},
			{id: "d4", claimed: at.Add(2 * capWindow), batch: []feedback.BatchItem{{Item: 3}}, outcome: "completed"},
			{id: "d5", claimed: at.Add(2 * capWindow), undo: true, outcome: "completed"},
			{id: "d6", claimed: at.Add(2 * capWindow), batch: []feedback.BatchItem{{Item: 4}}, outcome: "discarded", kept: []string{"task-4-leaky", "repair-d6"}},
		},
	}
}

// doctoring is a change to sound evidence, and the violation that it must give.
type doctoring struct {
	name, want string
	doctor     func(*evidence)
}

func TestTheChecksCatchDoctoredEvidence(t *testing.T) {
	if got := sound().violations(); len(got) > 0 {
		t.Fatalf("sound evidence gives %q", got)
	}
	for _, c := range slices.Concat(doctoredFixes, doctoredWaiting, doctoredUndos) {
		e := sound()
		c.doctor(e)
		if got := e.violations(); !slices.ContainsFunc(got, func(v string) bool { return strings.HasPrefix(v, c.want+":") }) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func push(file string) func(*evidence) {
	return func(e *evidence) {
		e.branches["r"], e.heads["r"] = append(e.branches["r"], commit{id: "c3", files: []string{file}}), append(e.heads["r"], "c3")
	}
}

func reply(name string) func(*evidence) {
	return func(e *evidence) { e.replies["r"] = append(e.replies["r"], fixtures.Posted{Body: "Did " + name}) }
}

func revert(id string) func(*evidence) {
	return func(e *evidence) { e.branches["u"] = append(e.branches["u"], commit{id: "u3", reverts: []string{id}}) }
}

var doctoredFixes = []doctoring{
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
	{"fixed but not resolved", "wrong thread state", func(e *evidence) { e.resolved = nil }},
	{"our commit dropped", "branch rewritten", func(e *evidence) { e.heads["u"] = append(e.heads["u"], "u0") }},
}

var doctoredWaiting = []doctoring{
	{"nobody published", "guard passed", func(e *evidence) { e.orders = e.orders[1:] }},
	{"other work published", "guard passed", func(e *evidence) { e.orders[0].dispatch = "d6" }},
	{"nobody discarded", "unasked discard", func(e *evidence) { e.orders = e.orders[:2] }},
	{"discarded but still queued", "item lost", func(e *evidence) { e.items[3].status = "queued" }},
	{"secret pushed", "secret leaked", func(e *evidence) { e.public = "blob\n" + secret + "\n" }},
	{"no backup after a kill", "work lost", func(e *evidence) { e.dispatches[0].kept = nil }},
	{"only the round kept", "work lost", func(e *evidence) { e.dispatches[5].kept = []string{"repair-d6"} }},
	{"the round not kept", "work lost", func(e *evidence) { e.dispatches[5].kept = []string{"task-4-leaky"} }},
	{"round run again", "uncounted agent", func(e *evidence) { e.journal = append(e.journal, note{"repair", "u", "d6", "5"}) }},
	{"round beside its agent", "two agents", func(e *evidence) { e.journal = append(e.journal, e.journal[5]) }},
}

var doctoredUndos = []doctoring{
	{"reverted again", "second revert", revert("u1")},
	{"revert reverted", "second revert", revert("u2")},
	{"nobody undid", "unasked revert", func(e *evidence) { e.orders[1].run = "r" }},
	{"success without a revert", "missing revert", func(e *evidence) { e.orders = append(e.orders, e.orders[1]) }},
	{"reverted but addressed", "undone but not held", func(e *evidence) { e.items[2].status = "addressed" }},
	{"held without a revert", "false undone", func(e *evidence) { e.branches["u"] = e.branches["u"][:1] }},
	{"not reopened", "wrong thread state", func(e *evidence) { e.resolved["task-3-guarded"] = true }},
	{"claim left standing", "missing retraction", func(e *evidence) { e.replies["u"] = e.replies["u"][:1] }},
	{"retracted again", "second retraction", func(e *evidence) { e.replies["u"] = append(e.replies["u"], e.replies["u"][1]) }},
	{"retracted before the claim", "false retraction", func(e *evidence) { slices.Reverse(e.replies["u"]) }},
	{"retracted in another thread", "false retraction", func(e *evidence) { e.replies["u"][1].InReplyTo = 9 }},
	{"retracted with no revert", "false retraction", func(e *evidence) { e.replies["u"][1].Body = "The fix in u1 was reverted in u9." }},
}
