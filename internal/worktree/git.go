package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	localTimeout   = 5 * time.Minute
	networkTimeout = 20 * time.Minute
	askTimeout     = 30 * time.Second // for a question to the remote that we can do without
	maxMessage     = 8 << 10
)

// safeConfig overrides whatever would run a program, start a daemon or reach past the named refs.
var safeConfig = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=false", "core.askPass=", "core.alternateRefsCommand=true",
	"credential.interactive=false", "protocol.ext.allow=never", "submodule.recurse=false",
	"gc.auto=0", "maintenance.auto=false", "log.showSignature=false", "color.ui=false",
	"i18n.logOutputEncoding=UTF-8", "i18n.commitEncoding=UTF-8",
}

// git runs commands in one place. Its methods return changed copies.
type git struct {
	dir     string
	flags   []string
	env     []string
	stdin   func() io.Reader
	secret  string
	timeout time.Duration
	limit   int      // of stdout, in bytes; 0 means none
	lock    *os.File // inherited, so that a command which outlives us keeps others out
}

func newGit(env []string) git {
	return git{env: cleanEnv(env), timeout: localTimeout}.config(safeConfig...)
}

// in runs commands at the top of a checkout, and never in a repository above it.
func (g git) in(dir string) git {
	g.dir = absolute(dir)
	return g.withEnv("GIT_CEILING_DIRECTORIES=" + filepath.Dir(g.dir))
}

// bare runs commands on a repository with no worktree.
func (g git) bare(gitDir string) git {
	g.dir = gitDir
	g.flags = append(slices.Clip(g.flags), "--git-dir="+gitDir)
	return g
}

func (g git) config(settings ...string) git {
	g.flags = slices.Clip(g.flags)
	for _, s := range settings {
		g.flags = append(g.flags, "-c", s)
	}
	return g
}

func (g git) withEnv(vars ...string) git {
	g.env = append(slices.Clip(g.env), vars...)
	return g
}

func (g git) input(text string) git {
	g.stdin = func() io.Reader { return strings.NewReader(text) }
	return g
}

// raw returns stdout, also when the command fails.
func (g git) raw(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	stdout, stderr := capped{limit: g.limit}, capped{limit: maxMessage}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.flags, args)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = g.dir, g.env, &stdout, &stderr
	if g.stdin != nil {
		cmd.Stdin = g.stdin()
	}
	if g.lock != nil {
		cmd.ExtraFiles = []*os.File{g.lock}
	}
	// With no terminal, even the user's own ssh command has nowhere to ask.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second

	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A shared ssh connection may keep the pipes.
		return stdout.buf.String(), nil
	case ctx.Err() != nil:
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		}
		return "", fmt.Errorf("git %s: %w", args[0], ctx.Err())
	case errors.Is(err, exec.ErrNotFound):
		return "", blocked("git is not on the PATH; install git 2.38 or later")
	case errors.As(err, &exit):
		return stdout.buf.String(), &gitError{args[0], exit.ExitCode(), g.printable(stderr.buf.String())}
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.raw(ctx, args...)
	return strings.TrimRight(out, "\n"), err
}

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.raw(ctx, args...)
	return err
}

// lookup is line for commands that exit with 1 when they find nothing.
func (g git) lookup(ctx context.Context, args ...string) (string, error) {
	out, err := g.line(ctx, args...)
	if exitCode(err) == 1 {
		return "", nil
	}
	return out, err
}

// resolve returns the commit that rev names, or "" if there is none.
func (g git) resolve(ctx context.Context, rev string) (string, error) {
	return g.lookup(ctx, "rev-parse", "--quiet", "--verify", rev+"^{commit}")
}

func (g git) treeOf(ctx context.Context, commit string) (string, error) {
	return g.line(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// contains reports whether commit is head or one of its ancestors.
func (g git) contains(ctx context.Context, head, commit string) (bool, error) {
	if head == commit {
		return true, nil
	}
	err := g.run(ctx, "merge-base", "--is-ancestor", commit, head)
	if exitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// printable makes a message from git or a remote fit to show: one line, no escapes, no token.
func (g git) printable(message string) string {
	return safetext.RedactedLine(message, maxMessage, g.secret)
}

type gitError struct {
	command string
	code    int
	message string
}

func (e *gitError) Error() string {
	if e.message == "" {
		return fmt.Sprintf("git %s: exit status %d", e.command, e.code)
	}
	return fmt.Sprintf("git %s: %s", e.command, e.message)
}

func exitCode(err error) int {
	if failed, ok := errors.AsType[*gitError](err); ok {
		return failed.code
	}
	return 0
}

// says reports whether git failed with one of these phrases.
func says(err error, phrases ...string) bool {
	failed, ok := errors.AsType[*gitError](err)
	return ok && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(failed.message, p) })
}

// capped keeps the start of what is written to it.
type capped struct {
	buf   bytes.Buffer
	limit int
}

func (c *capped) Write(p []byte) (int, error) {
	keep := len(p)
	if c.limit > 0 {
		keep = min(keep, c.limit-c.buf.Len())
	}
	c.buf.Write(p[:keep])
	return len(p), nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// splitNUL splits the output of a command run with -z.
func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
