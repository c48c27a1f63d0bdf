package guards

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestEveryViewNamesTheGuardAndItsFiles(t *testing.T) {
	guards := []keys{{"name": "no-sql", "when": `any(diff.paths, glob(#, "*.sql"))`, "action": "hold"}}
	s := begin(t, keys{"guards": guards}, script{Shell: "echo 'DROP TABLE users;' > drop.sql"})
	for _, said := range append([]string{s.held()}, s.views()...) {
		s.Contains(said, "no-sql", "drop.sql")
	}
	s.Equal(len(s.Tick()), 0)
	s.Do("publish", world.Run)
	s.Equal([]any{s.Statuses(), len(s.Agent.Calls()), s.comment.Resolved()}, []any{"addressed", 1, true})
}

func TestTheBuiltInGuardsHoldWhatNobodyAskedFor(t *testing.T) {
	for file, shell := range map[string]string{
		"node_modules":             "mkdir node_modules; cd node_modules; seq 300 | xargs touch",
		"server.bin":               "head -c 5000000 /dev/zero > server.bin",
		".github/workflows/ci.yml": "echo 'on: workflow_dispatch' > .github/workflows/ci.yml",
		"tests/test_app.sh":        "rm tests/test_app.sh",
	} {
		t.Run(file, func(t *testing.T) {
			s := begin(t, nil, script{Shell: shell})
			s.Contains(s.held(), file)
		})
	}
}

func TestASecretIsNeitherShownNorPublishedAndCanBeSentBack(t *testing.T) {
	const key = "dummy-Key-0f-the-agent-20481024"
	allow := []keys{{"name": "all", "when": "true", "action": "allow"}}
	s := begin(t, keys{"guards": allow}, script{Shell: `echo "$ANTHROPIC_API_KEY" > debug.log; printf %s "$ANTHROPIC_API_KEY" | base64 >> debug.log`})
	s.Env = append(s.Env, "ANTHROPIC_API_KEY="+key)
	said := []string{s.held(), s.Refused(1, "publish", world.Run, "--allow-token-shapes", "--allow-unchecked")}
	for _, text := range append(said, s.views()...) {
		s.Contains(text, "debug.log:1")
		s.Lacks(text, key, base64.StdEncoding.EncodeToString([]byte(key)))
	}
	s.Equal(s.PR.Head(), s.start)

	s.Agent.Script(script{NoEdit: true, Shell: "rm debug.log"})
	s.Do("revise", world.Run, "--note", "Take the log out.")
	s.Equal(s.Statuses(), "addressed addressed")
	s.Contains(s.Agent.Calls()[1].Prompt, "Take the log out.", "Close the file on every path.")
	s.Equal(s.PR.Git("log", "--format=", "--name-only", s.start+".."+s.PR.Head()), "app.txt")
}

func TestAMereShapeIsPublishedOnlyWithTheFlagThatSaysSo(t *testing.T) {
	s := begin(t, nil, script{Shell: "echo ghp_''Zq8Lm2Xv7Rt4Kp9Bn3Wd6Yc1Hs5Jf0Ga8Ue2 > example.txt"})
	s.Contains(s.held(), "example.txt:1")
	s.Contains(s.Refused(1, "publish", world.Run), "reviewloop publish "+world.Run+" --allow-token-shapes")
	s.Do("publish", world.Run, "--allow-token-shapes")
	s.Equal(s.Statuses(), "addressed")
}

func TestAFixInAnotherFileLeavesTheThreadOpen(t *testing.T) {
	s := begin(t, nil, script{File: "NOTES.md"})
	s.Tick()
	s.Equal([]any{s.Statuses(), s.comment.Resolved()}, []any{"addressed", false})
	s.Contains(s.PR.Posted()[0].Body, "The change is in `NOTES.md`")
}

