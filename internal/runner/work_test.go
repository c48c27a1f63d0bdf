package runner_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestACommandFixesReportsAndIsVerified(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job(`{ cat - "$REVIEWLOOP_ITEMS" .reviewloop/operator-feedback.md made-by-setup; echo "$REVIEWLOOP_RUN"; } > "$OUT/seen"
		echo fix > fix.txt; printf '\033[31mworking\033[0m' >&2; echo '` + fixedReport + `' > "$REVIEWLOOP_REPORT"`)
	job.Setup, job.Verify = []string{"echo dependency > made-by-setup"}, []string{"git show HEAD:fix.txt", "touch coverage.out"}
	got := w.succeed(job)

	want := feedback.Result{Commit: w.git("rev-parse HEAD"), Report: &feedback.Report{Items: []feedback.Claim{{ID: 7, Outcome: "fixed", Reply: "Done."}}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if files := w.git("diff --name-only " + w.base + " HEAD"); files != "fix.txt" {
		t.Errorf("committed %q", files)
	}
	w.contains(w.read("seen"), "Fix item 7.", `[{"id":7}]`, "## Today", "dependency", "acme/api#1")
	w.contains(w.log(job), "setup: echo dependency", "agent: command\nworking\n", "commit: "+got.Commit, "verify: git show HEAD:fix.txt\nfix\n", "done\n")
}

func TestWithoutAChangeNothingIsCommittedOrVerified(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.job("true")
	job.Agent.Prompt = strings.Repeat("never read ", 100_000)
	job.Verify = []string{"false"}
	if diff := cmp.Diff(feedback.Result{}, w.run(job)); diff != "" {
		t.Error(diff)
	}
}

func TestSetupRunsOnceAndItsEditsDoNotFailVerify(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]string{"deps.lock": "1\n"})
	for range 2 {
		w.prepare()
		job := w.job("echo fix > fix.txt")
		job.Setup, job.Verify = []string{`echo ran >> "$OUT/setup"; echo 2 > deps.lock`}, []string{"true"}
		w.succeed(job)
	}
	if got := w.read("setup"); got != "ran\n" {
		t.Errorf("setup: %q", got)
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	const edit = "echo fix > fix.txt; "
	for name, c := range map[string]struct {
		script, setup, verify string
		failure, output       string
		kept                  bool
	}{
		"exit status":      {script: edit + "exit 3", failure: "the agent exited with status 3", kept: true},
		"signal":           {script: edit + "kill -9 $$", failure: "killed", kept: true},
		"malformed report": {script: edit + `echo '{' > "$REVIEWLOOP_REPORT"`, failure: "report is malformed", kept: true},
		"deleted worktree": {script: `rm -rf "$PWD"`, failure: "was deleted"},
		"setup":            {script: edit, setup: "echo no compiler; false; true", failure: "setup `echo no", output: "no compiler\n"},
		"verify":           {script: edit, verify: "seq 100000; echo broken >&2; exit 2", failure: "exited with status 2", output: "100000\nbroken\n", kept: true},
		"verify rewrites":  {script: edit, verify: "echo formatted > fix.txt", failure: "verify changed fix.txt", output: "rewrote fix.txt", kept: true},
		"verify commits":   {script: edit, verify: "git commit -q --allow-empty -m More", failure: "verify moved HEAD", kept: true},
		"verify rewrites what setup did": {
			script: edit, setup: "echo 1 > app.txt", verify: "echo 2 > app.txt", failure: "verify changed app.txt", kept: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			job := w.job(c.script)
			if c.setup != "" {
				job.Setup = []string{c.setup}
			}
			if c.verify != "" {
				job.Verify = []string{c.verify}
			}
			got := w.run(job)
			w.contains(got.Failure, c.failure)
			w.lacks(got.Failure, "\n")
			w.contains(got.Output, c.output)
			if len(got.Output) > 8<<10 || (got.Commit != "") != c.kept {
				t.Fatalf("%d bytes of output, commit %q", len(got.Output), got.Commit)
			}
			if c.kept && w.git("show "+got.Commit+":fix.txt") != "fix" {
				t.Error("the commit is not the agent's work")
			}
		})
	}
}

