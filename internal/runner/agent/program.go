package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// resolve returns the task's command with an absolute program, which no branch can shadow.
func resolve(task feedback.AgentTask, env []string) ([]string, error) {
	key := "agent.command"
	if task.Entry {
		key = "the entry's command"
	}
	argv, remedy := slices.Clone(task.Command), "install it, or give its absolute path in "+key
	if kind, ok := builtIns[task.Kind]; ok {
		if len(argv) == 0 && task.Kind != kindACP {
			argv, remedy = []string{task.Kind}, "install it with `"+kind.install+"`, or give its absolute path in "+key
		}
	} else if task.Kind != kindCommand {
		return nil, fmt.Errorf("unknown agent kind %q: set agent.kind to claude, codex, gemini, opencode, copilot, acp or command", task.Kind)
	}
	if len(argv) == 0 || argv[0] == "" {
		return nil, fmt.Errorf("%s is empty: name the program to run", key)
	}
	if rest, ok := strings.CutPrefix(argv[0], "~/"); ok && getenv(env, "HOME") != "" {
		argv[0] = filepath.Join(getenv(env, "HOME"), rest)
	}
	name := argv[0]
	switch {
	case filepath.IsAbs(name):
		if !isExecutable(name) {
			return nil, fmt.Errorf("the agent %s is missing or not executable: correct %s, or chmod +x the file", name, key)
		}
		return argv, nil
	case strings.Contains(name, "/"):
		return nil, fmt.Errorf("%s %q is a relative path, which would run a file from the pull request's branch: give an absolute path", key, name)
	}
	for _, dir := range absolutePath(env) {
		if argv[0] = filepath.Join(dir, name); isExecutable(argv[0]) {
			return argv, nil
		}
	}
	return nil, fmt.Errorf("the agent %q is not on PATH: %s", name, remedy)
}

// absolutePath is PATH without the entries that would be looked up in the worktree.
func absolutePath(env []string) []string {
	return slices.DeleteFunc(filepath.SplitList(getenv(env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o111 != 0
}
