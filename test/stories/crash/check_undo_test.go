package crash_test

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// retraction finds the fix and its revert in a reply that takes a fix back.
var retraction = regexp.MustCompile(`^The fix in (\w+) was reverted in (\w+)`)

func (c commit) isRevert() bool { return len(c.reverts) > 0 }

// checkUndone is for a task whose fix is reverted on the branch. Its reply may have been dropped in time.
func (e *evidence) checkUndone(v *verdict, t task, it item, replies []fixtures.Posted, revert commit) {
	if it.status != string(feedback.Held) || !it.undone {
		v.add("undone but not held: %s is %s (%s), yet reverted in %s", t.name, it.status, it.reason, revert.id)
	}
	retracts := func(p fixtures.Posted) bool {
		found := retraction.FindStringSubmatch(p.Body)
		return found != nil && found[2] == revert.id && p.InReplyTo == t.thread
	}
	if len(replies) > 0 && !slices.ContainsFunc(e.replies[t.run], retracts) {
		v.add("missing retraction: %s, reverted in %s", t.name, revert.id)
	}
}

func (e *evidence) checkReverts(v *verdict, run string) {
	reverts, gone := where(e.branches[run], commit.isRevert), map[string]bool{}
	for _, revert := range reverts {
		for _, id := range revert.reverts {
			if gone[id] {
				v.add("second revert: %s takes back %s", revert.id, id)
			}
			gone[id] = true
		}
		gone[revert.id] = true // To revert a revert is to undo twice.
	}
	given := where(e.orders, func(o order) bool { return o.verb == "undo" && o.run == run })
	if len(reverts) > len(given) {
		v.add("unasked revert: %d on %s for %d commands", len(reverts), run, len(given))
	}
	if done := where(given, func(o order) bool { return o.succeeded }); len(done) > len(reverts) {
		v.add("missing revert: %d on %s, though undo succeeded %d times", len(reverts), run, len(done))
	}
}

func (e *evidence) checkRetractions(v *verdict, run string) {
	for at, post := range e.replies[run] {
		found := retraction.FindStringSubmatch(post.Body)
		if found == nil {
			continue
		}
		fix, revert := found[1], found[2]
		saidBefore := func(words string) bool {
			return slices.ContainsFunc(e.replies[run][:at], func(p fixtures.Posted) bool {
				return p.InReplyTo == post.InReplyTo && strings.Contains(p.Body, words)
			})
		}
		if saidBefore("The fix in " + fix) {
			v.add("second retraction: %v", post)
		}
		if !saidBefore("Addressed in " + fix) {
			v.add("false retraction: no reply had claimed the fix before %v", post)
		}
		if !slices.ContainsFunc(e.branches[run], func(c commit) bool { return c.id == revert && slices.Contains(c.reverts, fix) }) {
			v.add("false retraction: the branch lacks the revert of %v", post)
		}
	}
}
