// Package dispatch tells the stories of a dispatch: the agent, git, replies, limits and stepping in.
package dispatch

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type (
	keys   = world.Keys
	script = fixtures.AgentScript
	files  = map[string]string
)

// story is a world in auto mode.
type story struct{ *world.World }

func begin(t *testing.T, policy keys) story {
	t.Helper()
	s := story{world.New(t)}
	s.Auto(policy)
	return s
}

// order dispatches what is new without waiting out a backoff, and returns all that was printed.
func (s story) order(exit int) string {
	s.T.Helper()
	p := s.Start("review", "sync", "--dispatch").Exit(exit)
	return p.Out() + p.Err()
}

// finish lets a waiting agent go on, and returns how its dispatch was settled.
func (s story) finish(tick *world.Process) string {
	s.T.Helper()
	s.Agent.Release()
	return tick.Exit(0).Out()
}

// untilEdited waits until the scripted agent has made its edit, and returns its worktree.
func (s story) untilEdited() string {
	s.T.Helper()
	dir := s.lastCall().Dir
	s.Until("the agent's edit", func() bool { return read(dir, "fix.txt") != "" })
	return dir
}

func (s story) lastCall() fixtures.AgentCall {
	calls := s.Agent.Calls()
	return calls[len(calls)-1]
}

func (s story) git(dir string, args ...string) string {
	s.T.Helper()
	command := exec.Command("git", args...)
	command.Dir, command.Env = dir, s.Env
	out, err := command.CombinedOutput()
	if err != nil {
		s.T.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// clone is reviewloop's own clone.
func (s story) clone() string {
	s.T.Helper()
	found, err := filepath.Glob(filepath.Join(s.Home, "*", "clones", "*.git"))
	s.Check(err)
	s.Equal(len(found), 1)
	return found[0]
}

func (s story) backups(repository string) []string {
	s.T.Helper()
	return strings.Fields(s.git(repository, "for-each-ref", "--format=%(refname)", "refs/reviewloop/backup"))
}

// keptTheFix ends the story unless the repository's only backup holds the agent's edit.
func (s story) keptTheFix(repository string) {
	s.T.Helper()
	refs := s.backups(repository)
	s.Equal(len(refs), 1)
	s.Contains(s.git(repository, "show", refs[0]+":fix.txt"), "fix ")
}

// checkout gives the user a checkout of the pull request, and tracks the run in it.
func (s story) checkout() string {
	s.T.Helper()
	dir := filepath.Join(s.Dir, "mine")
	s.git(s.Dir, "clone", "--quiet", "--branch", "pr-1", s.Repo.CloneURL, dir)
	s.Do("track", world.Run, "--worktree", dir)
	return dir
}

// age moves the times in a column of the database back, as if that long had passed.
func (s story) age(table, column string, by time.Duration) {
	s.T.Helper()
	found, err := filepath.Glob(filepath.Join(s.Home, "*.db"))
	s.Check(err)
	db, err := sql.Open("sqlite", found[0])
	s.Check(err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprintf("UPDATE %s SET %s = %[2]s - ?", table, column), by.Milliseconds())
	s.Check(err)
}

func filesOf(pr *fixtures.PR) []string {
	return strings.Fields(pr.Git("ls-tree", "-r", "--name-only", pr.Head()))
}

// read returns a file's text, or "" if it is missing.
func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}
