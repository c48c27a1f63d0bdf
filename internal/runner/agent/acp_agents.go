package agent

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const kindACP = "acp"

// dialect is what sets one agent of the Agent Client Protocol apart. Any function may be nil.
type dialect struct {
	// name and login word a pause: "Gemini CLI", and the command that logs it in.
	name, login string
	// start makes the program speak the protocol. It goes before prepare's arguments, unless the user gave it.
	start string
	// takesModel says that prepare passes the model on. Otherwise it is chosen through the protocol.
	takesModel bool
	// use corrects what the protocol's own fields say that a tool call would do.
	use func(call toolCall, use toolUse) toolUse
	// limit reads an error whose code says nothing.
	limit func(*acp.RequestError) limit
	// notice matches a whole message of the CLI's own, which comes as if the model had said it.
	notice *regexp.Regexp
	// recordedError finds in the CLI's own files the error that ended a turn which the protocol says ended well.
	recordedError func(Assignment) (httpStatus int, message string)
	// reportOptional treats a turn that ends well without a report as a command's. The program may know nothing of reports.
	reportOptional bool
	// runningTotal says that a turn's tokens include those of the process's earlier turns.
	runningTotal bool
	// mirrorsEdits says that it sends the client each file that it has written, and prints a stack trace if that is refused.
	mirrorsEdits bool
	// checkLogin looks for a login in the agent's files and variables, as CheckLogin does.
	checkLogin func(program string, task feedback.AgentTask, env []string) (found string, err error)
	// distrust are the variables that keep the branch's configuration out, also when a person opens the session.
	distrust []string
	// branchCode lists the files of a worktree that it would run as it starts, whatever it is told.
	branchCode func(worktree string) []string
	// gaps are the promises that it cannot keep.
	gaps []string
	// tokens reads a turn's use from an answer that has none in the protocol's field.
	tokens func(acp.PromptResponse) int64
}

// anyACP is a program of which nothing is known but that it speaks the protocol.
var anyACP = builtIn{
	conventions: []string{"AGENTS.md"},
	prepare:     func(a Assignment, _ string) (invocation, error) { return invocation{args: a.Task.Args}, nil },
	acp:         &dialect{reportOptional: true},
}

// KindOf returns the task's kind, or that of the built-in agent which a command of kind acp starts, by name or through npx.
func KindOf(task feedback.AgentTask) string {
	if task.Kind != kindACP || len(task.Command) == 0 {
		return task.Kind
	}
	for kind, row := range builtIns {
		npmPackage := strings.TrimPrefix(row.install, "npm install -g ")
		isPackage := func(arg string) bool { return arg == npmPackage || strings.HasPrefix(arg, npmPackage+"@") }
		if row.acp != nil && kind != kindACP && (filepath.Base(task.Command[0]) == kind || slices.ContainsFunc(task.Command, isPackage)) {
			return kind
		}
	}
	return kindACP
}

// ReportsInFile says whether this kind of agent writes its report to a file, for want of structured output.
func ReportsInFile(kind string) bool { return builtIns[kind].read == nil }
