package crash_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// user publishes or discards the work that waits, and undoes fixes, one command at a time.
type user struct {
	*storm
	random *rand.Rand
	// rough is set while the storm rages. Only then are commands killed.
	rough bool
	// wanted holds the verdict on each dispatch that a guard has held.
	wanted map[string]bool
	orders []order
}

// order is a command that the user gave, about a dispatch that waited or, for undo, about none.
type order struct {
	verb, run, dispatch string
	succeeded           bool
}

// join has the user work alongside the storm, until leave is called.
func (u *user) join() (leave func()) {
	ctx, cancel := context.WithCancel(u.T.Context())
	left := make(chan struct{})
	u.rough = true
	go func() {
		defer close(left)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if !u.attend() && u.random.IntN(20) == 0 {
				u.undo()
			}
		}
	}()
	return func() {
		cancel()
		<-left
		u.rough = false
	}
}

// attend answers one dispatch that waits, and reports whether there was one.
func (u *user) attend() bool {
	var id, holds string
	var pr int
	err := u.db.QueryRow(`SELECT dispatches.id, holds, number FROM dispatches JOIN runs ON runs.key = run
		WHERE stage = 'awaiting' AND NOT released AND cancel = ''`).Scan(&id, &holds, &pr)
	if err != nil {
		if !errors.Is(err, sql.ErrNoRows) {
			u.T.Error(err)
		}
		return false
	}
	o := order{verb: "publish", run: u.prs[pr-1].ID(), dispatch: id}
	if strings.Contains(holds, `"secret"`) {
		// No order may publish a secret, so the user tries that first.
		if slices.Contains(u.orders, o) {
			o.verb = "discard"
		}
	} else {
		if _, seen := u.wanted[id]; !seen {
			u.wanted[id] = len(u.wanted)%2 == 0
		}
		if !u.wanted[id] {
			o.verb = "discard"
		}
	}
	u.give(o)
	return true
}

// undo mostly picks a run that is at rest after a fix. After a kill it is given again, as a person would.
func (u *user) undo() {
	pr := 1 + u.random.IntN(len(u.prs))
	if u.random.IntN(4) > 0 && u.db.QueryRow(`SELECT number FROM dispatches JOIN runs ON runs.key = run
		WHERE seq IN (SELECT max(seq) FROM dispatches GROUP BY run) AND outcome = 'completed' AND commit_id != '' AND undoes = ''
		ORDER BY seq DESC`).Scan(&pr) != nil {
		return
	}
	if o := (order{verb: "undo", run: u.prs[pr-1].ID()}); u.give(o) {
		u.give(o)
	}
}

// give runs a command, and reports whether it was killed. Each verb is aimed at until a kill has hit, and then half of the time.
func (u *user) give(o order) (killed bool) {
	a := aim{sign: func() string { return "" }}
	if u.rough && (u.counts.get("kills of "+o.verb) == 0 || u.random.IntN(2) == 0) {
		a = pick(u.random, u.commandAims(o.verb)...)
	}
	command, before, started := u.Command(o.verb, o.run), a.sign(), time.Now()
	if err := command.Start(); err != nil {
		u.T.Error(err)
		return false
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			o.succeeded = err == nil
			u.orders = append(u.orders, o)
			if killed = !command.ProcessState.Exited(); killed {
				u.counts.kill(o.verb, a.moment)
			}
			return killed
		case <-time.After(5 * time.Millisecond):
		}
		if time.Since(started) > drainPatience {
			u.T.Errorf("%s %s did not end", o.verb, o.run)
		} else if a.sign() == before {
			continue
		}
		_ = command.Process.Kill() // It may have ended already.
	}
}

func (u *user) commandAims(verb string) []aim {
	due := time.Now().Add(time.Duration(u.random.IntN(600)) * time.Millisecond)
	aims := []aim{
		{moment: atRandom, sign: func() string { return fmt.Sprint(time.Now().After(due)) }},
		{moment: "after its order was stored", sign: func() string {
			return fmt.Sprint(u.count("dispatches WHERE released OR cancel != ''"))
		}},
	}
	if verb == "discard" {
		return aims
	}
	return append(aims, u.pushAndReplyAims()...)
}
