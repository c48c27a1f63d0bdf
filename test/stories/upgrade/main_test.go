// Package upgrade tells how a home that a released binary left in mid-work carries on under
// this one. Clones and job folders hold absolute paths, so the home cannot be frozen as
// test data: the release is built from the project's history, and makes it anew.
package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const release = "7e6fa02a2fab1616b694a5f34cfc98deb87d892b"

// story is a world in which the release is installed, until upgrade.
type story struct {
	*world.World
	current string
}

func begin(t *testing.T) story {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out building the release")
	}
	const root = "../../.."
	if err := exec.Command("git", "-C", root, "cat-file", "-e", release).Run(); err != nil {
		t.Skipf("the release, commit %.7s, is not in this copy of the project; use a clone with its whole history", release)
	}
	w := world.New(t)
	s := story{w, w.Binary}
	s.Binary = filepath.Join(s.Dir, "bin", "reviewloop")
	source, archive := t.TempDir(), filepath.Join(t.TempDir(), "release.tar")
	s.run(root, nil, "git", "archive", "--output", archive, release)
	s.run(source, nil, "tar", "-xf", archive)
	// Without the temporary path in it, the build is cached.
	s.run(source, nil, "go", "build", "-trimpath", "-buildvcs=false", "-o", s.Binary, "./cmd/reviewloop")
	return s
}

// upgrade puts the current binary in the release's place, as a package manager would.
func (s story) upgrade() {
	s.T.Helper()
	s.Check(os.Remove(s.Binary))
	s.Check(os.Symlink(s.current, s.Binary))
}

func (s story) run(dir string, env []string, program string, args ...string) string {
	s.T.Helper()
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, env
	out, err := command.CombinedOutput()
	if err != nil {
		s.T.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s story) git(dir string, args ...string) string {
	s.T.Helper()
	return s.run(dir, s.Env, "git", args...)
}

// pull is a pull request, with the reviewer's comments on it.
type pull struct {
	*fixtures.PR
	comments []*fixtures.Comment
}

// open opens a pull request with one comment.
func (s story) open(branch string) *pull {
	p := &pull{PR: s.Repo.OpenPR(fixtures.PRSpec{Branch: branch})}
	p.comment("Check the error.")
	return p
}

func (p *pull) comment(body string) {
	p.comments = append(p.comments, p.Inline(fixtures.Post{Body: body, Line: len(p.comments) + 1}))
}

// calls lists the agent's starts on a pull request.
func (s story) calls(p *pull) (calls []fixtures.AgentCall) {
	for _, call := range s.Agent.Calls() {
		if call.Run == p.ID() {
			calls = append(calls, call)
		}
	}
	return calls
}

// worktree is where the agent last worked on a pull request.
func (s story) worktree(p *pull) string {
	calls := s.calls(p)
	return calls[len(calls)-1].Dir
}

// fixedOnce ends the story unless each comment has one fix on the branch, and one reply that names it.
func (s story) fixedOnce(p *pull) {
	s.T.Helper()
	posted := p.Posted()
	fixes := strings.Fields(p.Git("rev-list", "--reverse", p.Head(), "--", "fix.txt"))
	s.Equal([]any{p.ID(), len(fixes), len(posted)}, []any{p.ID(), len(p.comments), len(p.comments)})
	for i, comment := range p.comments {
		item := s.Item(comment)
		s.Equal([]any{string(item.Status), item.Commit, posted[i].InReplyTo}, []any{"addressed", fixes[i], comment.ID})
		s.Contains(posted[i].Body, fixes[i])
	}
}
