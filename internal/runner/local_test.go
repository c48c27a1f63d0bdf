package runner_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner"
)

const (
	// brood leaves three processes that hold the agent's pipes: a child, an orphan in a session
	// of its own, and an orphan with no environment.
	brood = `echo fix > fix.txt; echo $PPID > "$OUT/supervisor"
		sleep 100 & echo $! >> "$OUT/pids"
		(perl -MPOSIX -e 'setsid; $| = 1; print "$$\n"; sleep 100' >> "$OUT/pids" &)
		(env -i /bin/sleep 100 & echo $! >> "$OUT/pids")
		while [ "$(wc -l < "$OUT/pids")" -lt 3 ]; do sleep 0.02; done
		`
	broodThenHang = brood + `echo $$ >> "$OUT/pids"; sleep 100`
	untilReleased = `until [ -e "$OUT/go" ]; do sleep 0.02; done; `
)

func (w *world) allEnded(pids []int) {
	w.Helper()
	if alive := survivors(pids); len(alive) > 0 {
		w.Errorf("%v of %v are still running", alive, pids)
	}
}

func (w *world) keptTheWork(result feedback.Result) {
	w.Helper()
	if result.Commit == "" || w.git("show "+result.Commit+":fix.txt") != "fix" {
		w.Errorf("the work is not kept: %+v", result)
	}
}

func TestAJobStartsOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(`echo ran >> "$OUT/ran"; ` + untilReleased)
	if progress, _, err := w.runner().Status(t.Context(), job.ID); progress != feedback.NotStarted || err != nil {
		t.Fatal(progress, err)
	}
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, _, before := w.runner().Status(t.Context(), job.ID)
			started := w.runner().Start(t.Context(), job)
			progress, _, after := w.runner().Status(t.Context(), job.ID)
			if err := errors.Join(before, started, after); err != nil || progress != feedback.Running {
				t.Error(progress, err)
			}
		})
	}
	callers.Wait()
	if w.runner().Remove(job.ID) == nil {
		t.Error("a running job was removed")
	}
	w.write("go", "")
	w.wait(job)
	w.succeed(job)
	if got := w.read("ran"); got != "ran\n" {
		t.Errorf("runs: %q", got)
	}
	w.must(w.runner().Remove(job.ID))
	if err := w.runner().Follow(t.Context(), job.ID, io.Discard, true); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the log of a removed job: %v", err)
	}
}

func TestASupervisorThatNeverGotGoingCanBeStartedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job("true")
	broken := runner.NewLocal(w.path("jobs"), []string{"sh", "-c", "echo unknown command >&2; exit 2"}, w.env)
	if err := broken.Start(t.Context(), job); err == nil || !strings.Contains(err.Error(), "unknown command") {
		t.Fatal(err)
	}
	w.until("NotStarted", func() bool {
		progress, _, err := broken.Status(t.Context(), job.ID)
		return err == nil && progress == feedback.NotStarted
	})
	w.succeed(job)
}

func TestIDsStayInsideTheFolder(t *testing.T) {
	t.Parallel()
	local := runner.NewLocal(t.TempDir(), []string{"true"}, nil)
	for _, id := range []string{"", ".", "..", "a/b"} {
		if local.Start(t.Context(), feedback.Job{ID: id}) == nil || local.Stop(t.Context(), id) == nil || local.Remove(id) == nil {
			t.Errorf("%q was accepted", id)
		}
	}
}

func TestChildrenEndWithTheirStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(brood)
	job.Verify = []string{`for pid in $(cat "$OUT/pids"); do if kill -0 $pid; then exit 1; fi; done`}
	w.succeed(job)
	w.allEnded(w.pids("pids", 3))
}

func TestATimeoutEndsAnAgentThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job("trap '' TERM; " + broodThenHang)
	job.Timeout = time.Second
	got := w.run(job)
	w.contains(got.Failure, "the agent timed out", "1s")
	w.allEnded(w.pids("pids", strings.Count(w.read("pids"), "\n")))
	w.keptTheWork(got)
}

func TestStop(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(broodThenHang)
	w.start(job)
	pids := w.pids("pids", 4)
	w.must(errors.Join(w.runner().Stop(t.Context(), job.ID), w.runner().Stop(t.Context(), job.ID)))
	got := w.wait(job)
	if !got.Stopped || got.Failure == "" {
		t.Errorf("%+v", got)
	}
	w.allEnded(pids)
	w.keptTheWork(got)

	early := w.job(`touch "$OUT/ran"`)
	w.must(w.runner().Stop(t.Context(), early.ID))
	if _, err := os.Stat(w.path("ran")); !w.run(early).Stopped || err == nil {
		t.Error("a job that was stopped before its start ran")
	}
}

func TestATerminatedSupervisorWindsUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(broodThenHang)
	w.start(job)
	pids := w.pids("pids", 4)
	w.must(syscall.Kill(w.pids("supervisor", 1)[0], syscall.SIGTERM))
	got := w.wait(job)
	w.contains(got.Failure, "the supervisor was told to exit")
	w.allEnded(pids)
	w.keptTheWork(got)
}

func TestTheAgentDiesWithItsSupervisorWithoutAnOperator(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(broodThenHang)
	w.start(job)
	pids := w.pids("pids", 4)
	w.must(syscall.Kill(w.pids("supervisor", 1)[0], syscall.SIGKILL))
	w.until("the job's processes to end", func() bool { return len(survivors(pids)) == 0 })
	got := w.wait(job)
	w.contains(got.Failure, "the supervisor died")
	w.keptTheWork(got)
}

