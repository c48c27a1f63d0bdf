package workers

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestAWorkerFixesWithItsOwnAgentAndNoSecretTravels(t *testing.T) {
	const temporalKey, workersOwn = "dummy-temporal-key", "dummy-registry-token"
	s := begin(t, keys{"agent.verify": []string{"echo the operators check; false"}})
	s.Env = append(s.Env, "TEMPORAL_API_KEY="+temporalKey, "REGISTRY_TOKEN="+workersOwn)
	s.worker("one", keys{"agent.verify": []string{"echo the workers check"}, "agent.github_access": true})
	s.Comment("Do not log " + fixtures.Token + " or " + world.ModelKey)
	s.Contains(s.Do("operator", "--once", "--dry-run"), "any on the task queue reviewloop", "Do not log")

	s.GitHub.ResetStats()
	tick := s.MidRun(script{Shell: "echo " + temporalKey + " " + fixtures.Token, Reply: "With " + workersOwn})
	s.Until("the log", func() bool { return strings.Contains(s.Do("logs", world.Run), "[redacted] [redacted]") })
	s.Contains(s.Do("status"), "runs on the worker")
	s.Agent.Release()
	tick.Exit(0)

	call := s.atWork(1)
	s.fixedOnce(call)
	s.Contains(call.Dir, filepath.Join(s.Dir, "one"))
	s.Contains(call.Prompt, "the workers check", "Do not push")
	s.Lacks(strings.Join(call.Env, "\n"), fixtures.Token, temporalKey)
	s.Equal(s.PR.Git("log", "-1", "--format=%an %ce", s.PR.Head()), "me me@example.com")
	s.Contains(s.Do("logs", world.Run), "worker: ", "the workers check", "done")
	s.Contains(s.Do("diff", world.Run), "+fix ")
	stored := s.payloads(s.dispatchID())
	s.Contains(stored, "Do not log", "scripted agent")
	s.Lacks(stored, fixtures.Token, world.ModelKey, temporalKey, workersOwn, s.Slack.URL, "no-such-agent", "the operators check")
}

func TestAMovedHeadIsVerifiedAgainByAWorkerWhateverThePolicySaysByThen(t *testing.T) {
	s := begin(t, nil)
	s.worker("one", keys{"agent.verify": []string{"test -f fix.txt && test ! -f breaks.txt"}})
	for _, c := range []struct{ pushed, statuses string }{{"harmless.txt", "addressed"}, {"breaks.txt", "addressed held"}} {
		s.Comment("Mind " + c.pushed)
		tick := s.MidRun(script{})
		if c.pushed == "breaks.txt" {
			s.operatorPolicy(keys{"runner.kind": "local"})
			s.Until("the reload", func() bool { return strings.Contains(tick.Err(), "policy reloaded") })
		}
		theirs := s.PR.Push(map[string]string{c.pushed: "theirs\n"})
		s.Agent.Release()
		tick.Exit(0)
		s.Equal(s.Statuses(), c.statuses)
		s.PR.Git("merge-base", "--is-ancestor", theirs, s.PR.Head())
	}
	s.Contains(s.Items()[1].Reason, "after the replay", "verify")
}

func TestAWorkerResolvesAConflict(t *testing.T) {
	s := begin(t, keys{"git_pr.conflicts.mode": "auto"})
	s.worker("one", nil)
	base := s.Repo.PushBase(map[string]string{"app.txt": "the base's own\n"})
	s.Agent.Script(script{NoEdit: true, Shell: "echo both sides > app.txt"})
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
	s.Equal(s.PR.Git("log", "-1", "--format=%P", s.PR.Head()), s.head+" "+base)
}

