package runner_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/temporal"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/worker"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/test/devserver"
)

// contract holds what dispatching relies on, whichever runner it has.
var contract = map[string]func(party){
	"an unknown job has not started": func(p party) {
		p.expect(feedback.NotStarted)
		if err := p.runner().Follow(p.Context(), p.id, io.Discard, false); !errors.Is(err, fs.ErrNotExist) {
			p.Errorf("its log: %v", err)
		}
	},
	"a fix is committed, verified and reported": func(p party) {
		result := p.run(p.fix(`cat > "$OUT/prompt"; echo fix > fix.txt; echo '` + fixedReport + `' > "$REVIEWLOOP_REPORT"`))
		p.contains(fmt.Sprint(result.Failure, *result.Report), "[{7 fixed Done.}]")
		p.contains(p.git("log -1 --format='%H %P %an %s' "+result.Commit), result.Commit+" "+p.base+" Me Address feedback")
		p.contains(p.git("show "+result.Commit+":fix.txt"), "fix")
		p.contains(p.read("prompt"), "Rename this.", "test ! -e bad.txt")
		p.contains(p.logged(false), "agent: command", "verify: ", "done")
	},
	"an answer needs no commit": func(p party) {
		if result := p.run(p.fix("true")); result != (feedback.Result{}) {
			p.Errorf("got %+v", result)
		}
	},
	"a job starts once": func(p party) {
		job := p.fix(`echo start >> "$OUT/starts"`)
		var starts sync.WaitGroup
		for range 3 {
			starts.Go(func() { p.expectNoError(p.runner().Start(p.Context(), job)) })
		}
		starts.Wait()
		p.finish()
		p.run(job)
		p.contains("["+p.read("starts")+"]", "[start\n]")
	},
	"a failed check keeps the work and its output": func(p party) {
		result := p.run(p.fix("echo bad > bad.txt"))
		p.contains(result.Failure, "verify", "exited with status 1")
		p.contains(result.Output, "checking")
		p.contains(p.git("rev-parse refs/reviewloop/backup/"+p.id), result.Commit)
		p.contains(p.git("show "+result.Commit+":bad.txt"), "bad")
	},
	"a job without an agent verifies the commit": func(p party) {
		p.git("status > bad.txt")
		commit, err := worktree.Local{Dir: p.tree.Dir(), Env: p.env}.Capture(p.Context(), "earlier", p.base, "Replayed", "")
		p.must(err)
		p.contains(p.run(p.job(feedback.JobSpec{Commit: commit})).Failure, "verify")
	},
	"stop ends the agent and keeps its work": func(p party) {
		p.must(p.runner().Start(p.Context(), p.fix(`echo half > fix.txt; echo $$ > "$OUT/pid"; exec sleep 100`)))
		pids := p.pids("pid", 1)
		p.expect(feedback.Running)
		p.contains(fmt.Sprint(p.runner().Remove(p.id)), "stop it first")
		p.must(p.runner().Stop(p.Context(), p.id))
		if result := p.finish(); !result.Stopped || survivors(pids) != nil || p.git("show "+result.Commit+":fix.txt") != "half" {
			p.Errorf("got %+v, with %v alive", result, survivors(pids))
		}
		p.must(p.runner().Remove(p.id))
		p.expect(feedback.NotStarted)
	},
	"a job that was stopped first never starts": func(p party) {
		p.must(p.runner().Stop(p.Context(), p.id))
		if result := p.run(p.fix(`echo start > "$OUT/starts"`)); !result.Stopped || p.read("starts") != "" {
			p.Errorf("got %+v", result)
		}
	},
	"the log can be followed to the end": func(p party) {
		p.must(p.runner().Start(p.Context(), p.fix(`echo first; until test -e "$OUT/go"; do sleep 0.05; done; echo last`)))
		p.until("the first line", func() bool { return strings.Contains(p.logged(false), "first") })
		p.write("go", "")
		if log := p.logged(true); strings.Count(log, "first\n") != 1 || strings.Count(log, "last\n") != 1 {
			p.Errorf("got\n%s", log)
		}
	},
}

func TestTheContractOfTheLocalRunner(t *testing.T) {
	t.Parallel()
	testContract(t, func(p *party) {
		p.runner = func() contractRunner { return p.world.runner() }
		p.wrap = func(spec feedback.JobSpec) feedback.Job {
			config := dispatch.AgentConfigFor(p.policies("").Current(), "acme/api", "reviewloop")
			p.must(config.Check(p.env))
			job, err := config.Job(spec, p.tree.Dir())
			p.must(err)
			return job
		}
	})
}

