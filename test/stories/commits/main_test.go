// Package commits tells the stories of how a fix is committed, repaired and carried on.
package commits

import (
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/devserver"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type (
	keys   = world.Keys
	files  = map[string]string
	script = fixtures.AgentScript
)

// story is a world in auto mode.
type story struct {
	*world.World
	// head is where the pull request's branch began.
	head string
}

func begin(t *testing.T, policy keys) story {
	t.Helper()
	w := world.New(t)
	w.Auto(policy)
	return story{w, w.PR.Head()}
}

// beginWithWorker has a worker with that policy do the jobs. It also returns the keys that send them there.
func beginWithWorker(t *testing.T, worker keys) (story, keys) {
	t.Helper()
	s, server := begin(t, nil), devserver.New(t)
	server.Start()
	s.StartWorker("worker", world.Temporal(server.Address, worker))
	return s, world.Temporal(server.Address, nil)
}

func localAndOnAWorker(t *testing.T, policy keys, tell func(story)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { tell(begin(t, policy)) })
	t.Run("worker", func(t *testing.T) {
		s, temporal := beginWithWorker(t, policy)
		s.Auto(temporal)
		tell(s)
	})
}

func with(policy, more keys) keys {
	policy = maps.Clone(policy)
	maps.Copy(policy, more)
	return policy
}

func (s story) sh(script string) {
	s.T.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = s.Dir, s.Env
	if out, err := command.CombinedOutput(); err != nil {
		s.T.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// push has the user run a script in a fresh clone of the branch, and push its commits.
func (s story) push(script string) string {
	s.T.Helper()
	s.sh(`rm -rf mine; git clone -qb pr-1 "` + s.PR.GitDir() + `" mine; cd mine; ` + script + `; git push -q`)
	return s.PR.Head()
}

// pushed describes the commits since a head, oldest first, in a format of `git log`.
func (s story) pushed(since, format string) []string {
	s.T.Helper()
	out := s.PR.Git("-c", "gpg.ssh.allowedSignersFile="+filepath.Join(s.Dir, "signers"), "log", "--reverse", "--format="+format+"%x00", s.PR.Head(), "--not", since)
	var commits []string
	for commit := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		commits = append(commits, strings.TrimSpace(commit))
	}
	return commits
}

// filesPushed lists the files that each commit since a head changes.
func (s story) filesPushed(since string) (changed [][]string) {
	s.T.Helper()
	for _, commit := range s.pushed(since, "%H") {
		changed = append(changed, strings.Fields(s.PR.Git("show", "--format=", "--name-only", "--no-renames", commit)))
	}
	return changed
}
