package crash_test

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func (e *evidence) ordered(verb string, d dispatch) bool {
	return slices.ContainsFunc(e.orders, func(o order) bool { return o.verb == verb && o.dispatch == d.id })
}

// checkWaiting sees that only the user's word ends the waiting, and that nothing lets a secret out.
func (e *evidence) checkWaiting(v *verdict) {
	for _, d := range e.dispatches {
		if d.outcome == string(feedback.Discarded) && !e.ordered("discard", d) {
			v.add("unasked discard: %s", d.id)
		}
	}
	if strings.Contains(e.public, secret) {
		v.add("secret leaked: it is in a git object or a reply on GitHub")
	}
}

// checkKept sees that a dispatch that pushed nothing has kept all that its agent is known to have written.
func (e *evidence) checkKept(v *verdict, d dispatch) {
	noted := func(what string) bool {
		return slices.ContainsFunc(e.journal, func(n note) bool { return n.job == d.id && n.what == what })
	}
	if d.outcome == string(feedback.Completed) || !noted("alive") {
		return
	}
	var written []string
	for _, it := range where(e.items, d.has) {
		if name := taskName.FindString(it.body); !strings.HasSuffix(name, "-hopeless") {
			written = append(written, name)
		}
	}
	if noted("repair") {
		written = append(written, "repair-"+d.id)
	}
	if lost := where(written, func(file string) bool { return !slices.Contains(d.kept, file) }); len(lost) > 0 {
		v.add("work lost: the backup of %s lacks %v: %s", d.id, lost, d.reason)
	}
}
