package runner_test

import (
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/agentmodel"
)

const needsRepair = "test -e repair.txt || { echo lacks-$((6 * 7)); exit 1; }"

// repairable has an agent that writes fix.txt and runs first, and runs later in every round after that.
func (w *world) repairable(first, later string) feedback.Job {
	return withRounds(w.job(`cat > "$OUT/prompt"; echo >> "$OUT/rounds"; if [ -e fix.txt ]; then ` + later + `; else echo fix > fix.txt; ` + first + `; fi`))
}

func withRounds(job feedback.Job) feedback.Job {
	job.Verify, job.Agent.RepairRounds, job.Agent.RepairPrompt = []string{needsRepair}, 2, "\nMend it.\n"
	return job
}

func (w *world) equal(got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("(-want +got):\n%s", diff)
	}
}

func (w *world) changed(commit string) []string {
	return strings.Fields(w.git("diff --name-only " + w.base + " " + commit))
}

func TestARepairedFixIsOneCommitWithoutWhatVerifyLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{".gitignore": "*.gen\n", "lock.txt": "1\n2\n3\n"})
	job := w.repairable(
		`touch forced.gen; git add -f forced.gen; echo '{"commit_message": "Fix it", "items": [{"id": 7, "outcome": "fixed", "reply": "Fixed."}, {"id": 8, "outcome": "fixed"}]}' > "$REVIEWLOOP_REPORT"`,
		`touch repair.txt out/again.txt wanted.txt; git add wanted.txt; echo '{"items": [{"id": 7, "outcome": "answered"}, {"id": 8, "outcome": "declined", "reply": "No."}]}' > "$REVIEWLOOP_REPORT"`)
	job.Agent.ItemIDs, job.Setup = []int64{7, 8}, []string{"echo setup >> lock.txt"}
	job.Verify = []string{"test -e repair.txt || { mkdir out; touch out/once.txt out/again.txt wanted.txt; echo junk >> app.txt; }", needsRepair, "test ! -e out/again.txt"}
	got := w.succeed(job)

	w.contains(w.read("prompt"), "Fix item 7.\nMend it.", "```text\nverify `test -e", "lacks-42", "out/once.txt")
	w.equal(w.git("log --format=%s "+w.base+".."+got.Commit), "Fix it")
	w.equal(w.changed(got.Commit), []string{"fix.txt", "forced.gen", "repair.txt", "wanted.txt"})
	w.equal(got.Report.Items, []feedback.Claim{{ID: 7, Outcome: "fixed", Reply: "Fixed."}, {ID: 8, Outcome: "declined", Reply: "No."}})
	w.equal([]string{got.Output, w.git("rev-parse refs/reviewloop/backup/" + job.ID)}, []string{"", got.Commit})
}

func TestARepairInTheUsersCheckoutKeepsTheAgentsCommitsAndEveryFile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.sh(w.root, "git clone -q origin mine")
	w.tree.UserDir = w.path("mine")
	w.prepare()
	job := w.repairable("git add -A; git commit -qm 'Fixes #1'", "touch repair.txt")
	job.Verify = []string{"touch left.txt", needsRepair}
	got := w.succeed(job)
	w.equal(w.git("log --format=%s "+w.base+".."+got.Commit), "Address feedback\nrefs #1")
	w.equal(w.changed(got.Commit), []string{"fix.txt", "repair.txt"})

	w.git("clean -qf && git reset -q --hard " + w.base)
	w.prepare()
	job = w.repairable("true", "touch repair.txt")
	job.Verify = []string{"echo mine >> app.txt; false"}
	w.contains(w.run(job).Failure, `did not go back to the agent, since "app.txt" changed`)
	w.equal(w.read("mine/app.txt"), "app\nmine\n")
}

func TestRoundsComeToAnEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	got := w.run(w.repairable("true", "true"))
	w.contains(got.Failure+got.Output, "verify `test -e", "lacks-42")
	w.equal(w.read("rounds"), "\n\n\n")
	w.keptTheWork(got)

	w.prepare()
	job := w.repairable("true", "touch repair.txt")
	job.Timeout, job.Verify = 5*time.Second, []string{"sleep 100"}
	w.contains(w.run(job).Failure, "verify `sleep 100` timed out")
	w.lacks(w.log(job), "repair round")
}

func TestARoundThatIsCutShortLosesNoWork(t *testing.T) {
	t.Parallel()
	for want, end := range map[string]func(*world, feedback.Job, int) error{
		"stopped by a person": func(w *world, job feedback.Job, _ int) error { return w.runner().Stop(w.Context(), job.ID) },
		"the supervisor died": func(_ *world, _ feedback.Job, supervisor int) error { return syscall.Kill(supervisor, syscall.SIGKILL) },
	} {
		w := newWorld(t, nil)
		job := w.repairable("true", `touch half.txt left.txt; echo $PPID > "$OUT/supervisor"; sleep 100`)
		job.Verify = []string{"touch left.txt; false"}
		w.start(job)
		w.must(end(w, job, w.pids("supervisor", 1)[0]))
		got := w.wait(job)
		w.contains(got.Failure, want)
		w.equal(w.changed("refs/reviewloop/backup/"+job.ID), []string{"fix.txt", "half.txt"})
		w.equal(w.read("rounds"), "\n\n")
	}
}

func TestARealAgentRepairsInTheSameSession(t *testing.T) {
	eachCLI(t, nil, func(c *cli) {
		fix, repair := c.edit(c.tree.Dir()+"/fix.txt"), c.edit(c.tree.Dir()+"/repair.txt")
		worded := agentmodel.Report(`{"items":[{"id":7,"outcome":"fixed","reply":"Repaired."}],"commit_message":"Fix it all"}`)
		got := c.succeed(withRounds(c.job(fix, fixed, repair, worded)))
		c.contains(c.lastRequest(), "Mend it.", "lacks-42", "Done.")
		c.equal(strings.Count(c.lastRequest(), "Fix item 7."), 1)
		c.equal(c.git("log --format=%s "+c.base+".."+got.Commit), "Fix it all")
		c.equal([]any{got.Tokens, got.Report.Items[0].Reply}, []any{int64(4 * turnTokens), "Repaired."})

		limited := c.run(withRounds(c.job(fix, fixed, agentmodel.UsageLimit(time.Now().Add(time.Hour)))))
		if c.keptTheWork(limited); limited.Limit == nil || limited.Report != nil || limited.Tokens != 2*turnTokens || math.Abs(2*limited.CostUSD-got.CostUSD) > 1e-9 {
			c.Errorf("%+v after %+v", limited, got)
		}
	})
}

func TestRoundsShareTheBudget(t *testing.T) {
	t.Parallel()
	c := newCLI(t, "claude", nil)
	fix, look := c.edit(c.tree.Dir()+"/fix.txt"), agentmodel.Shell("ls")
	turn := c.succeed(c.job(fixed)).CostUSD
	job := withRounds(c.job(fix, fixed, look, look, fixed))
	job.Agent.BudgetUSD = 3.5 * turn
	got := c.run(job)
	if c.contains(got.Failure, "daily_budget_usd"); got.Tokens != 4*turnTokens {
		t.Errorf("%+v", got)
	}
}
