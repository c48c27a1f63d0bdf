package agent

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// noSuchFlag makes a CLI stop in its argument parser, which names the first flag that it does not know.
// `--help` would not do: Claude Code then overlooks the others.
const noSuchFlag = "--reviewloop-checks-its-flags"

// CheckFlags asks a built-in agent whether it takes the command line that the task would give it.
// No model is asked. Run executes a command with no input, and returns its stdout and stderr.
func CheckFlags(task feedback.AgentTask, env []string, run func(argv []string) (stdout, stderr string, err error)) error {
	program, err := resolve(task, env)
	kind, isBuiltIn := builtIns[task.Kind]
	if err != nil || !isBuiltIn || kind.acp != nil { // Those may overlook a flag, and start.
		return err
	}
	scratch, err := os.MkdirTemp("", "reviewloop-flags-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	call, err := kind.prepare(Assignment{Task: task, Worktree: scratch, Scratch: scratch, Env: env}, "")
	if err != nil {
		return err
	}
	if end := slices.Index(call.args, "--"); end >= 0 { // Past this, a flag would be taken for the prompt.
		call.args = call.args[:end]
	}
	_, stderr, _ := run(slices.Concat(program, call.args, []string{noSuchFlag}))
	t := &transcript{log: io.Discard, secrets: append(Credentials(env), call.secrets...)}
	for line := range strings.Lines(stderr) {
		t.complain([]byte(strings.TrimSpace(line)))
	}
	if refusal := kind.refusedFlags(program[0], t.complaint, time.Time{}); refusal != nil && !strings.Contains(t.complaint, noSuchFlag) {
		return errors.New(refusal.Reason)
	}
	return nil
}
