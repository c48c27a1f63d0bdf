// Package guards tells the stories between an agent's end and the push: what is held, mended and undone.
package guards

import (
	"cmp"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type (
	keys   = world.Keys
	script = fixtures.AgentScript
	files  = map[string]string
)

// story is a world in auto mode, in which a bot has commented on app.txt.
type story struct {
	*world.World
	comment *fixtures.Comment
	start   string
}

func begin(t *testing.T, policy keys, agent script) story {
	t.Helper()
	s := story{World: world.New(t)}
	s.Auto(policy)
	s.start = s.PR.Push(files{"app.txt": "app\n", "tests/test_app.sh": "exit 0\n", ".github/workflows/ci.yml": "on: push\n"})
	s.comment = s.PR.Inline(fixtures.Post{Author: "coderabbitai", Bot: true, Path: "app.txt", Body: "Close the file on every path."})
	agent.File = cmp.Or(agent.File, "app.txt")
	s.Agent.Script(agent)
	return s
}

// held runs a tick that must leave the work waiting, and returns all that it printed.
func (s story) held() string {
	s.T.Helper()
	tick := s.StartTick().Exit(0)
	s.Equal([]any{s.Statuses(), s.PR.Head(), len(s.PR.Posted()), len(tick.Alerts())}, []any{"queued", s.start, 0, 1})
	return tick.Out() + tick.Err()
}

// views returns what each command says about the run.
func (s story) views() []string {
	return []string{s.Do("status"), s.Do("status", "--json"), s.Do("explain", world.Run), s.Do("explain", world.Run, "--json"), s.Do("diff", world.Run)}
}
