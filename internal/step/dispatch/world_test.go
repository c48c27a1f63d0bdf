package dispatch_test

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// world is one pull request with two comments, a bare repository as its remote, and a home with a real database.
// All that is not in its folder is held by value, so that a world can be copied.
type world struct {
	*testing.T
	dir   string
	store *store.Store
	key   int64
	now   time.Time

	// mode and publish are the policy's, and editedMode is in an edit that has yet to be loaded.
	mode, publish, editedMode string
	// guard is the condition of a guard that holds.
	guard string
	// pr and comments are what GitHub would answer, unless githubErr is set.
	pr       feedback.PullRequest
	comments [2]string
	// answer is what the user has written in the first thread.
	answer    string
	githubErr error

	runner scriptedRunner
	// starts has a tick start the dispatch too, and undoes the revert.
	starts, undoes bool
	// dies says whether the process dies at a point, and dead is set from then until the next one starts.
	dies func(point) bool
	dead bool
	// err is what the last tick returned.
	err error
}

const secret = "a-dummy-Secret-0f-ours-4711"

const gitConfig = "[user]\nname = Me\nemail = me@example.com\n[core]\nfsync = none\nlogAllRefUpdates = true\n[receive]\nautogc = false\n"

func newWorld(t *testing.T, dir string) *world {
	w := &world{
		T: t, dir: dir, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), mode: "auto", publish: "auto", guard: "false",
		comments: [2]string{"Check this error.", "Rename this variable."},
		pr: feedback.PullRequest{
			NodeID: "PR_1", Repo: "acme/api", HeadRepo: "acme/api", Number: 1, URL: "https://github.example/acme/api/pull/1",
			Author: feedback.Actor{Login: "me"}, Open: true, Branch: "topic", Base: "main",
		},
	}
	fixes(w)
	w.ok(w.home().Create())
	w.ok(os.WriteFile(w.path(".gitconfig"), []byte(gitConfig), 0o600))
	w.ok(os.Mkdir(w.remote(), 0o700))
	w.git(w.remote(), "init", "--quiet", "--bare", "--template=")
	w.commitOnRemote("topic", "", "start", "app.txt", "broken")
	w.open()
	w.ok(w.sync(t.Context()))
	var err error
	w.key, err = w.store.FindRun(t.Context(), feedback.Ref{Repo: w.pr.Repo, Number: w.pr.Number})
	w.ok(err)
	return w
}

// copyTo returns the same world in another folder, which costs far less than getting there again.
// The store must be closed.
func (w *world) copyTo(t *testing.T, dir string) *world {
	c := *w
	c.T, c.dir, c.runner.jobs = t, dir, slices.Clone(w.runner.jobs)
	c.ok(os.CopyFS(dir, os.DirFS(w.dir)))
	c.ok(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".git", "gitdir", "config", "alternates"}, entry.Name()) { // These hold paths.
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return os.WriteFile(path, []byte(strings.ReplaceAll(string(text), w.dir, dir)), 0o600)
	}))
	c.open()
	c.change(func(state *feedback.State) { state.Run.PR.HeadCloneURL = c.url() })
	return &c
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }
func (w *world) remote() string          { return w.path("remote.git") }
func (w *world) url() string             { return "file://" + w.remote() }
func (w *world) home() home.Home         { return home.Home{Config: w.dir, State: w.dir, Data: w.dir} }
func (w *world) tree() worktree.Tree     { return dispatch.TreeOf(w.home(), w.env(), w.pr) }

func (w *world) env() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "GIT_CONFIG_NOSYSTEM=1"}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) open() {
	var err error
	w.store, err = store.Open(w.Context(), w.path("state.db"))
	w.ok(err)
}

func (w *world) close() { w.ok(w.store.Close()) }

func (w *world) state() *feedback.State {
	state, err := w.store.State(w.Context(), w.key)
	w.ok(err)
	return state
}

func (w *world) change(change func(*feedback.State)) {
	w.ok(w.store.Update(w.Context(), w.key, func(state *feedback.State) error {
		change(state)
		return nil
	}))
}

// policies holds each policy once it is parsed, which is slow.
var policies sync.Map

