package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
	"github.com/subosito/gotenv"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var gemini = builtIn{
	install: "npm install -g @google/gemini-cli", conventions: []string{"GEMINI.md", "AGENTS.md"},
	prepare: prepareGemini, interactive: interactiveGemini,
	layout: settingsLayout{
		dir: geminiHome, variable: "GEMINI_CLI_HOME", sessions: ".gemini/tmp/*/chats/session-*-%.8s.jsonl", mayAdd: isGeminiProject,
		// Google's refresh token outlasts a refresh, so nothing has to go back.
		login: loginFile{name: geminiLoginFile}, account: geminiAccount,
	},
	acp: &dialect{
		name: "Gemini CLI", login: "gemini", start: "--acp", takesModel: true, use: geminiUse, checkLogin: geminiLogin, distrust: geminiDistrust,
		gaps: []string{"cannot ask you about a review, since it starts no MCP server in a folder that it does not trust"},
	},
}

const (
	geminiLoginFile    = ".gemini/oauth_creds.json"
	geminiSettingsFile = ".gemini/settings.json"
	// geminiPolicy replaces the user's policy files, and outranks what the user's settings allow.
	geminiPolicy = `[[rule]]
toolName = "*"
decision = "deny"
priority = 980

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 990

[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "ask_user"
priority = 990
`
)

var (
	// geminiDotEnv are the variables that Gemini takes from a .env file even in a folder that it does not trust.
	geminiDotEnv    = []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"}
	notInGeminiSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// geminiHome is the folder that holds .gemini.
func geminiHome(env []string) string { return settingsDir(env, "GEMINI_CLI_HOME", "") }

func prepareGemini(a Assignment, _ string) (invocation, error) {
	policy := filepath.Join(a.Scratch, "policy.toml")
	if err := os.WriteFile(policy, []byte(geminiPolicy), 0o600); err != nil {
		return invocation{}, err
	}
	args := []string{"--approval-mode=default", "--policy=" + policy, "--extensions=none", "--include-directories=" + a.Scratch}
	if a.Task.Model != "" {
		args = append(args, "--model="+a.Task.Model)
	}
	// It would start a second copy of itself, with a larger heap or in a container that the report cannot leave.
	env := append(geminiVariables(a.Env), "GEMINI_CLI_NO_RELAUNCH=true", "GEMINI_SANDBOX=false")
	return invocation{args: append(args, a.Task.Args...), env: append(env, geminiDistrust...), secrets: Credentials(env)}, nil
}

// geminiDistrust outranks the user's list of trusted folders. Trust is what loads a branch's GEMINI.md, .gemini and skills.
var geminiDistrust = []string{"GEMINI_CLI_TRUST_WORKSPACE=false"}

// geminiVariables sets each variable, if only to nothing, so that the branch's .env cannot.
// The user's own file is read here, since Gemini skips it in a folder that it does not trust.
func geminiVariables(env []string) (variables []string) {
	own, err := gotenv.Read(filepath.Join(geminiHome(env), ".gemini", ".env"))
	if err != nil {
		own, _ = gotenv.Read(filepath.Join(geminiHome(env), ".env")) // Gemini says what it then lacks.
	}
	for _, name := range geminiDotEnv {
		variables = append(variables, name+"="+cmp.Or(getenv(env, name), own[name]))
	}
	return variables
}

func interactiveGemini(task feedback.AgentTask, _ []string) ([]string, error) {
	return modelAndSession(task, "--resume"), nil
}

// geminiUse takes a command from the title, which Gemini sets itself and is the only place where it gives one.
func geminiUse(call toolCall, use toolUse) toolUse {
	if use.kind == acp.ToolKindExecute {
		use.command = call.title
	}
	return use
}

// geminiAccount keeps what chooses a model and pays for it. Telemetry would be blocked, and then be taken for the cause of any failure.
func geminiAccount(env []string) (string, table) {
	user := readJSONC(filepath.Join(geminiHome(env), geminiSettingsFile))
	security, _ := user["security"].(table)
	kept := pick(user, "model", "modelConfigs")
	kept["security"], kept["privacy"] = pick(security, "auth"), table{"usageStatisticsEnabled": false}
	return geminiSettingsFile, kept
}

// isGeminiProject keeps a job from adding a session to a project of another name.
func isGeminiProject(name, worktree string) bool {
	slug := strings.Trim(notInGeminiSlug.ReplaceAllString(strings.ToLower(filepath.Base(worktree)), "-"), "-")
	return filepath.Dir(name) == ".gemini/tmp/"+slug+"/chats"
}

func geminiLogin(program string, task feedback.AgentTask, env []string) (string, error) {
	_, settings := geminiAccount(env)
	auth, _ := settings["security"].(table)["auth"].(table)
	method, _ := auth["selectedType"].(string)
	_, missing := os.Stat(filepath.Join(geminiHome(env), geminiLoginFile))
	switch {
	case method == "oauth-personal" && missing == nil:
		return program + ", logged in", nil
	case slices.Contains([]string{"", "gemini-api-key"}, method) && getenv(geminiVariables(env), "GEMINI_API_KEY") != "":
		return program + ", with GEMINI_API_KEY", nil
	case method == "":
		return "", fmt.Errorf("%s is not logged in: run `gemini` and sign in, or set GEMINI_API_KEY", program)
	case task.Sandboxed:
		return "", fmt.Errorf("%s %w (%s), and the sandbox reaches no keychain: set GEMINI_API_KEY", program, ErrLoginUnknown, method)
	}
	return "", fmt.Errorf("%s %w (%s), as with a login in a keychain: try `gemini`", program, ErrLoginUnknown, method)
}
