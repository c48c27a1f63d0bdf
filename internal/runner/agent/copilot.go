package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var copilot = builtIn{
	install: "npm install -g @github/copilot", conventions: []string{"AGENTS.md", ".github/copilot-instructions.md"},
	prepare: prepareCopilot, interactive: interactiveCopilot,
	layout: settingsLayout{
		// The user's folder lists trusted folders, lasting approvals, MCP servers and plugins, and no flag sets those aside.
		dir: copilotDir, variable: "COPILOT_HOME", always: true, account: copilotAccount,
		sessions: "session-state/%s/[ew]*.*l", // events.jsonl and workspace.yaml
	},
	acp: &dialect{
		name: "Copilot CLI", login: "copilot login", start: "--acp", takesModel: true, checkLogin: copilotLogin, distrust: copilotDistrust,
		notice: regexp.MustCompile(`^(Info|Warning|Error): `), recordedError: copilotError, runningTotal: true, branchCode: copilotHooks,
		gaps: []string{
			"loads the branch's AGENTS.md, CLAUDE.md, GEMINI.md and .github/copilot-instructions.md",
			"runs the branch's .github/hooks, so it is started on a branch that has any only in the sandbox",
			"holds a GitHub token unless it has a provider of its own, so give it one that may only make Copilot requests",
		},
	},
}

const copilotTools = "bash,read_bash,stop_bash,view,create,edit,apply_patch,grep,rg,glob," + questionServer + "-" + feedbackTool

var (
	copilotDistrust = []string{"COPILOT_ALLOW_ALL=false"}
	errCopilotToken = errors.New("the sandbox takes no GitHub token but a fine-grained one, and reaches no keychain: " +
		"make one with only the Copilot Requests permission, set storeTokenPlaintext in Copilot's settings, and run `copilot login --with-token`")
)

func copilotDir(env []string) string { return settingsDir(env, "COPILOT_HOME", ".copilot") }

func copilotHooks(worktree string) []string { return filesIn(worktree, ".github/hooks") }

func copilotHasProvider(env []string) bool { return getenv(env, "COPILOT_PROVIDER_BASE_URL") != "" }

// copilotAccount keeps the login alone, and with another provider not even that.
func copilotAccount(env []string) (string, table) {
	const name = "config.json"
	if copilotHasProvider(env) {
		return name, table{}
	}
	return name, pick(readJSONC(filepath.Join(copilotDir(env), name)), "lastLoggedInUser", "loggedInUsers", "authTokens", "copilotTokens")
}

// gitHubTokensIn returns the strings, at any depth, that have the shape of one.
func gitHubTokensIn(value any) (tokens []string) {
	switch value := value.(type) {
	case string:
		if isGitHubToken(value) {
			return []string{value}
		}
	case table:
		for _, inner := range value {
			tokens = append(tokens, gitHubTokensIn(inner)...)
		}
	}
	return tokens
}

// checkCopilotToken keeps the token of a browser login, whose rights the user did not choose, out of the sandbox.
func checkCopilotToken(task feedback.AgentTask, env []string) error {
	if !task.Sandboxed || copilotHasProvider(env) {
		return nil
	}
	_, account := copilotAccount(env)
	tokens := gitHubTokensIn(account)
	if len(tokens) == 0 || slices.ContainsFunc(tokens, func(token string) bool { return !strings.HasPrefix(token, "github_pat_") }) {
		return errCopilotToken
	}
	return nil
}

func prepareCopilot(a Assignment, _ string) (invocation, error) {
	if err := checkCopilotToken(a.Task, a.Env); err != nil {
		return invocation{}, err
	}
	args := []string{
		"--available-tools=" + copilotTools, "--disable-builtin-mcps", "--disallow-temp-dir",
		"--no-custom-instructions", "--no-ask-user", "--no-remote-export", "--no-auto-update",
	}
	usual, _ := readJSONC(filepath.Join(copilotDir(a.Env), "settings.json"))["model"].(string)
	if model := cmp.Or(a.Task.Model, getenv(a.Env, "COPILOT_MODEL"), usual); model != "" {
		args = append(args, "--model="+model)
	}
	if a.Task.Sandboxed { // It would be blocked, and then be taken for the cause of any failure.
		args = append(args, "--disable-client-telemetry")
	}
	if command := a.Task.Questions; len(command) > 0 { // It starts no server that the protocol names.
		config, err := json.Marshal(table{"mcpServers": table{questionServer: table{
			"type": "local", "command": command[0], "args": command[1:], "tools": []string{feedbackTool},
			"env": table{"REVIEWLOOP_HOME": a.QuestionHome, "REVIEWLOOP_RUN": a.Run}, "timeout": toolTimeout(a.Task).Milliseconds(),
		}}})
		if err != nil {
			return invocation{}, err
		}
		path := filepath.Join(a.Scratch, "mcp.json")
		if err := os.WriteFile(path, config, 0o600); err != nil {
			return invocation{}, err
		}
		args = append(args, "--additional-mcp-config=@"+path, "--allow-tool="+questionServer+"("+feedbackTool+")")
	}
	return invocation{args: append(args, a.Task.Args...), env: copilotDistrust}, nil
}

func interactiveCopilot(task feedback.AgentTask, _ []string) ([]string, error) {
	return append([]string{"--no-custom-instructions"}, modelAndSession(task, "--resume")...), nil
}

// copilotError reads the job's one session. The notice of an error will not do, since a model can write the like.
func copilotError(a Assignment) (status int, message string) {
	scanSession(filepath.Join(a.Scratch, copyDir), "session-state/*/events.jsonl", `"type":`, func(line []byte) {
		var event struct {
			Type string
			Data struct {
				StatusCode int
				Message    string
			}
		}
		_ = json.Unmarshal(line, &event) // Other events have other data.
		switch event.Type {
		case "session.error":
			status, message = event.Data.StatusCode, event.Data.Message
		case "session.resume", "assistant.turn_start":
			status, message = 0, ""
		}
	})
	return status, message
}

func copilotLogin(program string, task feedback.AgentTask, env []string) (string, error) {
	_, account := copilotAccount(env)
	users, _ := account["loggedInUsers"].([]any)
	switch err := checkCopilotToken(task, env); {
	case err != nil:
		return "", fmt.Errorf("%s cannot log in: %w", program, err)
	case copilotHasProvider(env):
		return program + ", with COPILOT_PROVIDER_BASE_URL", nil
	case len(users) > 0 || len(gitHubTokensIn(account)) > 0:
		return program + ", logged in", nil
	case task.GitHubAccess:
		return "", fmt.Errorf("%s %w, and may use your GitHub token: try `copilot`", program, ErrLoginUnknown)
	}
	return "", fmt.Errorf("%s is not logged in, and GitHub tokens in the environment are withheld from it: "+
		"run `copilot login --with-token`, with a fine-grained token that has only the Copilot Requests permission", program)
}
