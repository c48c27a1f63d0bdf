package worktree_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

const (
	backup    = "refs/reviewloop/backup/"
	ticketDoc = "docs/ABC-1-title/reference/99-operator-feedback.md"
	tickets   = "docs/**/ABC-1*"
)

type files = map[string]string

// world is a remote with the branches main and topic, a colleague's clone of it, and a Tree.
type world struct {
	testing.TB
	worktree.Tree
	home, remote, colleague string
}

func newWorld(t testing.TB) *world {
	t.Helper()
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &world{TB: t, home: home, remote: home + "/acme/api.git", colleague: home + "/colleague"}
	w.Tree = worktree.Tree{
		Root: home + "/data", Name: "run-1", Repo: "acme/api", URL: "file://" + w.remote, Branch: "topic",
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"},
	}
	w.write(home, files{".gitconfig": "[user]\nname = Me\nemail = me@example.com\n[core]\nfsync = none\n[maintenance]\nauto = false\n[receive]\nautogc = false\n"})
	w.write(w.colleague, files{"app.txt": "1\n2\n3\n4\n5\n6\n7\n8\n9\n", ".gitignore": "*.log\n", "docs/ABC-1-title/index.md": "ticket\n"})
	w.sh(w.colleague, `git init -q --template= -b topic && git add -A && git commit -qm Start && git branch main &&
		git clone -q --bare --template= . "$1" && git remote add origin "$1"`, w.remote)
	return w
}

// usersWorld works in the user's own clone.
func usersWorld(t testing.TB) *world {
	w := newWorld(t)
	w.UserDir = w.home + "/mine"
	w.git(w.home, "clone", "-q", "--template=", w.URL, w.UserDir)
	return w
}

// inBoth runs a test in our worktree and in the user's checkout.
func inBoth(t *testing.T, test func(w *world)) {
	t.Parallel()
	t.Run("ours", func(t *testing.T) { test(newWorld(t)) })
	t.Run("users", func(t *testing.T) { test(usersWorld(t)) })
}

func (w *world) command(dir, name string, args ...string) string {
	w.Helper()
	cmd := exec.Command(name, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, w.Env, &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s %q: %v\n%s%s", name, args, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func (w *world) git(dir string, args ...string) string {
	w.Helper()
	return w.command(dir, "git", args...)
}

func (w *world) sh(dir, script string, args ...string) string {
	w.Helper()
	return w.command(dir, "sh", append([]string{"-ec", script, "sh"}, args...)...)
}

// agent runs a script in the checkout.
func (w *world) agent(script string) string {
	w.Helper()
	return w.sh(w.Dir(), script)
}

func (w *world) write(dir string, content files) {
	w.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		w.ok(os.MkdirAll(filepath.Dir(path), 0o755))
		mode := os.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		w.ok(os.WriteFile(path, []byte(text), mode))
	}
}

// read returns a file of the checkout, or "absent".
func (w *world) read(name string) string {
	data, err := os.ReadFile(filepath.Join(w.Dir(), name))
	if err != nil {
		return "absent"
	}
	return string(data)
}

// theyPush has the colleague run a script, commit and push.
func (w *world) theyPush(script string) string {
	w.Helper()
	return w.sh(w.colleague, script+"\ngit add -A; git commit -q --allow-empty -m Theirs; git push -qf origin HEAD; git rev-parse HEAD")
}

func (w *world) local() worktree.Local { return worktree.Local{Dir: w.Dir(), Root: w.Root, Env: w.Env} }
func (w *world) head() string          { return w.git(w.Dir(), "rev-parse", "HEAD") }
func (w *world) remoteHead() string    { return w.git(w.remote, "rev-parse", "topic") }
func (w *world) dirt() string          { return w.git(w.Dir(), "status", "--porcelain") }
func (w *world) show(rev string) string {
	w.Helper()
	return w.git(w.GitDir(), "show", rev)
}

func (w *world) backups() []string {
	return strings.Fields(w.git(w.GitDir(), "for-each-ref", "--format=%(refname)", backup))
}

// touched lists the files that any commit of a range changes.
func (w *world) touched(from, to string) string {
	return w.sh(w.GitDir(), `git log --format= --name-only "$1..$2" | sort -u | xargs`, from, to)
}

func (w *world) prepare() string {
	w.Helper()
	return w.must(w.Prepare(w.Context()))
}

// start prepares the checkout and writes feedback, as a dispatch does.
func (w *world) start() (base string) {
	w.Helper()
	base = w.prepare()
	w.must(w.local().WriteFeedback(w.Context(), "## Feedback", tickets))
	return base
}

func (w *world) capture(base string) (string, error) {
	return w.local().Capture(w.Context(), "d1", base, "Address feedback", ticketDoc)
}

// fix runs a whole job whose agent is the script.
func (w *world) fix(script string) (base, commit string) {
	w.Helper()
	base = w.start()
	w.agent(script)
	if commit = w.must(w.capture(base)); commit == "" {
		w.Fatal("no fix was captured")
	}
	return base, commit
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) must(value string, err error) string {
	w.Helper()
	w.ok(err)
	return value
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func (w *world) is(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got error %v, want %v", err, want)
	}
}

func (w *world) fails(err error, phrase string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		w.Fatalf("got error %v, want one with %q", err, phrase)
	}
}

func (w *world) blocked(err error, phrase string) {
	w.Helper()
	if _, ok := errors.AsType[*worktree.Blocked](err); !ok {
		w.Fatalf("got error %v, want Blocked", err)
	}
	w.fails(err, phrase)
}

func errOf(_ string, err error) error { return err }
