package runner_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/test/acpagent"
)

// The test binary is its own supervisor, and a scripted agent.
func TestMain(m *testing.M) {
	acpagent.RunIfAsked()
	if len(os.Args) == 3 && os.Args[1] == "supervise" {
		os.Exit(runner.Supervise(os.Args[2]))
	}
	if len(os.Args) > 3 && os.Args[1] == sandbox.InitCommand {
		os.Exit(sandbox.Init(os.Args[2], os.Args[3:]))
	}
	os.Exit(m.Run())
}

const fixedReport = `{"items":[{"id":7,"outcome":"fixed","reply":"Done."}]}`

// world is a repository with a prepared worktree. Scripts leave notes for the test in $OUT.
type world struct {
	testing.TB
	root string
	env  []string
	tree worktree.Tree
	base string
	jobs int
}

func newWorld(t testing.TB, files map[string]string) *world {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{TB: t, root: root}
	w.must(err)
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + root, "OUT=" + root, "GORACE=atexit_sleep_ms=0",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + w.path("gitconfig"),
	}
	w.write("gitconfig", "[user]\nname = Me\nemail = me@example.com\n")
	w.write("origin/app.txt", "app\n")
	for name, content := range files {
		w.write("origin/"+name, content)
	}
	w.sh(w.path("origin"), "git init -qb feature && git add -A && git commit -qm Start")
	w.tree = worktree.Tree{Root: w.path("trees"), Name: "pr-1", Repo: "acme/api", URL: w.path("origin"), Branch: "feature", Env: w.env}
	w.prepare()
	return w
}

func (w *world) prepare() {
	w.Helper()
	var err error
	w.base, err = w.tree.Prepare(w.Context())
	w.must(err)
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

func (w *world) write(name, content string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	w.must(os.WriteFile(w.path(name), []byte(content), 0o700))
}

// read returns "" for a file that is not there.
func (w *world) read(name string) string {
	data, _ := os.ReadFile(w.path(name))
	return string(data)
}

func (w *world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, w.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (w *world) git(args string) string {
	w.Helper()
	return w.sh(w.tree.Dir(), "git "+args)
}

// runner is a new one each time, as after a restart of the operator.
func (w *world) runner() *runner.Local {
	self, err := os.Executable()
	w.must(err)
	return runner.NewLocal(w.path("jobs"), []string{self, "supervise"}, w.env)
}

// job has a shell script for its agent.
func (w *world) job(script string) feedback.Job {
	w.jobs++
	return feedback.Job{
		ID: fmt.Sprint("job-", w.jobs), Run: "acme/api#1", Worktree: w.tree.Dir(), Base: w.base, Timeout: 2 * time.Minute,
		Agent: &feedback.AgentTask{
			Kind: "command", Command: []string{"sh", "-c", script}, Prompt: "Fix item 7.",
			Items: json.RawMessage(`[{"id":7}]`), ItemIDs: []int64{7}, Feedback: "## Today\n\nFix it.\n", CommitMessage: "Address feedback",
		},
	}
}

func (w *world) start(job feedback.Job) {
	w.Helper()
	w.must(w.runner().Start(w.Context(), job))
	w.Cleanup(func() { // Leaves nothing running after a failed test.
		_ = w.runner().Stop(w.Context(), job.ID)
		w.until("the job to be removed", func() bool { return w.runner().Remove(job.ID) == nil })
	})
}

func (w *world) wait(job feedback.Job) (result feedback.Result) {
	w.Helper()
	w.until("the job to finish", func() bool {
		progress, got, err := w.runner().Status(w.Context(), job.ID)
		w.must(err)
		if progress == feedback.NotStarted {
			w.Fatal("a started job is said to be NotStarted")
		}
		result = got
		return progress == feedback.Finished
	})
	return result
}

func (w *world) run(job feedback.Job) feedback.Result {
	w.Helper()
	w.start(job)
	return w.wait(job)
}

func (w *world) succeed(job feedback.Job) feedback.Result {
	w.Helper()
	result := w.run(job)
	if result.Failure != "" {
		w.Fatalf("failed: %s\n%s", result.Failure, w.log(job))
	}
	return result
}

func (w *world) log(job feedback.Job) string {
	data, _ := os.ReadFile(w.runner().Log(job.ID))
	return string(data)
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("gave up waiting for " + what)
		}
	}
}

// pids waits until the named note lists n processes.
func (w *world) pids(name string, n int) (pids []int) {
	w.Helper()
	w.until(name, func() bool { return strings.Count(w.read(name), "\n") == n })
	for field := range strings.FieldsSeq(w.read(name)) {
		pid, err := strconv.Atoi(field)
		w.must(err)
		pids = append(pids, pid)
	}
	return pids
}

func survivors(pids []int) (alive []int) {
	for _, pid := range pids {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		if s := strings.TrimSpace(string(state)); s != "" && s[0] != 'Z' {
			alive = append(alive, pid)
		}
	}
	return alive
}

func (w *world) contains(text string, wanted ...string) {
	w.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func (w *world) lacks(text string, unwanted ...string) {
	w.Helper()
	for _, part := range unwanted {
		if at := strings.Index(text, part); at >= 0 {
			w.Errorf("%q is in: …%.600s", part, text[max(0, at-300):])
		}
	}
}
