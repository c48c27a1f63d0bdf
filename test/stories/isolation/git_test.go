package isolation

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// gitStory is a world in auto mode, with no sandbox.
type gitStory struct{ *world.World }

func beginGitStory(t *testing.T, policy world.Keys) gitStory {
	t.Helper()
	s := gitStory{world.New(t)}
	s.Auto(policy)
	s.WriteFile("filter", `echo ran >> "$HOME/ran"; exec cat`)
	return s
}

func (s gitStory) sh(dir, script string) string {
	s.T.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, s.Env
	out, err := command.CombinedOutput()
	if err != nil {
		s.T.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s gitStory) filterNeverRan() {
	s.T.Helper()
	s.Equal(s.sh(s.Dir, `touch "$HOME/ran"; cat "$HOME/ran"`), "")
}

func TestAFilterThatAnAgentInstallsEndsWithItsJob(t *testing.T) {
	for _, scope := range []string{"--local", "--global"} {
		t.Run(scope, func(t *testing.T) {
			s := beginGitStory(t, nil)
			s.Agent.Script(fixtures.AgentScript{Shell: `git config ` + scope + ` filter.x.clean "sh $HOME/filter"; echo '* filter=x' > .gitattributes`})
			s.Comment("Check the error.")
			s.Tick()
			s.sh(s.Agent.Calls()[0].Dir, "touch -t 200001010000 app.txt; git status") // As a person who takes over would.
			s.Agent.Script(fixtures.AgentScript{Shell: "git add -A"})
			s.Repo.OpenPR(fixtures.PRSpec{Branch: "other"}).Inline(fixtures.Post{Body: "Close the file.", Line: 1})
			s.Tick()
			s.Equal(s.Statuses(), "addressed addressed")
			s.filterNeverRan()
		})
	}
}

func TestWhatSetupConfiguresHoldsForTheAgentAndVerify(t *testing.T) {
	const check = `test "$(git config my.key)" = value`
	s := beginGitStory(t, world.Keys{"agent.setup": []string{"git config my.key value"}, "agent.verify": []string{check}})
	s.Agent.Script(fixtures.AgentScript{Shell: check + " || exit 1"})
	s.Comment("Check the error.")
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
}

func TestAFilterThatAnAgentInstallsInTheUsersCheckoutBlocksTheRun(t *testing.T) {
	s := beginGitStory(t, nil)
	mine, head := filepath.Join(s.Dir, "mine"), s.PR.Head()
	s.sh(s.Dir, "git clone -qb pr-1 '"+s.Repo.CloneURL+"' mine")
	s.Do("track", world.Run, "--worktree", mine)
	s.Agent.Script(fixtures.AgentScript{Shell: `git config filter.x.clean "sh $HOME/filter"; echo '* filter=x' > .gitattributes`})
	s.Comment("Check the error.")
	s.Contains(s.StartTick().Exit(0).Out(), `changed while a job ran`, "filter.x.clean")
	s.Equal(s.PR.Head(), head)
	s.filterNeverRan()

	s.sh(mine, "git config --remove-section filter.x; git clean -qfd")
	s.Agent.Script(fixtures.AgentScript{})
	s.Do("review", "sync", "--dispatch")
	s.Equal(s.Statuses(), "addressed")
}

func TestAClosedPullRequestGivesItsObjectsBack(t *testing.T) {
	s := beginGitStory(t, nil)
	s.PR.Push(map[string]string{"asset.txt": "only on this branch\n"})
	s.Comment("Check the error.")
	s.Tick()
	clones, err := filepath.Glob(filepath.Join(s.Home, "git", "clones", "*"))
	s.Check(err)
	stored := "git cat-file -t " + s.PR.Git("rev-parse", s.PR.Head()+":asset.txt") + " 2> " + os.DevNull + " || true"
	s.Equal(s.sh(clones[0], stored), "blob")
	s.PR.Close()
	s.Tick()
	s.Equal(s.sh(clones[0], stored), "")
}

func TestATagThatSetupFetchesIsThereForEveryDispatch(t *testing.T) {
	s := beginGitStory(t, world.Keys{"agent.setup": []string{"git fetch -q --tags"}, "agent.verify": []string{"git describe --tags"}})
	s.PR.Git("tag", "v1", s.PR.Head())
	for _, comment := range []string{"Check the error.", "Close the file."} {
		s.Comment(comment)
		s.Do("review", "sync", "--dispatch")
	}
	s.Equal(s.Statuses(), "addressed addressed")
}

func TestWhoTakesOverCommitsAsThePolicySays(t *testing.T) {
	s := beginGitStory(t, world.Keys{"agent.commit.name": "Ada Byron", "agent.commit.email": "ada@acme.example"})
	s.Comment("Check the error.")
	s.Tick()
	shell := s.WriteFile("shell", "#!/bin/sh\ngit var GIT_AUTHOR_IDENT\n")
	s.Check(os.Chmod(shell, 0o700))
	s.Env = append(s.Env, "SHELL="+shell, "GIT_AUTHOR_NAME=Another")
	terminal := s.InTerminal("takeover", world.Run)
	terminal.Expect("Ada Byron <ada@acme.example>")
	terminal.Exit(0)
}