func TestTheContractOfTheTemporalRunner(t *testing.T) {
	t.Parallel()
	server := devserver.New(t).Start()
	testContract(t, func(p *party) {
		policies, quiet := p.policies(server.Address), slog.New(slog.DiscardHandler)
		queue := &temporal.Queue{Settings: func() policy.Runner { return policies.Current().Runner }, Getenv: home.Env(p.env).Get, Log: quiet}
		p.Cleanup(queue.Close)
		p.runner = func() contractRunner {
			return &runner.Remote{
				Dir: p.path("jobs"), Queue: queue, Secrets: func() []string { return nil },
				Tree: func(feedback.PullRequest) worktree.Tree { return p.tree },
			}
		}
		p.wrap = func(spec feedback.JobSpec) feedback.Job {
			return feedback.Job{ID: spec.ID, Remote: &feedback.RemoteJob{JobSpec: spec, Queue: p.id, Silence: time.Minute}}
		}
		self, err := os.Executable()
		p.must(err)
		var working sync.WaitGroup
		p.Cleanup(working.Wait)
		working.Go(func() {
			p.expectNoError(worker.Run(p.Context(), worker.Config{Home: home.Home{Data: p.root}, Env: p.env, Policies: policies, Executable: self, Log: quiet}))
		})
		p.until("the worker", func() bool { return queue.Served(p.Context(), p.id) == nil })
	})
}

func testContract(t *testing.T, equip func(*party)) {
	for name, clause := range contract {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := &party{world: newWorld(t, nil), id: strings.NewReplacer(" ", "-", ",", "").Replace(name)}
			equip(p)
			clause(*p)
		})
	}
}

type contractRunner interface {
	dispatch.Runner
	Follow(ctx context.Context, id string, w io.Writer, follow bool) error
}

// party is a runner under the contract, with one job.
type party struct {
	*world
	id string
	// runner is a new one each time, as after a restart of the operator.
	runner func() contractRunner
	wrap   func(feedback.JobSpec) feedback.Job
}

// policies has an agent that runs the file "script".
func (p party) policies(address string) *policy.Watcher {
	p.write("policy.yaml", fmt.Sprintf(`{github: {api_url: "http://127.0.0.1:1"}, runner: {address: %q, task_queue: %q},
  agent: {kind: command, command: [sh, %q], verify: ["echo checking; test ! -e bad.txt"]}}`, address, p.id, p.path("script")))
	policies, err := policy.Watch(p.path("policy.yaml"), true)
	p.must(err)
	return policies
}

func (p party) job(spec feedback.JobSpec) feedback.Job {
	spec.ID, spec.Base = p.id, p.base
	spec.PR = feedback.PullRequest{Repo: "acme/api", Number: 1, HeadCloneURL: p.tree.URL, Branch: p.tree.Branch}
	return p.wrap(spec)
}

func (p party) fix(script string) feedback.Job {
	p.write("script", script)
	return p.job(feedback.JobSpec{Brief: &feedback.Brief{
		Feedback: "Rename this.\n", Items: json.RawMessage(`[{"id":7}]`), ItemIDs: []int64{7}, CommitMessage: "Address feedback",
	}})
}

func (p party) run(job feedback.Job) feedback.Result {
	p.Helper()
	p.must(p.runner().Start(p.Context(), job))
	return p.finish()
}

func (p party) finish() feedback.Result {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 90*time.Second)
	defer cancel()
	for progress := feedback.InQueue; progress == feedback.InQueue || progress == feedback.Running; {
		p.must(p.runner().Await(ctx, p.id))
		progress, _, _ = p.runner().Status(ctx, p.id)
	}
	return p.expect(feedback.Finished)
}

func (p party) expect(want feedback.Progress) feedback.Result {
	p.Helper()
	progress, result, err := p.runner().Status(p.Context(), p.id)
	if err != nil || progress != want {
		p.Fatalf("the job is at %v, want %v: %v", progress, want, err)
	}
	return result
}

func (p party) expectNoError(err error) {
	if err != nil {
		p.Error(err)
	}
}

func (p party) logged(follow bool) string {
	var log strings.Builder
	if err := p.runner().Follow(p.Context(), p.id, &log, follow); !errors.Is(err, fs.ErrNotExist) {
		p.must(err)
	}
	return log.String()
}