func (w *world) policy(mode string) *policy.Policy {
	key := [3]string{mode, w.publish, w.guard}
	if p, ok := policies.Load(key); ok {
		return p.(*policy.Policy)
	}
	p, err := policy.Parse([]byte(`
git_pr:
  review_feedback: {mode: `+mode+`, publish: `+w.publish+`, quiet_period: 0s, max_attempts: 2, resolve: all, rerequest_review: false}
agent: {kind: command, command: ["true"], verify: ["true"]}
guards: [{name: ours, when: '`+w.guard+`', action: hold}]
`), "policy.yaml")
	w.ok(err)
	policies.Store(key, p)
	return p
}

// dispatcher returns that of a new process, which knows only what is stored.
func (w *world) dispatcher() *dispatch.Dispatcher {
	loaded := w.policy(w.mode)
	pending := loaded
	if w.editedMode != "" {
		pending = w.policy(w.editedMode)
	}
	w.dead = false
	return &dispatch.Dispatcher{
		Store: mortalStore{w}, Runner: mortalRunner{w},
		Refresh: func(ctx context.Context, _ feedback.Run) (feedback.Snapshot, error) {
			return feedback.Snapshot{}, w.call("Refresh", func() error { return w.sync(ctx) })
		},
		Purpose: func(context.Context, feedback.Snapshot) feedback.Purpose { return feedback.Purpose{} },
		Policy:  func() *policy.Policy { return loaded }, PendingPolicy: func() *policy.Policy { return pending },
		Token: func() (string, error) { return "", nil }, Secrets: func() []string { return []string{secret} },
		Home: w.home(), Env: w.env(), Now: func() time.Time { return w.now },
		Log: slog.New(slog.DiscardHandler), Report: func(feedback.Event) {},
	}
}

// sync stores what GitHub says.
func (w *world) sync(ctx context.Context) error {
	if w.githubErr != nil {
		return w.githubErr
	}
	if head, err := os.ReadFile(filepath.Join(w.remote(), "refs/heads/topic")); err == nil {
		w.pr.Head = strings.TrimSpace(string(head))
	}
	w.pr.HeadCloneURL = w.url()
	snapshot := feedback.Snapshot{PR: w.pr, Viewer: "me", ReadAt: w.now}
	if w.pr.HeadRepo == "" {
		snapshot.PR.HeadCloneURL = ""
	}
	for i, body := range w.comments {
		if body == "" {
			continue
		}
		id := string(rune('1' + i))
		snapshot.Items = append(snapshot.Items, feedback.Content{
			Key: "comment-" + id, Source: feedback.Inline, SourceID: id, ThreadID: id, ThreadRoot: id,
			Author: feedback.Actor{Login: "reviewer", CanWrite: true}, Path: "app.txt", Line: i + 1, Body: body, PublishedAt: w.now,
		})
	}
	if w.answer != "" {
		snapshot.Items = append(snapshot.Items, feedback.Content{
			Key: "answer", Source: feedback.Inline, SourceID: "3", ThreadID: "1", ThreadRoot: "1", Author: feedback.Actor{Login: "me"}, Body: w.answer, PublishedAt: w.now,
		})
	}
	return w.store.Upsert(ctx, snapshot, func(state *feedback.State) error {
		state.Merge(snapshot, feedback.Intake{Limit: 3}, w.now)
		screen.Apply(w.policy(w.mode), state, w.now)
		return nil
	})
}

func (w *world) git(dir string, args ...string) string {
	w.Helper()
	return w.gitWith("", dir, args...)
}

func (w *world) gitWith(stdin, dir string, args ...string) string {
	w.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, w.env(), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("git %q: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// commitOnRemote has a colleague write one file, on top of the branch called parent, or of nothing.
func (w *world) commitOnRemote(branch, parent, subject, file, text string) {
	script := "commit refs/heads/" + branch + "\ncommitter Colleague <them@example.com> 1700000000 +0000\ndata <<END\n" + subject + "\nEND\n"
	if parent != "" {
		script += "from refs/heads/" + parent + "^0\n"
	}
	w.gitWith(script+"M 644 inline "+file+"\ndata <<END\n"+text+"\nEND\n", w.remote(), "fast-import", "--quiet", "--force")
}

// serve has a shell command answer in place of the remote's "uploadpack" (fetching) or "receivepack" (pushing).
func (w *world) serve(service, command string) {
	w.git(w.dir, "config", "--global", "remote."+w.url()+"."+service, command)
}

// pushes counts the pushes that the remote has taken.
func (w *world) pushes() int {
	log, _ := os.ReadFile(filepath.Join(w.remote(), "logs/refs/heads/topic")) // A deleted branch has none.
	return strings.Count(string(log), "\tpush\n")
}
