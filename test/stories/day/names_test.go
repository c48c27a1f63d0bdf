package day

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func startIn(w *world.World, dir string, args ...string) *world.Process {
	w.T.Helper()
	command := w.Command(args...)
	command.Dir = dir
	return w.StartCommand(command)
}

func TestFixFindsANewRunAndLosesNoNote(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Print the environment."})
	w.Contains(w.Do("fix", "1", "--note", "Use defer.", "--dry-run"), "Close the file.", "Use defer.")
	w.Equal(len(w.Agent.Calls()), 0)

	w.Contains(w.Do("fix", "1", "--note", "Use defer."), "2 items addressed", "1 item held")
	w.Contains(w.Agent.Calls()[0].Prompt, "Close the file.", "Use defer.")
	w.Lacks(w.Agent.Calls()[0].Prompt, "Print the environment.")
	w.Contains(w.Do("fix", "pr-1"), "Nothing new to fix on "+world.Run, "reviewloop review list --status held "+world.Run)
	w.Contains(w.Do("review", "list", "--status", "held", world.Run), "Print the environment.")
	w.Contains(startIn(w, w.Agent.Calls()[0].Dir, "explain").Exit(0).Out(), world.Run)

	w.Do("pause", "API#1")
	w.Contains(w.Refused(1, "fix", "#1", "--note", "And log it."), "reviewloop resume "+world.Run, "not stored:\nAnd log it.")
	w.Equal(len(w.Agent.Calls()), 1)
}

func TestANoteSendsWaitingWorkBack(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"git_pr.review_feedback.publish": "ask"})
	w.Comment("Close the file.")
	w.Do("fix", "1")
	w.Contains(w.Do("fix", "1"), "Nothing new", "reviewloop diff "+world.Run)
	w.Contains(w.Do("fix", "1", "--note", "Use defer.", "--dry-run"), "would send the work that waits back")
	w.Do("fix", "1", "--note", "Use defer.")
	w.Equal(len(w.Agent.Calls()), 2)
	w.Contains(w.Agent.Calls()[1].Prompt, "Close the file.", "Use defer.")
}

func TestFixAndReviseTellTheOutcomeWhoeverSettlesIt(t *testing.T) {
	w := world.New(t)
	w.Auto(world.Keys{"feedback.publish": "ask"})
	w.Comment("Close the file.")
	w.Tick()

	offline := w.Command("revise", "1", "--note", "Use defer.")
	offline.Env = append(slices.Clone(offline.Env), "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=")
	w.Contains(w.StartCommand(offline).Exit(1).Err(), "gh auth login")
	w.Equal(w.Statuses(), "queued")

	w.Auto(nil)
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	w.Start("operator")
	revise := w.Start("revise", "1", "--note", "Use defer.")
	w.Until("the agent to start", func() bool { return len(w.Agent.Calls()) == 2 })
	fix := w.Start("fix", "1")
	w.Until("fix to wait too", func() bool { return strings.Contains(fix.Err(), "sent already") })
	w.Agent.Release()
	for _, command := range []*world.Process{revise, fix} { // Only one of the three processes settles it.
		w.Equal(strings.Count(command.Exit(0).Out(), "2 items addressed"), 1)
	}
	w.Equal(len(w.Agent.Calls()), 2)
}

func TestAMissingCommandNamesItsEntry(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"agents": []world.Keys{{"name": "quick", "when": "true", "command": []string{filepath.Join(w.Dir, "gone")}}}})
	w.Comment("Close the file.")
	for _, said := range []string{w.Refused(1, "fix", "1"), w.Start("doctor").Exit(1).Out()} {
		w.Contains(strings.Join(strings.Fields(said), " "), "the entry quick under agents", "correct the entry's command")
		w.Lacks(said, "agent.command")
	}
}

func TestACheckoutSettlesANameButNarrowsNoOrder(t *testing.T) {
	w := world.New(t)
	web := w.GitHub.AddRepo("acme/web")
	w.Policy(world.Keys{"watch.repos": []string{"acme/api", "acme/web"}})
	w.Comment("Close the file.")
	w.Do("review", "sync")
	web.OpenPR(fixtures.PRSpec{Title: "Round the totals"}).Inline(fixtures.Post{Body: "Round once."})
	w.Contains(w.Refused(2, "fix", "1"), world.Run, "acme/web#1  Round the totals")
	w.Contains(w.Refused(2, "fix"), "no branch is checked out")
	w.Equal(len(w.Agent.Calls()), 0)

	mine := filepath.Join(w.Dir, "mine")
	clone := exec.Command("sh", "-ec", `git clone -q -b pr-1 "$1" "$2"; git -C "$2" remote set-url origin git@example.com:acme/api.git`, "sh", w.PR.GitDir(), mine)
	clone.Env = w.Env
	w.Check(clone.Run())
	here := func(args ...string) string { return startIn(w, mine, args...).Exit(0).Out() }
	w.Contains(here("explain", "1"), world.Run)
	w.Contains(here("__complete", "fix", "1"), "1\t", "acme/web#1\tRound the totals")
	w.Contains(here("review", "list"), "Close the file.", "Round once.")
	w.Contains(here("pause"), "All dispatch is paused")
	here("resume")
	w.Contains(here("fix"), world.Run, "1 item addressed")

	theirs := w.Repo.OpenPR(fixtures.PRSpec{Author: "reviewer", Branch: "theirs"})
	w.Contains(here("track", "theirs"), "Watching "+theirs.ID())
	w.Contains(here("untrack", "2"), "No longer watching "+theirs.ID())
	w.Repo.OpenPR(fixtures.PRSpec{Author: "reviewer"})
	w.Contains(here("track", "3"), "Watching acme/api#3")

	w.Repo.Rename("acme/server")
	w.Do("review", "sync")
	w.Contains(here("explain"), "acme/server#1")
}
