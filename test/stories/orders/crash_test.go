package orders

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// The steps of an order, each as the write to the database that records it.
const (
	storing   = `UPDATE OF orders ON runs WHEN new.orders LIKE '%"open"%'`
	taking    = `UPDATE OF orders ON runs WHEN new.orders LIKE '%"taken"%'`
	claiming  = `INSERT ON dispatches`
	settling  = `UPDATE OF stage ON dispatches WHEN new.stage = 'settled'`
	closing   = `UPDATE OF orders ON runs WHEN old.orders LIKE '%"open"%' AND new.orders NOT LIKE '%"open"%'`
	reacting  = `UPDATE OF attempts ON outbox WHEN new.payload LIKE '%"react"%'`
	recording = `UPDATE OF done ON outbox WHEN new.payload LIKE '%"react"%'`
)

// killBefore runs an operator up to a step, and kills it there. A trigger keeps the step from being stored, and tells of it in the log.
func (s story) killBefore(step string) {
	s.T.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.Home, "reviewloop.db")+"?_pragma=busy_timeout(30000)")
	s.Check(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TRIGGER barrier BEFORE ` + step + ` BEGIN SELECT RAISE(ABORT, 'the barrier was reached'); END`)
	s.Check(err)
	// Without this, the operator would take the barrier for the order's failure, and record that.
	_, err = db.Exec(`CREATE TRIGGER no_failure BEFORE INSERT ON outbox WHEN new.payload LIKE '%barrier%' BEGIN SELECT RAISE(ABORT, 'the barrier was reached'); END`)
	s.Check(err)
	operator := s.Start("operator")
	s.Until("the step "+step, func() bool { return strings.Contains(operator.Err(), "the barrier was reached") })
	operator.Kill()
	_, err = db.Exec(`DROP TRIGGER barrier; DROP TRIGGER no_failure`)
	s.Check(err)
}

func TestAnOrderRunsOnceWithAKillBeforeEachOfItsSteps(t *testing.T) {
	assist := func(t *testing.T) story { return begin(t, nil) }
	fixed := func(t *testing.T) story { return begin(t, keys{"feedback.mode": "auto"}) }
	failing := func(t *testing.T) story {
		s := begin(t, nil)
		s.Agent.Script(script{NoEdit: true, Exit: 1})
		return s
	}
	for _, row := range []struct {
		name, order string
		begin       func(*testing.T) story
		steps       []string
		want        string
	}{
		{"fix", "fix Wrap it.", assist, []string{storing, taking, claiming, settling, closing}, "addressed addressed, 1 agent, 1 commit, 1 reply"},
		{"a fix that fails", "fix", failing, []string{closing}, "new, 1 agent, 0 commit, 0 reply"},
		{"revise", "fix Wrap it.", beginWaiting, []string{taking, settling, claiming, closing}, "queued queued, 2 agent, 0 commit, 0 reply"},
		{"publish", "publish", beginWaiting, []string{taking, settling, closing}, "addressed, 1 agent, 1 commit, 1 reply"},
		{"discard", "discard", beginWaiting, []string{taking, settling, closing}, "held, 1 agent, 0 commit, 0 reply"},
		{"undo", "undo", fixed, []string{taking, claiming, settling, closing}, "held, 1 agent, 2 commit, 2 reply"},
		{"pause", "pause", assist, []string{closing, reacting, recording}, "new, 0 agent, 0 commit, 0 reply"},
	} {
		t.Run(row.name, func(t *testing.T) {
			s := row.begin(t)
			order := s.say("/reviewloop " + row.order)
			for _, step := range row.steps {
				s.killBefore(step)
			}
			s.Lacks(s.tick(), "not carried out")
			s.Equal(fmt.Sprintf("%s, %d agent, %s commit, %d reply", s.Statuses(), len(s.Agent.Calls()), s.commits(), len(s.PR.Posted())), row.want)
			s.Equal([]any{order.Reactions(), s.Tick()}, []any{accepted, []string{}})
		})
	}
}