func TestASupervisorKilledAtAnyMomentLosesNoWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for delay := range 8 {
		w.prepare()
		job := w.job(`echo $$ >> "$OUT/pids"; echo fix > fix.txt; touch "$OUT/$0"`)
		job.Agent.Args, job.Verify = []string{job.ID}, []string{`echo $$ >> "$OUT/pids"; sleep 100`}
		w.start(job)
		var state struct{ Data struct{ PID int } }
		w.must(json.Unmarshal([]byte(w.read("jobs/"+job.ID+"/state.json")), &state))
		time.Sleep(time.Duration(delay*delay) * 5 * time.Millisecond)
		w.must(syscall.Kill(state.Data.PID, syscall.SIGKILL))
		got := w.wait(job)
		w.contains(got.Failure, "the supervisor died")
		w.allEnded(w.pids("pids", strings.Count(w.read("pids"), "\n")))
		if _, err := os.Stat(w.path(job.ID)); err == nil {
			w.keptTheWork(got)
		}
	}
}

func TestInspectClearsUpAfterADeadSupervisorAndSparesOtherJobs(t *testing.T) {
	t.Parallel()
	other := newWorld(t, nil)
	bystander := other.job(brood + untilReleased)
	other.start(bystander)
	spared := other.pids("pids", 3)

	w := newWorld(t, nil)
	job := w.job(broodThenHang)
	self, err := os.Executable()
	w.must(err)
	// The watchdog finds the command gone, as after an uninstall.
	w.must(os.Symlink(self, w.path("binary")))
	w.must(runner.NewLocal(w.path("jobs"), []string{w.path("binary"), "supervise"}, w.env).Start(t.Context(), job))
	pids := w.pids("pids", 4)
	w.must(os.Remove(w.path("binary")))
	w.must(syscall.Kill(w.pids("supervisor", 1)[0], syscall.SIGKILL))

	got := w.wait(job)
	w.allEnded(pids)
	w.contains(got.Failure, "the supervisor died")
	w.keptTheWork(got)
	if diff := cmp.Diff(got, w.run(job)); diff != "" {
		t.Errorf("the job ran again: %s", diff)
	}
	if diff := cmp.Diff(spared, survivors(spared)); diff != "" {
		t.Error(diff)
	}
}

func TestASupervisorThatCannotWriteItsResultFailsTheJob(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	self, err := os.Executable()
	w.must(err)
	// A limit on file size stands in for a full disk: the long reply does not fit.
	cramped := runner.NewLocal(w.path("jobs"), []string{"sh", "-c", `ulimit -S -f 100; exec "$0" supervise "$1"`, self}, w.env)
	job := w.job(`ulimit -S -f unlimited; echo fix > fix.txt
		printf '{"items":[{"id":7,"outcome":"fixed","reply":"%0500000d"}]}' 0 > "$REVIEWLOOP_REPORT"`)
	w.must(cramped.Start(t.Context(), job))
	got := w.wait(job)
	w.contains(got.Failure, "disk is full", "file too large")
	w.keptTheWork(got)
}

func TestTheAgentInheritsNoDescriptorOfTheJob(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	w := newWorld(t, nil)
	job := w.job("ls -l /proc/$$/fd/")
	w.succeed(job)
	w.contains(w.log(job), "pipe:")
	w.lacks(w.log(job), w.path("jobs"))
}

func TestStoredResults(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, commit, failure, err string }{
		{file: `{"version":1,"data":{"commit":"abc","added_later":true}}`, commit: "abc"},
		{file: `{"version":2,"data":[]}`, err: "newer reviewloop"},
		{file: ``, failure: "the supervisor died"},
		{file: `{}`, failure: "the supervisor died"},
	} {
		w := &world{TB: t, root: t.TempDir()}
		w.write("jobs/old/result.json", c.file)
		progress, got, err := w.runner().Status(t.Context(), "old")
		if c.err != "" && err != nil {
			w.contains(err.Error(), c.err)
		} else if err != nil || progress != feedback.Finished || got.Commit != c.commit || !strings.HasPrefix(got.Failure, c.failure) || c.err != "" {
			t.Errorf("%s: %v, %+v, %v", c.file, progress, got, err)
		}
	}
}

// notifier releases the agent once its first words have been followed.
type notifier struct {
	seen bytes.Buffer
	w    *world
}

func (n *notifier) Write(p []byte) (int, error) {
	if n.seen.Write(p); strings.HasSuffix(n.seen.String(), "first\n") {
		n.w.write("go", "")
	}
	return len(p), nil
}

func TestFollowLastsUntilTheJobEnds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job("echo first; " + untilReleased + "echo last")
	w.start(job)
	w.must(w.runner().Follow(t.Context(), job.ID, io.Discard, false))
	out := &notifier{w: w}
	w.must(w.runner().Follow(t.Context(), job.ID, out, true))
	w.contains(out.seen.String(), "first\nlast\n", "done\n")
	if diff := cmp.Diff(w.log(job), out.seen.String()); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkJob runs a job that edits one file, and one that prints 100 MB in lines of 2 MB.
func BenchmarkJob(b *testing.B) {
	const peak = `; grep VmHWM /proc/$PPID/status > "$OUT/peak" || true`
	for name, script := range map[string]string{
		"quiet": "echo fix >> fix.txt",
		"loud":  `perl -e 'print "x" x 2e6, "\n" for 1..50'`,
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b, nil)
			for b.Loop() {
				b.StopTimer()
				w.prepare()
				b.StartTimer()
				w.succeed(w.job(script + peak))
			}
			if fields := strings.Fields(w.read("peak")); len(fields) == 3 {
				kB, _ := strconv.ParseFloat(fields[1], 64)
				b.ReportMetric(kB/1024, "peak-MB")
			}
		})
	}
}
