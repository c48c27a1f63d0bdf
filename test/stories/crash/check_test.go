package crash_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

type verdict []string

func (v *verdict) add(format string, args ...any) { *v = append(*v, fmt.Sprintf(format, args...)) }

// violations names each broken promise.
func (e *evidence) violations() []string {
	var v verdict
	for _, t := range e.tasks {
		e.checkTask(&v, t)
	}
	if len(e.items) > len(e.tasks) {
		v.add("invented item: %d items for %d comments", len(e.items), len(e.tasks))
	}
	e.checkBranches(&v)
	e.checkAgents(&v)
	for _, d := range e.crowdedWindows(dispatchCap + 1) {
		v.add("cap passed: in the window that ends with %s", d.id)
	}
	return v
}

func where[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !wanted(one) })
}

func (e *evidence) checkTask(v *verdict, t task) {
	items := where(e.items, func(i item) bool { return strings.Contains(i.body, t.name) })
	if len(items) == 0 {
		v.add("item lost: %s is not listed", t.name)
		return
	}
	it, branch := items[0], e.branches[t.run]
	isFix := func(c commit) bool { return slices.Contains(c.files, t.name) }
	fixes := where(branch, isFix)
	replies := where(e.replies[t.run], func(p fixtures.Posted) bool { return strings.Contains(p.Body, t.name) })
	if len(fixes) > 1 {
		v.add("fix pushed twice: %s in %v", t.name, fixes)
	}
	if len(replies) > 1 {
		v.add("second reply: %s got %v", t.name, replies)
	}
	if it.status != string(feedback.Addressed) {
		if tries := e.tries(it); it.status != string(feedback.Held) || tries != maxAttempts {
			v.add("item lost: %s is %s after %d attempts: %s", t.name, it.status, tries, it.reason)
		}
		if len(fixes) > 0 {
			v.add("unclaimed fix: %s is %s (%s), yet fixed in %v", t.name, it.status, it.reason, fixes)
		}
		if len(replies) > 0 {
			v.add("false reply: %s is %s, yet got %v", t.name, it.status, replies)
		}
		return
	}
	at := slices.IndexFunc(branch, func(c commit) bool { return c.id == it.commit })
	if !slices.ContainsFunc(branch[:at+1], isFix) {
		v.add("false addressed: %s names %s, which is off the branch or lacks the fix", t.name, it.commit)
	}
	if len(replies) == 0 {
		v.add("missing reply: %s", t.name)
	} else if replies[0].InReplyTo != t.thread || !strings.Contains(replies[0].Body, it.commit) {
		v.add("false reply: %s, fixed in %s in thread %d, got %v", t.name, it.commit, t.thread, replies[0])
	}
}

// started leaves out the dispatches that were claimed but never got as far as a supervisor.
func (e *evidence) started() []dispatch {
	return where(e.dispatches, func(d dispatch) bool { return d.outcome != string(feedback.Abandoned) })
}

func (e *evidence) tries(it item) int {
	return len(where(e.started(), func(d dispatch) bool {
		return slices.ContainsFunc(d.batch, func(given feedback.BatchItem) bool { return given.Item == it.id })
	}))
}

func (e *evidence) checkBranches(v *verdict) {
	for _, theirs := range e.theirs {
		branch := e.branches[theirs.run]
		at := slices.IndexFunc(branch, func(c commit) bool { return c.id == theirs.id })
		if at < 0 {
			v.add("commit lost: %s is no longer on %s", theirs.id, theirs.run)
			continue
		}
		// Each adds a file that nobody has a reason to touch again.
		for _, later := range branch[at+1:] {
			if slices.ContainsFunc(later.files, func(file string) bool { return slices.Contains(branch[at].files, file) }) {
				v.add("commit lost: %s undoes %s", later.id, theirs.id)
			}
		}
	}
	for run, branch := range e.branches {
		for _, c := range where(branch, func(c commit) bool { return slices.Contains(c.files, "broken") }) {
			v.add("unverified push: %s on %s", c.id, run)
		}
	}
}

// checkAgents takes an agent to be alive from its first note to its last.
func (e *evidence) checkAgents(v *verdict) {
	last := map[note]int{}
	for at, n := range e.journal {
		n.what = "start"
		last[n] = at
	}
	unused := map[string]bool{}
	for _, d := range e.started() {
		unused[d.id] = true
	}
	var alive []note
	for at, n := range e.journal {
		if n.what != "start" {
			continue
		}
		alive = where(alive, func(other note) bool { return last[other] > at })
		for _, other := range where(alive, func(other note) bool { return other.run == n.run }) {
			v.add("two agents: %s and %s on %s", other.job, n.job, n.run)
		}
		if alive = append(alive, n); len(alive) > maxConcurrent {
			v.add("too many agents: %v", alive)
		}
		// This ties the cap, which is checked on the product's own times, to what really ran.
		if !unused[n.job] {
			v.add("uncounted agent: %s has no dispatch of its own", n.job)
		}
		delete(unused, n.job)
	}
}

// crowdedWindows returns each dispatch that was at least the nth within one window.
func (e *evidence) crowdedWindows(n int) (crowded []dispatch) {
	started := e.started()
	for i := n - 1; i < len(started); i++ {
		if started[i].claimed.Sub(started[i-n+1].claimed) < capWindow {
			crowded = append(crowded, started[i])
		}
	}
	return crowded
}
