// Package orders tells the stories of a user who steers reviewloop by comments on GitHub.
package orders

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type (
	keys   = world.Keys
	script = fixtures.AgentScript
)

var accepted, refused = []string{"EYES"}, []string{"CONFUSED"}

// story is a world in assist mode that has alerted a reviewer's comment.
type story struct {
	*world.World
	comment *fixtures.Comment
	start   string
	alert   string
}

func begin(t *testing.T, policy keys) story {
	t.Helper()
	s := story{World: world.New(t)}
	s.Policy(policy)
	s.start, s.comment = s.PR.Head(), s.Comment("Check the error.")
	s.alert = s.tick()
	return s
}

// beginWaiting goes on until the fix waits to be published.
func beginWaiting(t *testing.T) story {
	t.Helper()
	return begin(t, keys{"feedback.mode": "auto", "feedback.publish": "ask"})
}

func mine(body string) fixtures.Post { return fixtures.Post{Author: fixtures.Viewer, Body: body} }

func (s story) say(body string) *fixtures.Comment { return s.PR.Comment(mine(body)) }

// tick returns what a tick printed.
func (s story) tick() string {
	s.T.Helper()
	return s.StartTick().Exit(0).Out()
}

func (s story) status() string { return string(s.Item(s.comment).Status) }

func (s story) commits() string { return s.PR.Git("rev-list", "--count", s.start+".."+s.PR.Head()) }