func TestEachRunGoesWhereThePolicySays(t *testing.T) {
	s := prepare(t, nil)
	s.server.Start()
	web, mine := s.GitHub.AddRepo("acme/web").OpenPR(fixtures.PRSpec{}), filepath.Join(s.Dir, "mine")
	s.operatorPolicy(keys{
		"watch.repos": []string{"acme/api", "acme/web"}, "agent.command": []string{s.Binary, "demo-agent", filepath.Join(s.Dir, "agent")},
		"repos": []keys{{"repo": "acme/web", "runner": keys{"task_queue": "web"}}},
	})
	s.worker("web", keys{"runner.task_queue": "web"})
	clone := exec.Command("git", "clone", "--quiet", "--branch", "pr-1", s.Repo.CloneURL, mine)
	clone.Env = s.Env
	s.Check(clone.Run())
	s.Do("track", world.Run, "--worktree", mine)
	s.Comment("Here.")
	web.Inline(fixtures.Post{Body: "There."})
	s.Equal(s.Tick(), []string{})
	s.Equal(s.Statuses(), "addressed addressed")
	for _, call := range s.Agent.Calls() {
		s.Contains(call.Dir, map[string]string{world.Run: mine, "acme/web#1": filepath.Join(s.Dir, "web")}[call.Run])
	}
	s.Contains(s.Start("doctor").Exit(1).Out(), "the task queue web is served by", "no worker serves the task queue reviewloop")
}

func TestTheUserAnswersAndStopsAWorkersAgent(t *testing.T) {
	s := begin(t, nil)
	s.worker("one", nil)
	s.Comment("Rename this.")
	s.Agent.Script(script{Wait: true})
	s.Start("operator")
	call := s.atWork(1)

	replies := make(chan string, 1)
	go func() { // As the agent's `reviewloop mcp` would, in the agent's environment.
		own, _ := home.Find(call.Env)
		reply, err := questions.Client{Home: own}.Ask(t.Context(), questions.Question{Run: call.Run, Text: "1. Is x a good name?"})
		if err != nil {
			reply.Text = err.Error()
		}
		replies <- reply.Text
	}()
	s.Until("the question", func() bool { return strings.Contains(s.Do("status"), "Is x a good name?") })
	s.Do("answer", "--text", "Keep it.\nReally.")
	s.Until("the answer", func() bool { return len(replies) > 0 })
	s.Equal(<-replies, "Keep it.\nReally.")

	s.Do("stop", world.Run)
	s.untilEnded(call)
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"held", s.head})
	s.Contains(s.Status().Runs[0].LastDispatch, "you stopped the agent", "the work is kept as refs/reviewloop/backup/")
}

func TestADispatchThatGoesStaleInTheQueueStartsNoAgentAndCostsNothing(t *testing.T) {
	s := begin(t, keys{"agent.max_concurrent": 3})
	s.worker("one", keys{"agent.max_concurrent": 1})
	s.Comment("First.")
	s.Agent.Script(script{Wait: true})
	s.Start("operator")
	s.atWork(1)
	merged, rebased := s.Repo.OpenPR(fixtures.PRSpec{}), s.Repo.OpenPR(fixtures.PRSpec{})
	merged.Inline(fixtures.Post{Body: "Second."})
	s.UntilStatuses("queued queued")
	rebased.Inline(fixtures.Post{Body: "Third."})
	s.UntilStatuses("queued queued queued")
	s.Contains(s.Do("status"), "waits for a free worker")
	merged.Merge()
	rebased.ForcePush(map[string]string{"app.txt": "rebased\n"})
	s.UntilStatuses("queued ignored queued")

	s.Agent.Script(script{})
	s.Agent.Release()
	s.UntilStatuses("addressed ignored addressed")
	s.Equal(len(s.Agent.Calls()), 2)
}

func TestAWorkersFixCanWaitForAPersonAndBeTakenOver(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"})
	s.worker("one", nil)
	s.Comment("Rename this.")
	s.Equal(s.Tick(), []string{"escalate_guidance"})
	s.Do("discard", world.Run)
	s.Do("discard", world.Run, "--undo")
	s.Contains(s.Do("diff", world.Run), "+fix ")
	s.Do("publish", world.Run)
	s.fixedOnce(s.atWork(1))

	s.Do("takeover", world.Run)
	s.Contains(read(s.Status().Runs[0].Worktree, "fix.txt"), "fix ")
}