func TestARefusedPushCostsOneAgentAndOneAlert(t *testing.T) {
	for said, remedy := range map[string]string{
		"refusing to allow an OAuth App to create or update workflow without `workflow` scope": "gh auth refresh -s workflow",
		"GH006: Protected branch update failed. It was added to a merge queue.":                "is in the merge queue",
		"GH013: Repository rule violations found":                                              "a ruleset forbids it",
		"No pushes on Fridays": "No pushes on Fridays",
	} {
		t.Run(remedy, func(t *testing.T) {
			s := begin(t, nil, script{})
			hook := filepath.Join(s.PR.GitDir(), "hooks", "pre-receive")
			s.Check(os.MkdirAll(filepath.Dir(hook), 0o700))
			s.Check(os.Symlink(s.WriteFile("refuse", "#!/bin/sh\necho '"+said+"' >&2; exit 1\n"), hook))
			s.Check(os.Chmod(hook, 0o700))
			s.Contains(s.held(), remedy)
			s.Contains(s.Refused(1, "publish", world.Run), remedy)
			s.Equal(len(s.Tick()), 0)
			s.Check(os.Remove(hook))
			s.Do("publish", world.Run)
			s.Equal([]any{s.Statuses(), len(s.Agent.Calls())}, []any{"addressed", 1})
		})
	}
}

func TestAReplyCanBeRewordedBeforeItGoes(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"}, script{Reply: "Obviously."})
	s.Contains(s.Refused(1, "reword", "1", "--text", "Early."), "there is no item 1")
	s.held()
	s.Contains(s.Refused(2, "reword", "1"), "--text")
	s.Contains(s.Refused(2, "reword", "1", "--text", strings.Repeat("long ", 5000)), "shorten it")
	s.Do("reword", "1", "--text", "Thank you, it is closed now.")
	s.Contains(s.Do("diff", world.Run), "Thank you, it is closed now.")
	s.Do("publish", world.Run)
	s.Contains(s.PR.Posted()[0].Body, "Thank you, it is closed now.")
	s.Lacks(s.PR.Posted()[0].Body, "Obviously")
	s.Contains(s.Refused(1, "reword", "1", "--text", "Late."), "nothing waits")
}

func TestWorkIsNotSentBackWhileNoAgentMayStart(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"}, script{})
	s.held()
	s.Do("pause")
	s.Contains(s.Refused(1, "revise", world.Run, "--note", "Shorter."), "paused")
	s.Contains(s.Refused(2, "revise", world.Run, "--note", " "), "the note is empty")
	s.Equal(s.Statuses(), "queued")
}

func TestASecretThatTheAgentPushedItselfAlerts(t *testing.T) {
	s := begin(t, keys{"agent.github_access": true}, script{Shell: `echo "$ANTHROPIC_API_KEY" > debug.log; git add .; git commit -qm Fix; git push -q`})
	s.Env = append(s.Env, "ANTHROPIC_API_KEY=dummy-Key-0f-the-agent-20481024")
	s.Contains(s.StartTick().Exit(0).Out(), "on the branch already", "debug.log:1", "revoke")
	s.Equal(s.Statuses(), "addressed")
}

func TestASecretDoesNotStayCommittedInTheUsersCheckout(t *testing.T) {
	s := begin(t, nil, script{Shell: `echo "$ANTHROPIC_API_KEY" > debug.log`})
	s.Env = append(s.Env, "ANTHROPIC_API_KEY=dummy-Key-0f-the-agent-20481024")
	mine := filepath.Join(s.Dir, "mine")
	s.PR.Git("clone", "--quiet", "--branch", "pr-1", s.PR.GitDir(), mine)
	s.PR.Git("-C", mine, "remote", "set-url", "origin", s.Repo.CloneURL)
	s.Do("track", world.Run, "--worktree", mine)
	s.Lacks(s.held(), "do not push")
	s.Equal(s.PR.Git("-C", mine, "rev-parse", "HEAD"), s.start)
	s.Contains(s.Do("diff", world.Run), "debug.log", "+fix ")
}
