package threads

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

type files = map[string]string

var (
	nothing = []string{}
	told    = []string{"escalate_guidance"}
	ready   = []string{"ready_to_merge"}
)

// fixedStory is a world in auto mode, in which the agent fixes a bot's comments on a.txt and b.txt in one commit.
type fixedStory struct {
	*world.World
	first *fixtures.Comment
	start string
}

func commented(t *testing.T) fixedStory {
	s := fixedStory{World: world.New(t)}
	s.Auto(nil)
	s.start = s.PR.Push(files{"a.txt": "a\n", "b.txt": "b\n"})
	s.first = s.PR.Inline(fixtures.Post{Author: "coderabbitai", Bot: true, Path: "a.txt", Body: "Close the file."})
	s.PR.Inline(fixtures.Post{Author: "coderabbitai", Bot: true, Path: "b.txt", Body: "Check the bounds."})
	s.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: "echo closed >> a.txt; echo checked >> b.txt"})
	return s
}

func fixed(t *testing.T) fixedStory {
	s := commented(t)
	s.Tick()
	s.Equal(s.Statuses(), "addressed addressed")
	return s
}

var squashed = files{"a.txt": "a\nclosed\n", "b.txt": "b\nchecked\n", "mine.txt": "mine\n"}

func (s fixedStory) approve() {
	s.PR.Review("APPROVED", fixtures.Post{})
	s.PR.Check(fixtures.CheckSpec{Name: "build", Result: "success"})
}

func TestAFixThatIsForcePushedAwayIsToldOnceAndMayComeBack(t *testing.T) {
	s := fixed(t)
	head := s.PR.ForcePush(files{"mine.txt": "mine\n"})
	s.approve()
	s.Equal(s.Tick(), told)
	s.Equal(s.Tick(), nothing)
	s.Equal([]any{s.Statuses(), len(s.Agent.Calls()), s.PR.Head()}, []any{"held held", 1, head})
	s.Contains(s.Item(s.first).Reason, "is no longer on the pull request")

	s.Do("review", "ignore", s.ID(s.first))
	s.PR.ForcePush(squashed)
	s.Equal(s.Tick(), nothing)
	s.Equal(s.Statuses(), "ignored addressed")
}

func TestARevertOfOneFileLosesItsItemInAssistModeToo(t *testing.T) {
	s := fixed(t)
	s.Policy(nil)
	s.PR.Push(files{"a.txt": "a\n"})
	s.Do("operator", "--once", "--dry-run")
	s.Equal(s.Statuses(), "addressed addressed")
	s.Do("review", "sync")
	s.Equal(s.Statuses(), "held addressed")

	s.PR.Push(files{"a.txt": "a\nsomething else\n"})
	s.Equal(s.Tick(), told)
	s.Equal(s.Statuses(), "held addressed")
}

func TestALostFixIsMadeAgainWhenAsked(t *testing.T) {
	s := fixed(t)
	s.PR.Push(files{"a.txt": "a\n"})
	s.Tick()
	s.Do("review", "approve", s.ID(s.first))
	s.Tick()
	s.Tick()
	s.Equal([]any{s.Statuses(), s.Item(s.first).Commit}, []any{"addressed addressed", s.PR.Head()})
}

func TestASquashLosesNothingAndIsCheckedOnce(t *testing.T) {
	s := fixed(t)
	s.PR.ForcePush(squashed)
	s.approve()
	s.Equal(s.Tick(), ready)
	s.Equal(s.Statuses(), "addressed addressed")

	trace := s.WriteFile("trace", "")
	tick := s.Command("operator", "--once")
	tick.Env = append(tick.Env, "PATH="+tracingGit(s.World, trace))
	s.StartCommand(tick).Exit(0)
	calls, err := os.ReadFile(trace)
	s.Check(err)
	s.Equal(string(calls), "")
}

// tracingGit returns a PATH whose git only notes that it was called.
func tracingGit(w *world.World, trace string) string {
	git := w.WriteFile("tracing/git", "#!/bin/sh\necho \"$@\" >> '"+trace+"'\nexit 1\n")
	w.Check(os.Chmod(git, 0o700))
	return filepath.Dir(git) + ":" + os.Getenv("PATH")
}

func TestACheckThatFailsChangesNothingAndDelaysReadyToMergeForAWhile(t *testing.T) {
	s := fixed(t)
	s.PR.ForcePush(files{"mine.txt": "mine\n"})
	s.approve()
	broken := func() []string {
		tick := s.Command("operator", "--once", "--json")
		tick.Env = append(tick.Env, "PATH="+tracingGit(s.World, os.DevNull))
		return s.StartCommand(tick).Exit(0).Alerts()
	}
	for range 4 {
		s.Equal(broken(), nothing)
	}
	s.Contains(s.Do("explain", world.Run), "yet to be checked")
	s.Equal([]any{broken(), s.Statuses()}, []any{ready, "addressed addressed"})
	s.Equal([]any{s.Tick(), s.Statuses()}, []any{told, "held held"})
}

func TestOurOwnPushProvesNoMoreThanItsBase(t *testing.T) {
	s := fixed(t)
	s.Comment("Add a test.")
	tick := s.MidRun(fixtures.AgentScript{})
	s.PR.Push(files{"a.txt": "a\n"})
	s.Agent.Release()
	tick.Exit(0)
	s.Tick()
	s.Equal(s.Statuses(), "held addressed addressed")
}

func TestOurOwnUndoIsNoLoss(t *testing.T) {
	s := fixed(t)
	s.Do("undo", world.Run)
	s.PR.Push(files{"mine.txt": "mine\n"})
	s.Tick()
	s.Contains(s.Item(s.first).Reason, "you undid its fix")
}

func TestALateReplyAboutASquashedFixIsPosted(t *testing.T) {
	s := commented(t)
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, Count: -1})
	s.Tick()
	s.PR.ForcePush(files{"a.txt": "a\nclosed\n"})
	s.GitHub.ClearFaults()
	s.Tick()
	s.Equal([]any{s.Statuses(), s.first.Resolved(), len(s.PR.Posted())}, []any{"addressed held", true, 1})
}

func TestAFixInTheUsersCheckoutIsCheckedThere(t *testing.T) {
	s := commented(t)
	dir := filepath.Join(s.Dir, "mine")
	clone := exec.CommandContext(t.Context(), "git", "clone", "-q", "--branch", "pr-1", s.PR.GitDir(), dir)
	clone.Env = s.Command().Env
	s.Check(clone.Run())
	s.Do("track", world.Run, "--worktree", dir)
	s.Tick()
	s.Equal(s.Statuses(), "addressed addressed")

	s.WriteFile("mine/a.txt", "my edit\n")
	s.PR.ForcePush(files{"b.txt": "b\nchecked\n"})
	s.Equal([]any{s.Tick(), s.Statuses()}, []any{told, "held addressed"})
	edit, err := os.ReadFile(dir + "/a.txt")
	s.Check(err)
	s.Equal(string(edit), "my edit\n")
}

func TestALaterFixThatTakesAnEarlierOneAwayIsTold(t *testing.T) {
	s := fixed(t)
	s.PR.Inline(fixtures.Post{Path: "b.txt", Body: "Name the bound."})
	s.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: "echo a > a.txt; echo named >> b.txt"})
	s.Equal(append(s.Tick(), s.Tick()...), told)
	s.Equal(s.Statuses(), "held addressed addressed")
}
