package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// builtIn is what differs from one agent CLI to the next.
type builtIn struct {
	install     string
	conventions []string
	// prepare writes the files that a headless run needs, and returns how to start it. An empty session starts afresh.
	prepare     func(a Assignment, session string) (invocation, error)
	interactive func(task feedback.AgentTask, env []string) (args []string, err error)
	// read takes in one line of the CLI's output. It reports false for one that is no event.
	read func(t *transcript, line []byte) bool
	// acp takes the place of read for a CLI that speaks the Agent Client Protocol. It may lack all but prepare.
	acp *dialect
	// recorded returns a session's totals from the CLI's own files, or zero.
	recorded func(env []string, session string) usage
	layout   settingsLayout
}

type invocation struct {
	args, env []string
	// prompt is for a CLI that reads it from its input.
	prompt string
	// secrets are the credentials that were taken from the user's settings.
	secrets []string
}

var (
	isUUID     = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`).MatchString
	isOpaqueID = regexp.MustCompile(`^[ -~]{1,256}$`).MatchString
	// isPlainName is for an id that goes on a command line or into a path.
	isPlainName = regexp.MustCompile(`^\w[\w.-]*$`).MatchString
)

// isSession accepts only a UUID for a command line, where anything else could be read as a flag or a search term.
func (b builtIn) isSession(id string) bool { return isUUID(id) || b.acp != nil && isOpaqueID(id) }

func (b builtIn) recordedUse(env []string, session string) usage {
	if b.recorded == nil || !isPlainName(session) {
		return usage{}
	}
	return b.recorded(env, session)
}

func (a Assignment) runBuiltIn(kind builtIn, program []string) feedback.Result {
	// A commit must not run the branch's hooks, nor a launcher script find the branch's own node.
	a.Env = append(worktree.WithSetting(a.Env, "core.hooksPath", os.DevNull),
		"PATH="+strings.Join(absolutePath(a.Env), string(filepath.ListSeparator)))
	session := a.Task.Session
	if kind.acp == nil {
		session = strings.ToLower(strings.TrimSpace(session))
	}
	if !kind.isSession(session) {
		session = ""
	}
	result := a.attempt(kind, program, session)
	// A CLI that never opened the session did no work, whatever its words for a stale one are.
	if session != "" && result.Session == "" && result.Failure != "" && result.Limit == nil {
		a.noteStale(session)
		result = a.attempt(kind, program, "")
	}
	result.Session = cmp.Or(result.Session, session)
	return result
}

func (a Assignment) noteStale(session string) {
	fmt.Fprintf(a.Log, "Session %s was not resumed. Starting afresh.\n", session)
}

func (a Assignment) prompt(resumed bool) string {
	if resumed && a.FollowUp != "" {
		return a.FollowUp
	}
	return a.Task.Prompt + a.FollowUp
}

func (a Assignment) attempt(kind builtIn, program []string, session string) feedback.Result {
	if err := kind.refuseBranchCode(a.Worktree); err != nil && !a.Task.Sandboxed {
		return feedback.Result{Failure: fmt.Sprintf("prepare %s: %v: turn agent.sandbox on, or use another agent", a.Task.Kind, err)}
	}
	call, err := kind.prepare(a, session)
	if err != nil {
		return feedback.Result{Failure: fmt.Sprintf("prepare %s: %v", a.Task.Kind, err)}
	}
	giveBack := func(string) {}
	if kind.layout.always || a.Task.Sandboxed && kind.layout.dir != nil {
		var variable string
		if variable, giveBack, err = a.copySettings(session); err != nil {
			return feedback.Result{Failure: fmt.Sprintf("copy %s's login and session for the job: %v", a.Task.Kind, err)}
		}
		call.env, call.secrets = append(call.env, variable), append(call.secrets, StoredLogins(a.Env)...)
	}
	before := kind.recordedUse(a.Env, session)
	t := &transcript{log: a.Log, now: a.Now, secrets: append(Credentials(a.Env), call.secrets...)}
	stderr := &lineWriter{skipped: t.skipped, handle: t.complain}
	process := Process{Argv: slices.Concat(program, call.args), Env: slices.Concat(a.Env, call.env), Stdin: call.prompt, Stderr: stderr, Streams: true}
	if kind.acp != nil {
		err = a.converse(kind.acp, t, process, session)
	} else {
		err = a.listen(kind, t, process)
	}
	stderr.flush()
	if t.session == "" && t.limit == nil {
		t.limit = kind.refusedFlags(program[0], t.complaint, a.Now())
	}
	if !kind.isSession(t.session) {
		t.session = ""
	}
	giveBack(t.session)

	result := t.result(a.Task, err)
	if result.Session != session {
		before = usage{}
	}
	spent := t.spent(before, kind.recordedUse(a.Env, result.Session))
	result.Tokens, result.CostUSD = spent.tokens, spent.cost
	return result
}

// listen runs a CLI that prints an event on each line.
func (a Assignment) listen(kind builtIn, t *transcript, p Process) error {
	stdout := &lineWriter{skipped: t.skipped, handle: func(line []byte) {
		if !kind.read(t, line) {
			t.detail(string(line))
		}
	}}
	defer stdout.flush()
	p.Stdout = stdout
	return a.Execute(p)
}

// settingsDir is where a CLI keeps the user's settings and sessions.
func settingsDir(env []string, variable, inHome string) string {
	if dir := cmp.Or(getenv(env, variable), filepath.Join(getenv(env, "HOME"), inHome)); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join("/nonexistent", inHome) // A relative folder would be the branch's.
}