func TestAJobWithoutAnAgentOnlyVerifies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	verify := func(line string) feedback.Result {
		job := w.job("")
		job.Agent, job.Verify = nil, []string{line}
		return w.run(job)
	}
	if diff := cmp.Diff(feedback.Result{}, verify("test -e app.txt")); diff != "" {
		t.Error(diff)
	}
	w.contains(verify("test -e other.txt").Failure, "exited with status 1")
	w.sh(w.tree.Dir(), "echo edited > app.txt")
	w.contains(verify("true").Failure, "changes to app.txt are not in the commit")
	w.must(os.RemoveAll(w.tree.Dir()))
	w.contains(verify("true").Failure, "was deleted")
}

func TestOnlyAStreamingAgentCanBeIdle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	quiet := w.job("sleep 0.5")
	quiet.IdleTimeout = 100 * time.Millisecond
	w.succeed(quiet)

	hung := w.job("sleep 100")
	hung.Agent.Kind, hung.IdleTimeout = "claude", 100*time.Millisecond
	w.contains(w.run(hung).Failure, "silent for 100ms")
}

func TestSecretsReachNoProcessOfTheJob(t *testing.T) {
	t.Parallel()
	const look = `{ env; cat /proc/$PPID/environ || true; printf 'protocol=https\nhost=example.invalid\n\n' | git credential fill || true; } >> "$OUT/seen" 2>&1`
	for _, access := range []bool{false, true} {
		w := newWorld(t, nil)
		w.git(`config --global credential.https://example.invalid.helper '!printf "username=me\npassword=stored-login\n"; :'`)
		w.env = append(w.env, "HOOK=dummy-slack-path", "COPY=a dummy-slack-path b", "GH_TOKEN=dummy-github-token",
			"SSH_AUTH_SOCK="+w.path("ssh-socket"), "AGENT_API_KEY=dummy-agents-own-key")
		job := w.job(look + `; echo "$AGENT_API_KEY" | tee fix.txt`)
		job.Setup, job.Verify, job.SecretEnv, job.Agent.GitHubAccess = []string{look}, []string{look}, []string{"HOOK"}, access
		w.succeed(job)

		seen := w.read("seen")
		w.contains(seen, "dummy-agents-own-key")
		w.lacks(seen, "dummy-slack-path")
		w.lacks(w.sh(w.path("jobs"), "cat job-1/*"), "dummy-slack-path", "dummy-github-token", "dummy-agents-own-key")
		if gitHub := []string{"dummy-github-token", "ssh-socket", "password=stored-login"}; access {
			w.contains(seen, gitHub...)
		} else {
			w.lacks(seen, gitHub...)
			w.contains(seen, "GH_CONFIG_DIR="+w.path("jobs"))
		}
	}
}

func TestTheCommitIsSignedThroughTheSSHAgent(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ssh-agent"); err != nil {
		t.Skip("ssh-agent is not on PATH")
	}
	w := newWorld(t, nil)
	short, err := os.MkdirTemp("/tmp", "ssh") // A socket's path is limited to about 100 bytes.
	w.must(err)
	defer os.RemoveAll(short)
	agent := exec.Command("ssh-agent", "-D", "-a", short+"/s")
	w.must(agent.Start())
	defer func() { _, _ = agent.Process.Kill(), agent.Wait() }()
	w.until("the SSH agent", func() bool { _, err := os.Stat(short + "/s"); return err == nil })
	w.env = append(w.env, "SSH_AUTH_SOCK="+short+"/s")
	w.sh(w.root, `ssh-keygen -qt ed25519 -N '' -f key; ssh-add key; rm key
		git config --global gpg.format ssh; git config --global user.signingkey "$OUT/key.pub"; git config --global commit.gpgsign true`)

	got := w.succeed(w.job("echo fix > fix.txt; ! ssh-add -l"))
	w.contains(w.git("cat-file commit "+got.Commit), "BEGIN SSH SIGNATURE")
}
