// Package core wires the steps and adapters of one home together, and holds the
// operations that the operator and every way in share.
package core

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/temporal"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
	"github.com/reviewloop/reviewloop/internal/step/outbox"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// Options says how to open a home.
type Options struct {
	Env home.Env
	// Token replaces gh's login.
	Token string
	// PolicyFile replaces the home's policy, and must exist.
	PolicyFile string
	// AnyPolicy opens the home with the defaults if the policy is bad, for commands that must work in an emergency.
	AnyPolicy bool
	// DryRun works on a copy of the database, and starts and writes nothing.
	DryRun bool
	// Executable is the reviewloop binary that supervises agents. Empty means this one.
	Executable string

	Now    func() time.Time
	Log    *slog.Logger
	Report func(feedback.Event)
}

// Core is an open home.
type Core struct {
	Options
	Home       home.Home
	Store      *store.Store
	GitHub     *github.Client
	Ingest     *ingest.Step
	Runner     runner.Either
	Dispatcher *dispatch.Dispatcher
	Writes     *outbox.Writes
	// Policies is nil when AnyPolicy stood in for a bad policy.
	Policies *policy.Watcher

	syncer *poll.Syncer
	queue  *temporal.Queue
}

// Open loads the policy and opens the database.
func Open(ctx context.Context, options Options) (_ *Core, err error) {
	c := &Core{Options: options}
	if c.Home, err = home.Find(c.Env); err != nil {
		return nil, err
	}
	c.Policies, err = WatchPolicy(c.Home, c.PolicyFile, c.Env)
	if err != nil && !c.AnyPolicy {
		if c.OperatorRunning() {
			err = fmt.Errorf("%w\nThe running operator carries on with its last good policy; `reviewloop pause` works meanwhile", err)
		}
		return nil, err
	}
	if c.Executable == "" {
		if c.Executable, err = os.Executable(); err != nil {
			return nil, fmt.Errorf("cannot find the reviewloop binary: %w", err)
		}
	}
	if c.DryRun {
		err = c.useScratchHome(ctx)
	} else {
		err = c.Home.Create()
	}
	if err == nil {
		c.Store, err = store.Open(ctx, c.Home.Database())
	}
	if err != nil {
		return nil, errors.Join(err, c.removeScratchHome())
	}
	c.wire()
	return c, nil
}

// BadPolicy is a policy that could not be loaded.
type BadPolicy struct{ error }

func (e BadPolicy) Unwrap() error { return e.error }

// CheckTemplates loads the prompt templates that a policy names.
func CheckTemplates(p *policy.Policy) error {
	_, err := prompt.LoadTemplate(p.Agent.PromptTemplate)
	load := func(agent policy.Agent) {
		if agent.PromptTemplate != "" {
			_, ownErr := prompt.LoadTemplate(agent.PromptTemplate)
			err = errors.Join(err, ownErr)
		}
	}
	for _, override := range p.Repos {
		load(override.Agent)
	}
	for _, entry := range p.Agents {
		load(entry.Agent)
	}
	if err != nil {
		return BadPolicy{err}
	}
	return nil
}

