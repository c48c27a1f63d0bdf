// Package worker does an operator's jobs on another machine, with the clones, the agent and the
// commands of that machine. It reads from GitHub, and never writes to it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/temporal"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// Config is a worker's surroundings.
type Config struct {
	// Home is the user's. The worker keeps its files in a folder of its own there.
	Home     home.Home
	Env      home.Env
	Policies *policy.Watcher
	// Executable is the reviewloop binary, which supervises agents.
	Executable string
	Log        *slog.Logger
}

type worker struct {
	Config
	// userHome holds the worker's own.
	userHome  home.Home
	name      string
	github    *github.Client
	questions *questions.Server
	// waits holds how long the questions of each run at work wait.
	waits sync.Map
}

// Run takes dispatches until ctx ends, and then finishes those that it has.
func Run(ctx context.Context, config Config) error {
	p := config.Policies.Current()
	w := &worker{Config: config, userHome: config.Home, github: github.New(github.Config{APIURL: p.GitHub.APIURL})}
	for _, name := range p.AgentNames() {
		named, err := w.agentConfig("/", name)
		if err == nil {
			err = named.Check(config.Env)
		}
		if err != nil {
			return fmt.Errorf("%s cannot work here: %w", decide.TheAgent(name), err)
		}
	}
	lock, err := w.moveIn()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := w.endLeftovers(ctx); err != nil {
		return err
	}
	w.questions, err = questions.Listen(questions.Config{
		Home: w.Home, Wait: w.questionWait, Secrets: w.secrets, Asked: func(context.Context, questions.Question) {}, Log: w.Log,
	})
	if err != nil {
		return err
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	beside.Go(func() { w.followPolicy(ctx) })
	beside.Go(func() { w.keepTidy(ctx) })
	service := temporal.Service{Settings: p.Runner, Getenv: w.Env.Get, Log: w.Log, Name: w.name, Places: p.Agent.MaxConcurrent, Take: w.take}
	return errors.Join(temporal.Cause(service.Serve(ctx)), w.questions.Close())
}

// moveIn takes the first folder that no other worker has, so that a restarted worker finds its clones again.
func (w *worker) moveIn() (*flock.Flock, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		own := w.Home.Worker(number)
		if err := own.Create(); err != nil {
			return nil, err
		}
		lock := flock.New(own.Lock("worker"), flock.SetPermissions(0o600))
		if taken, err := lock.TryLock(); err != nil {
			return nil, fmt.Errorf("locking %s: %w", own.State, err)
		} else if taken {
			// Through this, an agent's questions come to the worker's socket.
			w.Home, w.Env = own, append(slices.Clone(w.Env), "REVIEWLOOP_HOME="+own.State)
			w.name = host + "/" + strconv.Itoa(number)
			return lock, nil
		}
	}
}

func (w *worker) agentConfig(repo, name string) (*dispatch.AgentConfig, error) {
	p := w.Policies.Current()
	named, known := p.AgentsFor(repo).Named(name)
	if !known { // Another agent in its place might cost more, or check less.
		return nil, fmt.Errorf("its policy has no agent named %.64q; add one under agents", name)
	}
	config := dispatch.AgentConfigFor(p, repo, w.Executable)
	config.Name, config.Agent = named.Name, named.Agent
	// An agent that could push might do so after its dispatch has moved on.
	config.Agent.GitHubAccess, config.Home = false, w.userHome
	return config, nil
}

func (w *worker) local(env []string) *runner.Local {
	return runner.NewLocal(w.Home.Jobs(), []string{w.Executable, "supervise"}, env)
}

// tree offers the worker's token to the worker's own GitHub alone, whatever URL the queue names.
func (w *worker) tree(pr feedback.PullRequest, env []string) worktree.Tree {
	tree := dispatch.TreeOf(w.Home, env, pr)
	// Without a token, git still has this machine's own credentials.
	if link, err := url.Parse(pr.URL); err == nil && w.github.Serves(link.Host) {
		if token, err := w.github.Token(); err == nil {
			tree.Token, tree.TokenHost = token, link.Host
		}
	}
	return tree
}

// secrets returns the values that must not leave this machine.
func (w *worker) secrets() []string {
	secrets := slices.Concat(w.Env.Values(w.Policies.Current().SecretEnv()), w.Env.Secrets(), agent.StoredLogins(w.Env))
	if token, err := w.github.Token(); err == nil {
		secrets = append(secrets, token)
	}
	return secrets
}

// questionWait is a little longer than the operator's, which ends a question if it can be reached.
func (w *worker) questionWait(q questions.Question) time.Duration {
	const onTheWay = 30 * time.Second
	wait, _ := w.waits.Load(q.Run)
	known, _ := wait.(time.Duration)
	return known + onTheWay
}

// occupy waits until nothing else uses a worktree, as the remains of an earlier try may.
func (w *worker) occupy(ctx context.Context, tree worktree.Tree) (leave func(), err error) {
	lock := flock.New(w.Home.Lock(tree.Name), flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

func (w *worker) followPolicy(ctx context.Context) {
	for problem := ""; clock.Sleep(ctx, w.Policies.Due(time.Now())) == nil; {
		changed, err := w.Policies.Poll()
		switch {
		case changed:
			problem = ""
			w.Log.Info("policy reloaded; runner, github and agent.max_concurrent take effect when the worker is restarted")
		case err != nil && err.Error() != problem:
			problem = err.Error()
			w.Log.Error("the policy was not reloaded, and the last good one stays in force", "error", err)
		}
	}
}
