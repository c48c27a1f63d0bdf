package benchmarks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkDispatch times both ends of a dispatch by a running operator, on a pull request of 2,000 files.
//
// The first clock starts when the sync that finds the comment reads the pull request, which is
// before the decision, and stops when the agent runs. The second starts just before the agent
// exits, and stops when GitHub has the reply, which follows the push and its proof.
func BenchmarkDispatch(b *testing.B) {
	w := releaseWorld(b)
	w.PR.Push(manyFiles())
	w.Auto(world.Keys{"feedback.max_dispatches_per_day": 100_000})
	operator := w.Start("operator")
	timeDispatch(w) // This one clones.

	var starts, answers []time.Duration
	for b.Loop() {
		start, answer := timeDispatch(w)
		starts, answers = append(starts, start), append(answers, answer)
	}
	operator.Kill()
	b.ReportMetric(0, "ns/op")
	for name, times := range map[string][]time.Duration{"decision-to-agent": starts, "exit-to-answered": answers} {
		slices.Sort(times)
		b.ReportMetric(milliseconds(times[len(times)/2]), name+"-median-ms")
		b.ReportMetric(milliseconds(times[len(times)-1]), name+"-worst-ms")
	}
}

func manyFiles() map[string]string {
	files := map[string]string{"app.txt": "one line\n"}
	for i := range 2000 {
		files[fmt.Sprintf("pkg%d/file%d.txt", i%50, i)] = strings.Repeat(fmt.Sprintln("line of file", i), 100)
	}
	return files
}

// BenchmarkDisk adds up the sizes of the clone's and the worktrees' files, once twenty pull requests
// with the same 2,000 files have each had a fix, and again when all are closed.
func BenchmarkDisk(b *testing.B) {
	for b.Loop() {
		w := releaseWorld(b)
		w.Auto(world.Keys{"feedback.max_dispatches_per_day": 100_000})
		var prs []*fixtures.PR
		for i := range 20 {
			pr := w.Repo.OpenPR(fixtures.PRSpec{Branch: fmt.Sprint("topic-", i)})
			pr.Push(manyFiles())
			pr.Inline(fixtures.Post{Body: "Check the error.", Line: 1})
			w.Until("the reply", func() bool { w.Tick(); return len(pr.Posted()) > 0 })
			prs = append(prs, pr)
		}
		b.ReportMetric(sizeMB(w, "git"), "open-MB")
		for _, pr := range prs {
			pr.Close()
		}
		w.Tick()
		w.Tick()
		b.ReportMetric(sizeMB(w, "git"), "closed-MB")
	}
	b.ReportMetric(0, "ns/op")
}

func sizeMB(w *world.World, folder string) (size float64) {
	w.Check(filepath.Walk(filepath.Join(w.Home, folder), func(_ string, info os.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += float64(info.Size()) / 1e6
		}
		return err
	}))
	return size
}

func timeDispatch(w *world.World) (toAgent, toAnswer time.Duration) {
	time.Sleep(time.Second) // Writes are paced, which is not what is measured here.
	calls, replies := len(w.Agent.Calls()), len(w.PR.Posted())
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	w.GitHub.ResetStats()
	w.Comment(fmt.Sprint("Please rename variable ", calls))
	w.Until("the agent to start", func() bool { return len(w.Agent.Calls()) > calls })
	toAgent = w.Agent.Calls()[calls].Started.Sub(firstPost(w, "/graphql"))

	released := time.Now()
	w.Agent.Release()
	w.Until("the reply", func() bool { return len(w.PR.Posted()) > replies })
	w.Contains(w.PR.Posted()[replies].Body, "Addressed in "+w.PR.Head())
	return toAgent, firstPost(w, "/replies").Sub(released)
}

// firstPost is when GitHub first took a POST to a path with this ending.
func firstPost(w *world.World, ending string) time.Time {
	for _, request := range w.GitHub.Stats().Log {
		if request.Method == http.MethodPost && strings.HasSuffix(request.Path, ending) {
			return request.Time
		}
	}
	w.T.Fatalf("nothing was posted to %s", ending)
	return time.Time{}
}

// BenchmarkSupervisorMemory reads a supervisor's peak as its agent starts, and then its peak
// from there into verify, with an agent that prints 200 MB.
func BenchmarkSupervisorMemory(b *testing.B) {
	w := releaseWorld(b)
	verifying, talk := filepath.Join(w.Dir, "verifying"), filepath.Join(w.Dir, "talk")
	w.Auto(world.Keys{
		"feedback.max_dispatches_per_day": 100_000,
		"agent.verify":                    []string{fmt.Sprintf(`: >'%s'; while [ -e '%[1]s' ]; do sleep 0.1; done`, verifying)},
	})
	w.Agent.Script(fixtures.AgentScript{Shell: fmt.Sprintf(
		"until rm '%s' 2>/dev/null; do sleep 0.1; done; yes 'a line that a talkative agent prints again and again' | head -c 200000000", talk)})
	var starting, working float64
	for b.Loop() {
		calls := len(w.Agent.Calls())
		w.Comment(fmt.Sprint("Please rename variable ", calls))
		tick := w.StartTick()
		w.Until("the agent to start", func() bool { return len(w.Agent.Calls()) > calls })
		supervisor := runningSupervisor(w)
		starting = max(starting, peakMB(w, supervisor))
		w.Check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", supervisor.Process.Pid), []byte("5"), 0)) // The peak starts afresh.
		w.WriteFile("talk", "")
		w.Until("verify to start", func() bool { _, err := os.Stat(verifying); return err == nil })
		working = max(working, peakMB(w, supervisor))
		w.Check(os.Remove(verifying))
		tick.Exit(0)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(starting, "starting-peak-MB")
	b.ReportMetric(working, "working-peak-MB")
}

// runningSupervisor is good for its pid alone.
func runningSupervisor(w *world.World) *world.Process {
	states, err := filepath.Glob(filepath.Join(w.Home, "jobs", "*", "state.json"))
	w.Check(err)
	for _, path := range states {
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), "result.json")); err == nil {
			continue
		}
		text, err := os.ReadFile(path)
		w.Check(err)
		var state struct{ Data struct{ PID int } }
		w.Check(json.Unmarshal(text, &state))
		return &world.Process{Cmd: &exec.Cmd{Process: &os.Process{Pid: state.Data.PID}}}
	}
	w.T.Fatal("no supervisor is running")
	return nil
}
