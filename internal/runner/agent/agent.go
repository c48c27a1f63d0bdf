// Package agent knows how to start each kind of coding agent and how to read what it says.
// It starts no process itself: the caller supplies that, with its timeouts and clean-up.
package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
)

const kindCommand = "command"

// Assignment is one task and the place where it is carried out.
type Assignment struct {
	Task feedback.AgentTask
	// FollowUp is set in a further round of the task. A session that is resumed gets it alone, and any other after the prompt.
	FollowUp string
	// Run names the pull request, and Verify lists the job's checks, which a built-in agent may run.
	Run    string
	Verify []string
	// Worktree is the working directory. Scratch is a private folder outside it, which Run makes and removes.
	Worktree, Scratch string
	// Env is the agent's environment. SecretEnv names what the user's settings must not add to it.
	Env, SecretEnv []string
	// Log receives readable text, from more than one goroutine.
	Log io.Writer
	// Execute runs a process in the worktree, and returns when all that it started has ended.
	Execute func(Process) error
	Now     func() time.Time
	// Operator puts a question to the user. QuestionHome is the REVIEWLOOP_HOME by which the agent's own processes reach it.
	Operator     questions.Client
	QuestionHome string
}

// Process is a command for the caller to run.
type Process struct {
	Argv, Env []string
	Stdin     string
	// LiveStdin replaces Stdin, for a process that is talked to. The caller leaves it open.
	LiveStdin *os.File
	// Finished is closed once nothing more is wanted of the process. If it then stays, it is ended, which is no failure.
	Finished <-chan struct{}
	// Stdout and Stderr are both nil for output that belongs in the log as it is.
	Stdout, Stderr io.Writer
	// Streams says that the process prints as it works, so that silence means it hangs.
	Streams bool
}

// ExitError is a process's own bad end, as against a timeout or a stop.
type ExitError struct{ Cause error }

func (e ExitError) Error() string { return e.Cause.Error() }

// Run carries out the assignment. It fills in every part of the result that the agent decides.
func Run(a Assignment) feedback.Result {
	a.Task.Kind = KindOf(a.Task)
	program, err := resolve(a.Task, a.Env)
	if err != nil {
		return feedback.Result{Failure: err.Error()}
	}
	defer os.RemoveAll(a.Scratch) // It may hold a key from the user's settings.
	if err := a.writeItems(); err != nil {
		return feedback.Result{Failure: "write the agent's items: " + err.Error()}
	}
	a.Env = append(slices.Clone(a.Env),
		"REVIEWLOOP_RUN="+a.Run, "REVIEWLOOP_ITEMS="+a.itemsPath(), "REVIEWLOOP_REPORT="+a.reportPath())
	if a.Task.Kind == kindCommand {
		return a.runCommand(program)
	}
	return a.runBuiltIn(builtIns[a.Task.Kind], program)
}

func (a Assignment) itemsPath() string  { return filepath.Join(a.Scratch, "items.json") }
func (a Assignment) reportPath() string { return filepath.Join(a.Scratch, "report.json") }

func (a Assignment) writeItems() error {
	items := a.Task.Items
	if len(items) == 0 || string(items) == "null" {
		items = []byte("[]")
	}
	if err := os.MkdirAll(a.Scratch, 0o700); err != nil {
		return err
	}
	return os.WriteFile(a.itemsPath(), items, 0o600)
}

func (a Assignment) runCommand(program []string) feedback.Result {
	env := a.Env
	if a.Task.Model != "" {
		env = append(env, "REVIEWLOOP_MODEL="+a.Task.Model)
	}
	err := a.Execute(Process{Argv: slices.Concat(program, a.Task.Args), Env: env, Stdin: a.Task.Prompt + a.FollowUp})
	if err != nil {
		return feedback.Result{Failure: "the agent " + err.Error()}
	}
	report, err := readReport(a.reportPath(), a.Task.ItemIDs)
	if err != nil {
		return feedback.Result{Failure: err.Error()}
	}
	return feedback.Result{Report: redactReplies(report, Credentials(env))}
}

// Check says why the task's agent cannot be started with the given environment, if it cannot.
func Check(task feedback.AgentTask, env []string) error {
	_, err := resolve(task, env)
	return err
}

// ConventionsFiles names the files in which a repository instructs this kind of agent.
// The agent is started so that it loads none of them from the branch.
func ConventionsFiles(kind string) []string {
	return slices.Clone(builtIns[kind].conventions)
}

// HasInteractive says whether Interactive knows how to open the task's agent.
func HasInteractive(task feedback.AgentTask) bool { return builtIns[KindOf(task)].interactive != nil }

// Interactive returns the command line that opens the task's session for a person, or a new
// session if it has none. Run it in the worktree, with the environment of the calling process.
func Interactive(task feedback.AgentTask, worktree string) ([]string, error) {
	kind := builtIns[KindOf(task)]
	if kind.interactive == nil {
		return nil, fmt.Errorf("an agent of kind %s has no session to open: work in its worktree instead", task.Kind)
	}
	if err := kind.refuseBranchCode(worktree); err != nil {
		return nil, fmt.Errorf("open %s: %w, and takeover has no sandbox: work in %s yourself", task.Kind, err, worktree)
	}
	env := os.Environ()
	program, err := resolve(task, env)
	if err != nil {
		return nil, err
	}
	if kind.acp != nil {
		program = slices.DeleteFunc(program, func(arg string) bool { return arg == kind.acp.start })
		program = slices.Concat([]string{"/usr/bin/env"}, kind.acp.distrust, program)
	}
	if !kind.isSession(task.Session) || !isPlainName(task.Session) {
		task.Session = ""
	}
	args, err := kind.interactive(task, env)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", task.Kind, err)
	}
	return append(program, args...), nil
}