func (c *Core) wire() {
	c.GitHub = github.New(github.Config{APIURL: c.Policy().GitHub.APIURL, Token: c.Token, Memory: c.Store, Now: c.Now})
	c.Ingest = &ingest.Step{Store: c.Store, Policy: c.Policy, Now: c.Now, Log: c.Log}
	c.syncer = poll.New(poll.Config{
		GitHub: c.GitHub, Store: c.Store, Sink: c.Ingest, Secrets: c.Secrets, Now: c.Now, Log: c.Log, Progress: poll.LogProgress(c.Log, c.Now),
	})
	c.Ingest.Forge = c.syncer
	c.queue = &temporal.Queue{Settings: func() policy.Runner { return c.Policy().Runner }, Getenv: c.Env.Get, Log: c.Log}
	c.Runner = runner.Either{
		Local: runner.NewLocal(c.Home.Jobs(), []string{c.Executable, "supervise"}, c.jobEnv()),
		Remote: &runner.Remote{
			Dir: c.Home.Jobs(), Queue: c.queue, Secrets: c.Secrets, Ask: questions.Client{Home: c.Home}.Ask,
			Tree: func(pr feedback.PullRequest) worktree.Tree { return c.Dispatcher.OnlineTree(feedback.Run{PR: pr}, "") },
		},
	}
	c.Dispatcher = &dispatch.Dispatcher{
		Store: c.Store, Runner: c.Runner, Workers: c.queue.Served, Refresh: c.refreshAndTakeOrders, Policy: c.Policy, PendingPolicy: c.pendingPolicy,
		Purpose: c.syncer.Purpose, Token: c.GitHub.Token, Secrets: c.Secrets, Executable: c.Executable,
		Home: c.Home, Env: c.Env, Now: c.Now, Log: c.Log, Report: c.Report, DryRun: c.DryRun,
	}
	c.Writes = &outbox.Writes{
		Store: c.Store, Forge: c.GitHub, Refresh: c.Ingest.RefreshFeedback, Prove: c.Dispatcher.Prove,
		Policy: c.Policy, LockFile: c.Home.Lock("writes"), Now: c.Now, Log: c.Log,
	}
}

// jobEnv lets a job find this home from its own folder, where a relative REVIEWLOOP_HOME would name another.
func (c *Core) jobEnv() []string {
	if dir := c.Env.Get("REVIEWLOOP_HOME"); dir == "" || filepath.IsAbs(dir) {
		return c.Env
	}
	return append(slices.Clone(c.Env), "REVIEWLOOP_HOME="+c.Home.State)
}

// useScratchHome moves the state to a temporary copy. Worktrees keep their real paths, to be named but not touched.
func (c *Core) useScratchHome(ctx context.Context) error {
	original := c.Home.Database()
	scratch, err := os.MkdirTemp("", "reviewloop-dry-run-")
	c.Home.State = scratch
	if err == nil {
		err = os.Mkdir(c.Home.Locks(), 0o700)
	}
	if _, missing := os.Stat(original); err != nil || errors.Is(missing, fs.ErrNotExist) {
		return err
	}
	return store.Copy(ctx, original, c.Home.Database())
}

func (c *Core) removeScratchHome() error {
	if !c.DryRun {
		return nil
	}
	return os.RemoveAll(c.Home.State)
}

// Close closes the home. Agents that are at work go on.
func (c *Core) Close() error {
	c.queue.Close()
	return errors.Join(c.Store.Close(), c.removeScratchHome())
}

// Policy returns the policy in force.
func (c *Core) Policy() *policy.Policy {
	if c.Policies == nil {
		return policy.Default()
	}
	return c.Policies.Current()
}

func (c *Core) pendingPolicy() *policy.Policy {
	if c.Policies == nil {
		return c.Policy()
	}
	return c.Policies.Pending()
}

var plainWord = regexp.MustCompile(`^[\w./@+-]+$`)

// WithPolicy completes a command that we suggest with the --policy in use. Typed
// without it, the command would run another agent, past other filters and checks.
func (c *Core) WithPolicy(command string) string {
	if c.PolicyFile == "" || command == "" {
		return command
	}
	path, err := filepath.Abs(c.PolicyFile)
	if info, statErr := os.Stat(path); err != nil || statErr == nil && !info.Mode().IsRegular() {
		return command // A pipe cannot be named again.
	}
	if !plainWord.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return command + " --policy " + path
}

// Secrets returns the values that must not be stored, logged or posted.
func (c *Core) Secrets() []string {
	secrets := c.Env.Values(c.Policy().SecretEnv())
	if token, err := c.GitHub.Token(); err == nil {
		secrets = append(secrets, token)
	}
	return slices.Concat(secrets, c.Env.Secrets(), agent.StoredLogins(c.Env))
}
