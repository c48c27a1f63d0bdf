package crash_test

import (
	"slices"
	"time"
)

// kind is something that every storm must meet, or the checks about it would pass on nothing.
type kind struct {
	name string
	// manner is that of a task that can bring it about.
	manner string
	// rows selects it in the database. Without them, it is a line of the tally.
	rows string
}

var kinds = []kind{
	{"guarded fixes published", "guarded", "dispatches WHERE outcome = 'completed' AND holds LIKE '%guard:%'"},
	{"guarded fixes discarded", "guarded", "dispatches WHERE outcome = 'discarded' AND holds LIKE '%guard:%'"},
	{"leaks discarded", "leaky", `dispatches WHERE outcome = 'discarded' AND holds LIKE '%"secret"%'`},
	{"threads reopened", "plain", `outbox WHERE payload LIKE '%"reopen"%'`},
	{name: "kills of publish", manner: "guarded"},
	{name: "kills of discard", manner: "leaky"},
	{name: "kills of undo", manner: "plain"},
}

func (s *storm) met(k kind) int {
	if k.rows == "" {
		return s.counts.get(k.name)
	}
	return s.count(k.rows)
}

// meetEveryKind makes up for what chance has left out.
func (s *storm) meetEveryKind() {
	giveUp := time.Now().Add(drainPatience)
	for _, k := range kinds {
		for next := time.Now(); s.met(k) == 0; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(giveUp) {
				s.T.Errorf("the storm met no %s", k.name)
				break
			}
			if time.Now().After(next) {
				s.openBotThread(pick(s.events, s.prs...), k.manner)
				next = time.Now().Add(5 * time.Second)
			}
		}
	}
}

func (s *storm) countKinds() {
	for _, k := range slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool { return k.rows == "" }) {
		s.counts.add(k.name, s.met(k))
	}
}
