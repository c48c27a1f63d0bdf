package dispatch

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestTheUsersCheckoutIsUsedOnlyWhenCleanAndKeepsNothingOfOurs(t *testing.T) {
	s := begin(t, keys{"feedback.max_attempts": 1, "feedback.reply": false})
	dir := s.checkout()
	s.WriteFile("mine/app.txt", "my edit\n")
	s.Comment("Check the error.")
	s.Equal(s.Tick(), []string{"escalate_blocked"})
	s.Equal(len(s.Agent.Calls()), 0)
	s.Equal(read(dir, "app.txt"), "my edit\n")

	s.git(dir, "checkout", "--", "app.txt")
	s.PR.Push(files{"theirs.txt": "theirs\n"})
	s.order(0)
	s.Equal(s.Statuses(), "addressed")
	s.Equal(s.git(dir, "rev-parse", "HEAD")+s.git(dir, "status", "--porcelain"), s.PR.Head())

	s.PR.Close()
	s.Tick()
	s.Equal(s.git(dir, "for-each-ref", "refs/reviewloop"), "")
	s.Contains(read(dir, "fix.txt"), "fix ")
}

func TestWhatVerifyBuildsInTheUsersCheckoutStopsNeitherRollbackNorReplay(t *testing.T) {
	s := begin(t, keys{"feedback.reply": false, "agent.verify": []string{"echo built > built.out; test ! -e broken"}})
	dir, base := s.checkout(), s.PR.Head()
	s.Comment("Check the error.")
	s.Agent.Script(script{Shell: "touch broken"})
	s.Lacks(s.order(1), "not rolled back")
	s.Equal(s.git(dir, "rev-parse", "HEAD"), base)
	s.Equal(s.git(dir, "status", "--porcelain"), "?? built.out")
	s.keptTheFix(dir)

	s.Check(os.Remove(filepath.Join(dir, "built.out")))
	s.Agent.Script(script{Wait: true})
	order := s.Start("review", "sync", "--dispatch")
	s.Until("the second attempt", func() bool { return len(s.Agent.Calls()) == 2 })
	s.PR.Push(files{"theirs.txt": "theirs\n"})
	s.finish(order)
	s.Equal(s.git(dir, "rev-parse", "HEAD"), s.PR.Head())
	s.Equal(s.git(dir, "status", "--porcelain"), "?? built.out")
}

func (s story) onlyJob() string {
	s.T.Helper()
	jobs, err := filepath.Glob(filepath.Join(s.Home, "jobs", "*"))
	s.Check(err)
	s.Equal(len(jobs), 1)
	return jobs[0]
}

func (s story) killSupervisor(job string) {
	s.T.Helper()
	state := world.Decode[struct{ Data struct{ PID int } }](s.World, read(job, "state.json"))
	s.Check(syscall.Kill(state.Data.PID, syscall.SIGKILL))
}

func TestTheUsersCheckoutIsRolledBackRightAfterALongJobsSupervisorDies(t *testing.T) {
	s := begin(t, nil)
	dir, base := s.checkout(), s.PR.Head()
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	s.untilEdited()
	lock, began := filepath.Join(s.onlyJob(), "lock"), time.Now().Add(-time.Hour)
	s.Check(os.Chtimes(lock, time.Time{}, began))
	s.Until("the supervisor's pulse", func() bool {
		info, err := os.Stat(lock)
		return err == nil && info.ModTime().After(began.Add(time.Minute))
	})
	s.killSupervisor(s.onlyJob())

	s.Contains(tick.Exit(0).Out(), "the supervisor died")
	s.Equal(s.git(dir, "rev-parse", "HEAD")+s.git(dir, "status", "--porcelain"), base)
	s.keptTheFix(dir)
}

func TestEditsMadeAfterAPowerCutAreNeitherCommittedNorRolledBack(t *testing.T) {
	s := begin(t, nil)
	dir, base := s.checkout(), s.PR.Head()
	s.Comment("Check the error.")
	tick := s.MidRun(script{})
	s.untilEdited()
	tick.Kill()

	job := s.onlyJob()
	// With the lock of recovery taken, the watchdog does nothing, as if it had died too.
	recovery, err := os.Open(filepath.Join(job, "recover.lock"))
	s.Check(err)
	defer recovery.Close()
	s.Check(syscall.Flock(int(recovery.Fd()), syscall.LOCK_EX))
	s.killSupervisor(job)
	s.Do("logs", "-f", world.Run)
	s.Check(os.Chtimes(filepath.Join(job, "lock"), time.Time{}, time.Now().Add(-time.Hour)))
	s.WriteFile("mine/app.txt", "my morning's work\n")
	s.Check(syscall.Flock(int(recovery.Fd()), syscall.LOCK_UN))

	s.Contains(s.StartTick().Exit(0).Out(), "the supervisor died", "not rolled back")
	s.Equal(read(dir, "app.txt"), "my morning's work\n")
	s.Equal(s.git(dir, "rev-parse", "HEAD"), base)
	s.keptTheFix(dir)
}

func TestADispatchFailsWhenTheUsersCheckoutIsNoLongerOne(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"})
	dir := s.checkout()
	s.Comment("Check the error.")
	s.Tick()
	s.Check(os.RemoveAll(filepath.Join(dir, ".git")))
	s.Contains(s.Start("publish", world.Run).Exit(1).Out(), "is gone")
	s.Equal(s.Statuses(), "new")
}

func TestAFileThatTheUserSavesWhileTheAgentOnlyAnswersStaysUncommitted(t *testing.T) {
	s := begin(t, nil)
	dir, base := s.checkout(), s.PR.Head()
	s.Comment("Why a map?")
	tick := s.MidRun(script{NoEdit: true, Outcome: "answered", Reply: "For the lookup."})
	s.WriteFile("mine/draft.txt", "my work\n")
	s.Contains(s.finish(tick), "1 item answered", "not rolled back")
	s.Equal(s.git(dir, "rev-parse", "HEAD")+s.git(dir, "status", "--porcelain"), base+"?? draft.txt")

	s.Comment("Check the error.")
	dry := s.Start("review", "sync", "--dispatch", "--dry-run").Exit(1)
	s.Contains(dry.Out()+dry.Err(), "uncommitted changes")
}
