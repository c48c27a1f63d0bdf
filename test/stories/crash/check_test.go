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
	e.checkTheirs(&v)
	for run := range e.branches {
		e.checkPushes(&v, run)
		e.checkReverts(&v, run)
		e.checkRetractions(&v, run)
	}
	e.checkWaiting(&v)
	for _, d := range e.dispatches {
		e.checkKept(&v, d)
	}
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
	it := items[0]
	fixes := where(e.branches[t.run], t.fixedBy)
	reverts := where(e.branches[t.run], func(c commit) bool { return c.isRevert() && slices.Contains(c.files, t.name) })
	replies := where(e.replies[t.run], func(p fixtures.Posted) bool { return strings.Contains(p.Body, "Did "+t.name) })
	if len(fixes) > 1 {
		v.add("fix pushed twice: %s in %v", t.name, fixes)
	}
	if len(replies) > 1 {
		v.add("second reply: %s got %v", t.name, replies)
	}
	if len(fixes) > 0 && strings.HasSuffix(t.name, "-guarded") && !e.ordered("publish", e.lastTry(it)) {
		v.add("guard passed: %s is in %v, which nobody published", t.name, fixes)
	}
	if addressed := it.status == string(feedback.Addressed); e.resolved[t.name] != (addressed && t.resolvable) {
		v.add("wrong thread state: %s is %s, and resolved is %t", t.name, it.status, e.resolved[t.name])
	}
	switch {
	case len(reverts) > 0:
		e.checkUndone(v, t, it, replies, reverts[0])
	case it.status == string(feedback.Addressed):
		e.checkAddressed(v, t, it, replies)
	default:
		e.checkGivenUp(v, t, it, replies, fixes)
	}
}

func (t task) fixedBy(c commit) bool { return !c.isRevert() && slices.Contains(c.files, t.name) }

func (e *evidence) checkGivenUp(v *verdict, t task, it item, replies []fixtures.Posted, fixes []commit) {
	tries, discarded := len(e.tries(it)), e.lastTry(it).outcome == string(feedback.Discarded)
	if it.undone {
		v.add("false undone: %s has no revert on the branch", t.name)
	} else if it.status != string(feedback.Held) || tries != maxAttempts && !discarded {
		v.add("item lost: %s is %s after %d attempts: %s", t.name, it.status, tries, it.reason)
	}
	if len(fixes) > 0 {
		v.add("unclaimed fix: %s is %s (%s), yet fixed in %v", t.name, it.status, it.reason, fixes)
	}
	if len(replies) > 0 {
		v.add("false reply: %s is %s, yet got %v", t.name, it.status, replies)
	}
}

func (e *evidence) checkAddressed(v *verdict, t task, it item, replies []fixtures.Posted) {
	branch := e.branches[t.run]
	at := slices.IndexFunc(branch, func(c commit) bool { return c.id == it.commit })
	if !slices.ContainsFunc(branch[:at+1], t.fixedBy) {
		v.add("false addressed: %s names %s, which is off the branch or lacks the fix", t.name, it.commit)
	}
	if len(replies) == 0 {
		v.add("missing reply: %s", t.name)
	} else if replies[0].InReplyTo != t.thread || !strings.Contains(replies[0].Body, it.commit) {
		v.add("false reply: %s, fixed in %s in thread %d, got %v", t.name, it.commit, t.thread, replies[0])
	}
}

// started leaves out the undos, and the dispatches that were claimed but never got as far as a supervisor.
func (e *evidence) started() []dispatch {
	return where(e.dispatches, func(d dispatch) bool { return !d.undo && d.outcome != string(feedback.Abandoned) })
}

func (d dispatch) has(it item) bool {
	return slices.ContainsFunc(d.batch, func(given feedback.BatchItem) bool { return given.Item == it.id })
}

func (e *evidence) tries(it item) []dispatch {
	return where(e.started(), func(d dispatch) bool { return d.has(it) })
}

func (e *evidence) lastTry(it item) (last dispatch) {
	if tries := e.tries(it); len(tries) > 0 {
		last = tries[len(tries)-1]
	}
	return last
}

func (e *evidence) checkTheirs(v *verdict) {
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
}

// checkPushes looks at every head that the branch has had. A commit below one may be broken, if a repair round followed it.
func (e *evidence) checkPushes(v *verdict, run string) {
	for _, head := range e.heads[run] {
		switch found := where(e.branches[run], func(c commit) bool { return c.id == head }); {
		case len(found) == 0:
			v.add("branch rewritten: %s is no longer on %s", head, run)
		case !found[0].verified && !found[0].isRevert() && !slices.Contains(e.theirs, foreignCommit{run, head}):
			v.add("unverified push: %s on %s", head, run)
		}
	}
}

// checkAgents takes an agent to be alive from its first note to its last.
func (e *evidence) checkAgents(v *verdict) {
	last := map[note]int{}
	for at, n := range e.journal {
		n.what = ""
		last[n] = at
	}
	// A dispatch allows one agent, and one more for its repair round.
	unused := map[note]bool{}
	for _, d := range e.started() {
		unused[note{what: "start", job: d.id}], unused[note{what: "repair", job: d.id}] = true, true
	}
	var alive []note
	for at, n := range e.journal {
		if n.what != "start" && n.what != "repair" {
			continue
		}
		turn := note{what: n.what, job: n.job}
		n.what = ""
		alive = where(alive, func(other note) bool { return last[other] > at })
		for _, other := range where(alive, func(other note) bool { return other.run == n.run }) {
			v.add("two agents: %s and %s on %s", other.job, n.job, n.run)
		}
		if alive = append(alive, n); len(alive) > maxConcurrent {
			v.add("too many agents: %v", alive)
		}
		// This ties the cap, which is checked on the product's own times, to what really ran.
		if !unused[turn] {
			v.add("uncounted agent: no dispatch allows this %s of %s", turn.what, n.job)
		}
		delete(unused, turn)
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
