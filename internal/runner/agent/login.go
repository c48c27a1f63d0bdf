package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// ErrLoginUnknown means that a CLI's answer about its login could not be understood.
var ErrLoginUnknown = errors.New("does not say whether it is logged in")

// Installed lists the built-in kinds that are on PATH.
func Installed(env []string) []string {
	// Those that keep every promise come first.
	return slices.DeleteFunc([]string{"claude", "codex", "gemini", "opencode", "copilot"}, func(kind string) bool {
		return Check(feedback.AgentTask{Kind: kind}, env) != nil
	})
}

// CheckLogin finds the task's agent and asks whether it has a login, which costs nothing and does not
// prove that the login is still accepted. Run executes a command and returns its stdout and stderr.
func CheckLogin(task feedback.AgentTask, env []string, run func(argv []string) (stdout, stderr string, err error)) (found string, err error) {
	program, err := resolve(task, env)
	if err != nil {
		return "", err
	}
	if dialect := builtIns[KindOf(task)].acp; dialect != nil && dialect.checkLogin != nil {
		return dialect.checkLogin(program[0], task, env)
	}
	switch task.Kind {
	case "claude":
		// A version without this command refuses the flag, where it would take the bare words for a prompt.
		stdout, _, _ := run(append(program, "auth", "status", "--json"))
		return claudeLogin(program[0], stdout)
	case "codex":
		if found, err := codexKey(program[0], env); found != "" || err != nil {
			return found, err
		}
		stdout, stderr, err := run(append(program, "login", "status"))
		switch {
		case err == nil:
			return program[0] + ", logged in", nil
		case strings.Contains(stdout+stderr, "Not logged in"):
			return "", fmt.Errorf("%s is not logged in: run `codex login`, or set CODEX_API_KEY", program[0])
		}
		return "", fmt.Errorf("%s %w: try `codex login status`, and upgrade it if that fails", program[0], ErrLoginUnknown)
	}
	return program[0], nil
}

func claudeLogin(program, answer string) (string, error) {
	var status struct {
		LoggedIn   *bool
		AuthMethod string
	}
	switch {
	case json.Unmarshal([]byte(answer), &status) != nil || status.LoggedIn == nil:
		return "", fmt.Errorf("%s %w: try `claude auth status`, and upgrade it if that fails", program, ErrLoginUnknown)
	case !*status.LoggedIn:
		return "", fmt.Errorf("%s is not logged in: run `claude auth login`, or set ANTHROPIC_API_KEY", program)
	}
	return fmt.Sprintf("%s, logged in (%s)", program, status.AuthMethod), nil
}

// codexKey covers the ways to pay that `codex login status` knows nothing of. It returns "" if none is in use.
func codexKey(program string, env []string) (string, error) {
	user, err := readCodexConfig(env)
	if err != nil {
		return "", err
	}
	settings, moved := codexModelSettings(user)
	name, _ := settings["model_provider"].(string)
	providers, _ := settings["model_providers"].(table)
	provider, _ := providers[name].(table)
	variable, _ := provider["env_key"].(string)
	switch {
	case variable != "" && getenv(slices.Concat(env, moved), variable) == "":
		return "", fmt.Errorf("codex's provider %s needs %s, which is not set or is the classifier's key: give the agent a key of its own", name, variable)
	case name != "" && name != "openai" && provider["requires_openai_auth"] != true:
		return program + ", with the provider " + name, nil
	case getenv(env, "CODEX_API_KEY") != "":
		return program + ", with CODEX_API_KEY", nil
	}
	return "", nil
}
