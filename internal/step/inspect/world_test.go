package inspect_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// Scripts have these as $KEY and $TOKEN. The token is in two parts so that no scanner takes this file for a leak.
const (
	knownKey = "q7Rw~Zk2?Lp9>Vx4Tn8Bc3Hm"
	token    = "ghp_" + "R8kT2mQx7LpV4nZc9WbY3sHd6JfG1aEu5oKi"
)

// world is a remote with the branches main and topic, a colleague's clone, and a worktree at the head of topic.
type world struct {
	testing.TB
	inspect.Fix
	home string
}

// newWorld runs the script in the colleague's clone to make what both branches begin with.
func newWorld(t testing.TB, script string) *world {
	t.Helper()
	w := &world{TB: t, home: t.TempDir()}
	url := "file://" + w.home + "/api.git"
	w.Fix = inspect.Fix{
		Policy: policy.Default(), Secrets: []string{knownKey, "postgres", ""}, Dispatch: &feedback.Dispatch{},
		State: &feedback.State{Run: feedback.Run{PR: feedback.PullRequest{Repo: "acme/api", Base: "main", BaseCloneURL: url}}},
		Tree: worktree.Tree{Root: w.home + "/data", Name: "run-1", Repo: "acme/api", URL: url, Branch: "topic", Env: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "GIT_CONFIG_NOSYSTEM=1", "KEY=" + knownKey, "TOKEN=" + token,
		}},
	}
	w.sh(w.home, `printf '[user]\nname = Me\nemail = me@example.com\n[core]\nfsync = none\n[gc]\nauto = 0\n' > .gitconfig
		git init -q --template= -b topic colleague; cd colleague; seq 100 > app.txt
		`+script+`
		save Start; git branch main; git clone -q --bare --template= . ../api.git; git remote add origin ../api.git`)
	var err error
	if w.Dispatch.Base, err = w.Tree.Prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w
}

// sh runs a script, in which `save MESSAGE` commits everything.
func (w *world) sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", `save() { git add -A; git commit -q --allow-empty -m "$1"; }`+"\n"+script)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, w.Tree.Env, &stderr
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s%s", script, err, out, stderr.String())
	}
	return strings.TrimSpace(string(out))
}

func (w *world) theyPush(branch, script string) {
	w.Helper()
	w.sh(w.home+"/colleague", "git checkout -q "+branch+"\n"+script+"\nsave Theirs; git push -q origin HEAD")
}

// agent runs a script in the worktree, and makes what it leaves the dispatch's commit.
func (w *world) agent(script string) {
	w.Helper()
	w.sh(w.Tree.Dir(), script)
	w.sh(w.Tree.Dir(), `git add -A; git diff --cached --quiet || git commit -qm Fix`)
	state, err := worktree.Local{Dir: w.Tree.Dir(), Env: w.Tree.Env}.State(w.Context()) // This takes the commits in as they are.
	if err != nil {
		w.Fatal(err)
	}
	w.Dispatch.Commit = state.Head
}

func (w *world) inspect() (*feedback.Inspection, []feedback.Hold) {
	w.Helper()
	inspection, holds, err := inspect.Inspect(w.Context(), w.Fix)
	if err != nil {
		w.Fatal(err)
	}
	return inspection, holds
}

// leaks gives the cause and the places of each hold that is not a guard's.
func leaks(holds []feedback.Hold) string {
	var lines []string
	for _, hold := range holds {
		if !hold.Cause.Is(feedback.CauseGuard) {
			lines = append(lines, string(hold.Cause)+": "+strings.Join(hold.Files, ", "))
		}
	}
	return regexp.MustCompile(`in commit \w{7}`).ReplaceAllString(strings.Join(lines, "; "), "in commit EARLIER")
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
