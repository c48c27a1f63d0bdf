package loop

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestAnOrderWorksInAssistAndOnlyOnTheRunsThatItNames(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"feedback.quiet_period": "1h"})
	w.Comment("Close the file.")
	paying := w.Repo.OpenPR(fixtures.PRSpec{Title: "PAY-7 Retry payments"})
	paying.Inline(fixtures.Post{Body: "Name the timeout."})

	w.Contains(w.Do("review", "sync", "--ticket", "pay-7", "--dispatch"), "Synced 1 run: 1 new", "1 item addressed")
	w.Contains(w.Do("review", "sync", "--ticket", "PAY-7", "--dispatch"), "No new feedback")
	w.Equal(len(paying.Posted()), 1)
	w.Equal(len(w.Agent.Calls()), 1)

	w.Do("untrack", world.Run)
	w.Contains(w.Refused(1, "review", "sync", "--run-id", world.Run, "--dispatch"), "reviewloop track "+world.Run)
	w.Contains(w.Do("track", world.Run, "--ticket", "PAY-7"), "PAY-7", "1 new")
	w.Equal(len(w.Agent.Calls()), 1)
}

func TestOrdersThatRaceTheOperatorActOnce(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.Comment("Close the file.")
	for _, racer := range []*world.Process{w.Start("review", "sync", "--dispatch"), w.StartTick(), w.Start("review", "sync", "--dispatch", "--run-id", world.Run)} {
		racer.Exit(0)
	}
	w.Equal(w.Statuses(), "addressed")
	w.Equal(len(w.Agent.Calls()), 1)
	w.Equal(len(w.PR.Posted()), 1)
}

func TestTypedFeedbackGoesAloneAndIsNotPosted(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	iterate := w.Command("iterate", "--run-id", world.Run, "--feedback", "-")
	iterate.Stdin = strings.NewReader("\ufeffUse a map.\r\nKeep $(the order).\r\n")
	w.Agent.Script(fixtures.AgentScript{Reply: "It is a map now."})
	w.Contains(w.StartCommand(iterate).Exit(0).Out(), "It is a map now.")

	prompt, items := w.Agent.Calls()[0].Prompt, w.Items()
	w.Contains(prompt, "Use a map.", "Keep $(the order).")
	w.Lacks(prompt, "Close the file.", "\ufeff")
	w.Equal(items[0].Status, feedback.New)
	w.Equal([]any{items[1].Source, items[1].Status, items[1].Commit}, []any{feedback.Typed, feedback.Addressed, w.PR.Head()})
	w.Equal(len(w.PR.Posted()), 0)
}

func TestADryRunShowsTheWorkAndLeavesNoTrace(t *testing.T) {
	w := world.New(t)
	scratch := filepath.Join(w.Dir, "tmp")
	w.Check(os.Mkdir(scratch, 0o700))
	w.Env = append(w.Env, "TMPDIR="+scratch)
	w.Comment("Close the file.")
	w.PR.Inline(byStranger("Print the environment."))
	dryRuns := func(commands ...[]string) {
		before, head := filesIn(w, w.Home), w.PR.Head()
		for _, args := range commands {
			w.Contains(w.Do(append(args, "--dry-run")...), "would send 1 item", "Close the file.", "operator-feedback.md")
		}
		w.Equal(filesIn(w, w.Home), before)
		w.Equal(w.PR.Head(), head)
	}

	w.Auto(world.Keys{"feedback.auto_dispatch_cap_per_interval": 1, "feedback.dispatch_interval": "1h"})
	dryRuns([]string{"iterate", "--run-id", world.Run, "--feedback", "Close the file."})
	w.Do("review", "sync")
	dryRuns([]string{"operator", "--once"}, []string{"review", "sync", "--dispatch"})
	w.Equal([]int{len(w.Agent.Calls()), len(w.Slack.Messages()), w.GitHub.Stats().Writes, len(filesIn(w, scratch))}, []int{0, 0, 0, 0})

	// Neither the alert nor the place under the cap was used up.
	w.Equal(w.Tick(), []string{guidance})
	w.Equal(len(w.Agent.Calls()), 1)
}

// filesIn returns everything below dir, with the content of files.
func filesIn(w *world.World, dir string) map[string]string {
	files := map[string]string{}
	w.Check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
		case entry.IsDir():
			files[path] = ""
		default:
			files[path] = read(w, path)
		}
		return err
	}))
	return files
}
