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
	// recorded returns a session's totals from the CLI's own files, or zero.
	recorded func(env []string, session string) usage
	layout   settingsLayout
}

var builtIns = map[string]builtIn{
	"claude": {
		install: "npm install -g @anthropic-ai/claude-code", conventions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"},
		prepare: prepareClaude, interactive: interactiveClaude, read: readClaude, recorded: recordedByClaude, layout: claudeLayout,
	},
	"codex": {
		install: "npm install -g @openai/codex", conventions: []string{"AGENTS.md"},
		prepare: prepareCodex, interactive: interactiveCodex, read: readCodex, recorded: recordedByCodex, layout: codexLayout,
	},
}

type invocation struct {
	args, env []string
	prompt    string
	// secrets are the credentials that were taken from the user's settings.
	secrets []string
}

// isSession accepts only a UUID: anything else could be read as a flag, a glob or a search term.
var isSession = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`).MatchString

func (a Assignment) runBuiltIn(kind builtIn, program []string) feedback.Result {
	// A commit must not run the branch's hooks, nor a launcher script find the branch's own node.
	a.Env = append(worktree.WithSetting(a.Env, "core.hooksPath", os.DevNull),
		"PATH="+strings.Join(absolutePath(a.Env), string(filepath.ListSeparator)))
	session := strings.ToLower(strings.TrimSpace(a.Task.Session))
	if !isSession(session) {
		session = ""
	}
	result := a.attempt(kind, program, session)
	// A CLI that never opened the session did no work, whatever its words for a stale one are.
	if session != "" && result.Session == "" && result.Failure != "" && result.Limit == nil {
		fmt.Fprintf(a.Log, "Session %s was not resumed. Starting afresh.\n", session)
		result = a.attempt(kind, program, "")
	}
	result.Session = cmp.Or(result.Session, session)
	return result
}

func (a Assignment) attempt(kind builtIn, program []string, session string) feedback.Result {
	if a.Task.Prompt += a.FollowUp; session != "" && a.FollowUp != "" {
		a.Task.Prompt = a.FollowUp
	}
	call, err := kind.prepare(a, session)
	if err != nil {
		return feedback.Result{Failure: fmt.Sprintf("prepare %s: %v", a.Task.Kind, err)}
	}
	giveBack := func(string) {}
	if a.Task.Sandboxed {
		var variable string
		if variable, giveBack, err = a.copySettings(session); err != nil {
			return feedback.Result{Failure: fmt.Sprintf("copy %s's login and session into the sandbox: %v", a.Task.Kind, err)}
		}
		call.env, call.secrets = append(call.env, variable), append(call.secrets, StoredLogins(a.Env)...)
	}
	var before usage
	if session != "" {
		before = kind.recorded(a.Env, session)
	}
	t := &transcript{log: a.Log, now: a.Now, secrets: append(Credentials(a.Env), call.secrets...)}
	stdout := &lineWriter{skipped: t.skipped, handle: func(line []byte) {
		if !kind.read(t, line) {
			t.detail(string(line))
		}
	}}
	stderr := &lineWriter{skipped: t.skipped, handle: t.complain}
	err = a.Execute(Process{
		Argv: slices.Concat(program, call.args), Env: slices.Concat(a.Env, call.env), Stdin: call.prompt,
		Stdout: stdout, Stderr: stderr, Streams: true,
	})
	stdout.flush()
	stderr.flush()
	giveBack(t.session)
	if t.session == "" && t.limit == nil {
		t.limit = kind.refusedFlags(program[0], t.complaint, a.Now())
	}

	result := t.result(a.Task, err)
	if result.Session != "" {
		if result.Session != session {
			before = usage{}
		}
		spent := t.spent(before, kind.recorded(a.Env, result.Session))
		result.Tokens, result.CostUSD = spent.tokens, spent.cost
	}
	return result
}

// settingsDir is where a CLI keeps the user's settings and sessions.
func settingsDir(env []string, variable, inHome string) string {
	if dir := cmp.Or(getenv(env, variable), filepath.Join(getenv(env, "HOME"), inHome)); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join("/nonexistent", inHome) // A relative folder would be the branch's.
}
