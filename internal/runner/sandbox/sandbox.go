// Package sandbox confines a job's commands: with bubblewrap on Linux, and Seatbelt on macOS.
//
// A job sees the system, the toolchains and its worktree. In place of the user's home it has one of its run's own.
package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox/egress"
)

// system is an operating system's way to confine a command.
type system interface {
	// base is what every program needs.
	base() view
	// canLayer tries a view that has layered mounts.
	canLayer(v view) bool
	// confine starts the step's proxy, and returns the command that runs the step within the view.
	confine(c Config, v view, step Step) (Command, error)
	// remedy says what to do about a failed probe, which printed output.
	remedy(output string) string
}

func findSystem(env home.Env) (system, error) {
	if runtime.GOOS == "darwin" {
		return seatbelt{}, nil
	}
	return findBubblewrap(env)
}

// Config is what all the steps of a job have in common.
type Config struct {
	// Executable is the reviewloop binary, and Env the environment outside.
	Executable string
	Env        home.Env
	Worktree   string
	// Dir is the run's folder, which outlasts the job.
	Dir string
	// Temp is the job's private folder for sockets, with a short path. Inside it passes for reviewloop's home.
	Temp string
	// Read and Write are the policy's.
	Read, Write []string
	// Private lists reviewloop's own folders, which stay hidden inside one that is listed.
	Private []string
	// Logins lists the agents' folders, which are hidden wherever they lie, unless they are listed themselves.
	Logins []string
}

// Step is one command, and what it may reach besides.
type Step struct {
	Argv, Env []string
	// Programs are files that it runs, and Write folders of its own.
	Programs, Write []string
	// GitRead and GitWrite are what git needs besides the worktree.
	GitRead, GitWrite []string
	Network           egress.Rules
	// ProxyEnv names the user's own proxy, if there is one.
	ProxyEnv []string
	// Blocked is told of each address that was refused, from any goroutine.
	Blocked func(hostPort string)
}

// Command runs a step in the sandbox. Close it once all of its processes have ended.
type Command struct {
	Argv, Env []string
	io.Closer
}

// Sandbox is one job's.
type Sandbox struct {
	Config
	system system
	// view is common to all steps, and latest that of the last one.
	view, latest view
	// hosts are those that the last step could reach.
	hosts []string
	// variables say where the caches are.
	variables   []string
	goDownloads string
}

// Open works out what a job sees, and prepares its run's home.
func Open(ctx context.Context, c Config) (*Sandbox, error) {
	s, err := newSandbox(c)
	if err != nil {
		return nil, err
	}
	s.view.toolchains(c.Env).addAll(c.Env)
	if err := cmp.Or(s.furnish(), s.copyGitSettings(ctx)); err != nil {
		return nil, fmt.Errorf("prepare the run's home: %w", err)
	}
	return s, nil
}

func newSandbox(c Config) (s *Sandbox, err error) {
	s = &Sandbox{Config: c}
	if s.system, err = findSystem(c.Env); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.home(), 0o700); err != nil {
		return nil, err
	}
	s.view = s.system.base()
	s.view.add(hidden, c.Env.Get("HOME"), c.Env.Get("XDG_RUNTIME_DIR"))
	s.view.add(hidden, c.Logins...)
	for variable, usual := range xdgFolders { // Many programs ignore the variable.
		s.view.add(hidden, s.xdgFolder(variable), filepath.Join(c.Env.Get("HOME"), usual))
	}
	// What is writable comes first, so that no link in it is followed.
	s.view.add(writable, c.Worktree, s.home())
	s.view.add(writable, c.Write...)
	for _, path := range c.Read {
		if !slices.Contains(c.Write, path) {
			s.view.add(readable, path)
		}
	}
	s.view.add(hidden, c.Private...)
	s.view.add(readable, c.Temp)
	s.view.offer(c.Executable)
	return s, nil
}

func (s *Sandbox) xdgFolder(variable string) string {
	return cmp.Or(s.Env.Get(variable), filepath.Join(s.Env.Get("HOME"), xdgFolders[variable]))
}

// Confine returns the command that runs a step in the sandbox.
func (s *Sandbox) Confine(step Step) (Command, error) {
	v := s.view.clone()
	// An earlier step may have put a link in the place of a path that lies in a writable one.
	v.mounts = slices.DeleteFunc(v.mounts, func(m mount) bool {
		resolved, _ := filepath.EvalSymlinks(m.path)
		return resolved != m.path
	})
	v.add(writable, slices.Concat(step.Write, step.GitWrite)...)
	v.add(readable, step.GitRead...)
	programs := v.toolchains(s.Env)
	for _, path := range step.Programs {
		if _, value, isFlag := strings.Cut(path, "="); isFlag && strings.HasPrefix(path, "-") {
			path = value
		}
		programs.addCommand(path)
	}
	step.Env, s.latest, s.hosts = s.environment(step.Env), v, step.Network.Hosts
	return s.system.confine(s.Config, v, step)
}
