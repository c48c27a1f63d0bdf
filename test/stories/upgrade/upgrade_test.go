package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// midWork is what the release leaves behind, each on a pull request of its own.
type midWork struct {
	inCheckout *pull // was fixed once, in the user's own checkout
	failed     *pull // is held after an attempt whose work is kept as backup
	awaiting   *pull // has a fix that waits for publish
	unreplied  *pull // has its fix pushed, and its reply unsent
	running    *pull // has an agent at work, under the release's supervisor
	finished   *pull // has a job that ended while no operator ran

	checkout, backup string
}

func (m midWork) all() []*pull {
	return []*pull{m.inCheckout, m.failed, m.awaiting, m.unreplied, m.running, m.finished}
}

func (s story) policy(publish string) {
	s.Auto(world.Keys{"feedback.publish": publish, "feedback.max_attempts": 1, "agent.verify": []string{"test -s fix.txt"}})
}

func (s story) leaveMidWork() (m midWork) {
	s.policy("auto")
	m.inCheckout, m.checkout = s.open("in-checkout"), filepath.Join(s.Dir, "mine")
	s.git(s.Dir, "clone", "--quiet", "--branch", "in-checkout", s.Repo.CloneURL, m.checkout)
	s.Do("track", m.inCheckout.ID(), "--worktree", m.checkout)
	s.Tick()

	m.failed = s.open("failed")
	s.Agent.Script(fixtures.AgentScript{Shell: "echo half done > draft.txt", Exit: 1})
	m.backup = regexp.MustCompile(`refs/reviewloop/backup/[\w-]+`).FindString(s.StartTick().Exit(0).Out())
	s.Agent.Script(fixtures.AgentScript{})

	s.policy("ask")
	m.awaiting = s.open("awaiting")
	s.Tick()
	s.policy("auto")

	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, Count: -1})
	m.unreplied = s.open("unreplied")
	s.Tick()

	m.running = s.open("running")
	s.MidRun(fixtures.AgentScript{Shell: "echo thinking"}).Kill()

	// Releasing this agent would release the one above too, so it waits for a file.
	m.finished = s.open("finished")
	s.Agent.Script(fixtures.AgentScript{Shell: `while [ -d "$HOME" ] && [ ! -e "$HOME/finish" ]; do sleep 0.1; done`})
	tick := s.StartTick()
	s.Until("the agent to start", func() bool { return len(s.calls(m.finished)) == 1 })
	tick.Kill()
	s.WriteFile("finish", "")
	s.Do("logs", "-f", m.finished.ID()) // It ends with the job.
	s.Agent.Script(fixtures.AgentScript{})
	return m
}

func TestAHomeThatTheReleaseLeftInMidWorkCarriesOn(t *testing.T) {
	s := begin(t)
	m := s.leaveMidWork()
	s.Equal(s.Statuses(), "addressed held queued addressed queued queued")
	s.Equal(m.unreplied.Posted(), []fixtures.Posted{})
	items, unpublished, needing := s.Items(), m.awaiting.Head(), s.needingYou()

	s.upgrade()
	s.Equal([]any{s.Items(), s.needingYou(), len(needing)}, []any{items, needing, 2})
	logs := s.Start("logs", "-f", m.running.ID())
	s.Until("the running agent's words", func() bool { return strings.Contains(logs.Out(), "thinking") })

	s.GitHub.ClearFaults()
	operator := s.Start("operator", "--json")
	s.Until("the replies that were due", func() bool { return len(m.unreplied.Posted()) > 0 && len(m.finished.Posted()) > 0 })
	s.Equal(s.Statuses(), "addressed held queued addressed queued addressed")
	s.Agent.Release()
	logs.Exit(0)
	s.Until("the running agent's reply", func() bool { return len(m.running.Posted()) > 0 })
	s.Check(operator.Process.Signal(os.Interrupt))
	s.Equal(operator.Exit(0).Alerts(), []string{}) // The release has alerted the held item and the waiting fix.

	s.Equal(m.awaiting.Head(), unpublished)
	s.Contains(s.Do("diff", m.awaiting.ID()), "+fix ")
	theirs := m.awaiting.Push(map[string]string{"theirs.txt": "theirs\n"})
	s.Do("publish", m.awaiting.ID())
	s.Equal(m.awaiting.Git("rev-parse", m.awaiting.Head()+"^"), theirs)
	s.Equal([]any{s.Statuses(), len(s.Agent.Calls())}, []any{"addressed held addressed addressed addressed addressed", len(m.all())})
	s.keptTheBackup(m)

	s.fixesMore(m)
	s.keptTheBackup(m)
	s.Equal(s.git(m.checkout, "rev-parse", "HEAD")+s.git(m.checkout, "status", "--porcelain"), m.inCheckout.Head())
	s.Equal(s.Status().Problems, []string{})
}

func (s story) needingYou() (runs []string) {
	for _, run := range s.Status().Runs {
		if run.NeedsYou {
			runs = append(runs, run.ID)
		}
	}
	return runs
}

// fixesMore has every run fixed once more, in the worktree that the release used.
func (s story) fixesMore(m midWork) {
	s.T.Helper()
	s.Do("review", "approve", s.ID(m.failed.comments[0]))
	for _, p := range m.all() {
		if p != m.failed {
			p.comment("Close the file.")
		}
	}
	s.Until("the further fixes", func() bool {
		s.Tick()
		return !strings.Contains(s.Statuses(), "new")
	})
	s.Equal(s.Tick(), []string{})
	for _, p := range m.all() {
		s.fixedOnce(p)
		calls := s.calls(p)
		s.Equal([]any{len(calls), s.worktree(p)}, []any{2, calls[0].Dir})
	}
}

func (s story) keptTheBackup(m midWork) {
	s.T.Helper()
	s.Contains(m.backup, "backup") // Git would take ":draft.txt" for a file in the index.
	s.Equal(s.git(s.worktree(m.failed), "show", m.backup+":draft.txt"), "half done")
}
