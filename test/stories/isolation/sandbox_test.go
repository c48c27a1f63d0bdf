package isolation

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/agentmodel"
	"github.com/reviewloop/reviewloop/test/devserver"
	"github.com/reviewloop/reviewloop/test/world"
)

func sandboxWorld(t *testing.T) *world.World {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil || runtime.GOOS != "linux" {
		t.Skip("bwrap is not on PATH: install bubblewrap, on Linux")
	}
	return world.New(t)
}

// sandboxed returns the keys for a shell script that is a confined agent, with more on top.
func sandboxed(script string, more world.Keys) world.Keys {
	keys := world.Keys{"agent.sandbox.mode": "on", "agent.command": []string{"/bin/sh", "-c", script}}
	maps.Copy(keys, more)
	return keys
}

func TestARealAgentAsksAndFixesInTheSandbox(t *testing.T) {
	for _, kind := range []string{"claude", "codex"} {
		t.Run(kind, func(t *testing.T) {
			agentmodel.Require(t, kind)
			w := sandboxWorld(t)
			model := agentmodel.Start(agentmodel.Shell("cp app.txt fix.txt"),
				agentmodel.Tool("mcp__permissions__review_feedback_prompt", world.Keys{"reviewerFeedback": "1. Rename x"}),
				agentmodel.Report(`{"items":[{"id":1,"outcome":"fixed","reply":"Copied."}]}`))
			t.Cleanup(model.Close)
			env, err := model.Configure(agentmodel.Home(t))
			w.Check(err)
			w.Env = append(append(w.Env, env...), "GIT_CONFIG_GLOBAL="+filepath.Join(w.Dir, ".gitconfig"), "REVIEWLOOP_HOME=home")
			w.Auto(sandboxed("", world.Keys{
				"agent.kind": kind, "agent.command": []string{}, "agent.allow": []string{"cp"},
				"agent.verify": []string{`test -e fix.txt`, `test -z "$MOCK_MODEL_KEY"`, "test ! -e " + w.Home + "/reviewloop.db"},
			}))
			w.Comment("Keep a copy.")
			tick := w.StartTick()
			w.Until("the question", func() bool {
				list, _ := questions.Client{Home: home.Home{State: w.Home}}.List(t.Context())
				return len(list) == 1 && list[0].Run == world.Run
			})
			w.Do("answer", "--text", "Leave x alone.")
			tick.Exit(0)
			w.Contains(strings.Join(model.Requests(), ""), "Leave x alone.")
			w.Equal(w.Statuses(), "addressed")
		})
	}
}

func TestRepairRoundsAndTheCheckAfterAReplayAreConfined(t *testing.T) {
	w := sandboxWorld(t)
	key, notes := w.WriteFile(".ssh/id", "private-marker"), filepath.Dir(w.WriteFile("notes/seen", ""))
	look := func(step string) string { return "echo " + step + "$(cat " + key + ") >> " + notes + "/seen; " }
	w.Auto(sandboxed(look("agent")+"until [ -e "+notes+"/go ]; do sleep 0.05; done; echo fix >> fix.txt; git add fix.txt && git commit -qm Fix", world.Keys{
		"agent.sandbox.write": []string{notes}, "agent.repair_rounds": 1, "agent.setup": []string{"touch ~/fetched"},
		"agent.verify": []string{look("verify") + "test -e ~/fetched; test $(wc -l < fix.txt) = 2"},
	}))
	seen := func() string {
		data, _ := os.ReadFile(notes + "/seen")
		return strings.Join(strings.Fields(string(data)), " ")
	}
	w.Comment("Fix it.")
	tick := w.StartTick()
	w.Until("the agent to start", func() bool { return seen() != "" })
	w.PR.Push(map[string]string{"other.txt": "meanwhile\n"})
	w.WriteFile("notes/go", "")
	tick.Exit(0)
	w.Equal([]string{w.Statuses(), seen()}, []string{"addressed", "agent verify agent verify verify"})
}

func TestARunIsBlockedWhileItsSandboxCannotWork(t *testing.T) {
	w := sandboxWorld(t)
	broken := w.WriteFile("broken/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
	w.Check(os.Chmod(broken, 0o700))
	w.Env = append(w.Env, "PATH="+filepath.Dir(broken)+":"+os.Getenv("PATH"))
	w.Auto(sandboxed("echo fix >> app.txt", nil))
	w.Comment("Fix it.")
	tick := w.StartTick()
	w.Until("the tick", tick.Ended)
	w.Contains(tick.Out()+tick.Err(), "agent.sandbox.mode is on", "setting up uid map", "namespaces")
	jobs, _ := os.ReadDir(filepath.Join(w.Home, "jobs"))
	w.Equal([]any{w.Statuses(), len(jobs)}, []any{"new", 0})

	w.Check(os.Remove(broken))
	w.Until("the fix", func() bool {
		w.Tick()
		return w.Statuses() == "addressed"
	})
}

func TestAWorkerConfinesAJobByItsOwnPolicy(t *testing.T) {
	w := sandboxWorld(t)
	server := devserver.New(t).Start()
	w.Auto(world.Temporal(server.Address, nil))
	key := w.WriteFile("desk/.ssh/id", "private-marker")
	w.StartWorker("desk", world.Temporal(server.Address, sandboxed("{ echo looked; cat "+key+" "+w.Dir+"/desk/policy.yaml; git log --format=%s -1; } > seen.txt", nil)))
	w.Comment("Fix it.")
	subject := w.PR.Git("log", "--format=%s", "-1", w.PR.Head())
	w.Start("operator")
	w.UntilStatuses("addressed")
	w.Equal(strings.TrimSpace(w.PR.Git("show", w.PR.Head()+":seen.txt")), "looked\n"+strings.TrimSpace(subject))
}

func TestGitHubAccessIsRefusedInTheSandbox(t *testing.T) {
	w := sandboxWorld(t)
	w.Auto(sandboxed("echo fix >> app.txt", world.Keys{"agent.github_access": true}))
	before := w.PR.Head()
	w.Comment("Fix it.")
	tick := w.StartTick()
	w.Until("the tick", tick.Ended)
	w.Contains(tick.Out()+tick.Err(), "github_access", "sandbox")
	w.Equal(w.PR.Head(), before)
}
