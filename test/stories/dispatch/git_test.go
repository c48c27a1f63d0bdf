package dispatch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestAFixIsReplayedOnAMovedHeadAndVerifiedAgain(t *testing.T) {
	s := begin(t, keys{"agent.verify": []string{`git rev-parse HEAD >> "$HOME/verified"`}})
	comment := s.Comment("Check the error.")
	s.PR.Push(files{"leaked.txt": "removed by a force-push\n"})
	tick := s.MidRun(script{Commit: true})
	s.PR.ForcePush(files{"rewritten.txt": "theirs\n"})
	theirs := s.PR.Push(files{"added.txt": "theirs\n"})
	s.finish(tick)

	head := s.PR.Head()
	s.Equal(s.PR.Git("rev-parse", head+"^"), theirs)
	s.Contains(strings.Join(filesOf(s.PR), " "), "added.txt", "fix.txt", "rewritten.txt")
	s.Lacks(strings.Join(filesOf(s.PR), " "), "leaked.txt")
	verified := strings.Fields(read(s.Dir, "verified"))
	s.Equal(verified[1:], []string{head})
	s.Equal(s.Item(comment).Commit, head)
	s.Contains(s.PR.Posted()[0].Body, head)
	s.Equal(s.backups(s.clone()), []string{})
}

func TestWhatCannotGoOnTheBranchIsKeptAndNothingIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile      func(story)
		status, reason string
	}{
		"conflict":            {func(s story) { s.PR.Push(files{"fix.txt": "theirs\n"}) }, "new", "conflicts"},
		"second verify fails": {func(s story) { s.PR.Push(files{"broken": "theirs\n"}) }, "new", "after the replay"},
		"merged and deleted":  {func(s story) { s.PR.Merge(); s.PR.DeleteBranch() }, "ignored", "merged"},
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t, keys{"agent.verify": []string{"test ! -e broken"}})
			s.Comment("Check the error.")
			tick := s.MidRun(script{})
			c.meanwhile(s)
			refs := s.PR.Git("for-each-ref")
			s.Contains(s.finish(tick), c.reason, "the work is kept as refs/reviewloop/backup/")

			s.Equal(s.Statuses(), c.status)
			s.Equal(s.PR.Git("for-each-ref"), refs)
			s.Equal(s.PR.Posted(), []fixtures.Posted{})
			s.keptTheFix(s.clone())
		})
	}
}

func TestAForkIsPushedToAndANamesakeBranchIsNot(t *testing.T) {
	s := begin(t, nil)
	fork := s.Repo.OpenPR(fixtures.PRSpec{Fork: true, Branch: "pr-1"})
	comment := fork.Inline(fixtures.Post{Body: "Check the error."})
	namesake := s.PR.Head()
	s.Tick()

	s.Equal(s.Item(comment).Commit, fork.Head())
	s.Contains(strings.Join(filesOf(fork), " "), "fix.txt")
	s.Equal(s.PR.Head(), namesake)
}

func TestAPushIsProvedByTheRemoteWhileTheAPIFails(t *testing.T) {
	s := begin(t, keys{"feedback.reply": false})
	comment := s.Comment("Check the error.")
	// The hook holds the push until the API is down.
	hook := filepath.Join(s.PR.GitDir(), "hooks", "pre-receive")
	s.Check(os.MkdirAll(filepath.Dir(hook), 0o700))
	s.Check(os.WriteFile(hook, []byte("#!/bin/sh\necho yes > \"$0.began\"\nfor _ in $(seq 1000); do [ -e \"$0.go\" ] || sleep 0.05; done\n"), 0o700))
	tick := s.StartTick()
	s.Until("the push", func() bool { return read(hook+".began") != "" })
	s.GitHub.Fail(fixtures.Fault{Status: 502, Count: -1})
	s.Check(os.WriteFile(hook+".go", nil, 0o600))
	tick.Exit(0)
	s.Equal(s.Item(comment).Commit, s.PR.Head())
}

func TestADeletedWorktreeOrCloneFailsOneDispatch(t *testing.T) {
	s := begin(t, keys{"feedback.max_attempts": 5, "feedback.publish": "ask", "feedback.reply": false})
	s.Comment("Check the error.")
	tick := s.MidRun(script{Shell: "git add fix.txt && git commit -qm Fix && echo yes > ../committed"})
	dir := s.lastCall().Dir
	s.Until("the agent's commit", func() bool { return read(dir, "..", "committed") != "" })
	s.Check(os.RemoveAll(dir))
	s.finish(tick)
	run := s.Status().Runs[0]
	s.Contains(run.LastDispatch, "was deleted")
	s.Equal(run.Feedback[feedback.New], 1)
	s.keptTheFix(s.clone())

	s.Agent.Script(script{})
	s.order(0)
	s.Check(os.RemoveAll(s.clone()))
	s.Contains(s.Refused(1, "diff", world.Run), "is gone")
	s.Contains(s.Start("publish", world.Run).Exit(1).Out(), "is gone")

	s.Auto(keys{"feedback.reply": false})
	s.order(0)
	s.Equal(s.Statuses(), "addressed")
}

func TestAClosedRunIsPrunedAndItsBackupsStay(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	s.Agent.Script(script{Exit: 1})
	s.Tick()
	s.PR.Close()
	s.Tick()

	_, err := os.Stat(s.lastCall().Dir)
	s.Equal(os.IsNotExist(err), true)
	jobs, err := os.ReadDir(filepath.Join(s.Home, "jobs"))
	s.Check(err)
	s.Equal(len(jobs), 0)
	s.keptTheFix(s.clone())
	s.Contains(s.Refused(1, "logs", world.Run), "were removed")
}

func TestADispatchWaitsForANewLoginButNotForEverForOneRepository(t *testing.T) {
	s := begin(t, nil)
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	s.Repo.RequireSSO(true)
	s.Agent.Release()
	tick.Exit(1)

	s.age("dispatches", "stuck_since", 2*time.Hour)
	s.GitHub.RevokeToken(true)
	s.StartTick().Exit(1)
	s.Equal(s.Statuses(), "queued")

	s.GitHub.RevokeToken(false)
	s.StartTick().Exit(1)
	s.Equal(s.Statuses(), "new")
	s.keptTheFix(s.clone())
}

func TestACommitThatTheAgentPulledAndItsAuthorRemovedStaysRemoved(t *testing.T) {
	s := begin(t, nil)
	base := s.PR.Head()
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	dir := s.untilEdited()
	s.PR.Push(files{"leak.txt": "by mistake\n"})
	s.git(dir, "pull", "--quiet", "--ff-only")
	s.PR.Git("update-ref", "refs/heads/pr-1", base)
	s.finish(tick)
	s.Equal(s.Statuses(), "addressed")
	s.Equal(s.PR.Git("diff", "--name-only", base, s.PR.Head()), "fix.txt")
}

func TestTheTicketDocumentHoldsNoSecret(t *testing.T) {
	s := begin(t, nil)
	s.PR.Push(files{"ttmp/PAY-7-totals/index.md": "Totals\n"})
	s.Do("track", world.Run, "--ticket", "PAY-7")
	s.Do("iterate", "--run-id", world.Run, "--feedback", "Try it with "+fixtures.Token+".")
	s.Contains(s.PR.Git("show", s.PR.Head()+":ttmp/PAY-7-totals/reference/99-operator-feedback.md"), "Try it with [redacted]")
}
