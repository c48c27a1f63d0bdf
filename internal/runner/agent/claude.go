package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

var (
	// claudeSettingsKept are the user's settings that choose a model, pay for it, or sign its commits.
	claudeSettingsKept = []string{
		"model", "modelOverrides", "fallbackModel", "effortLevel", "alwaysThinkingEnabled", "language",
		"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "forceLoginMethod", "forceLoginOrgUUID",
		"attribution", "includeCoAuthoredBy", "cleanupPeriodDays",
	}
	claudeEnvKept = regexp.MustCompile(`(?i)^(ANTHROPIC_|CLAUDE_|AWS_|AZURE_|GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_|DISABLE_|MAX_|BASH_\w+_MS$|API_TIMEOUT_MS$|NODE_EXTRA_CA_CERTS$|(HTTPS?|NO)_PROXY$)`)

	proxyVariable = regexp.MustCompile(`(?i)^(HTTPS?|NO)_PROXY$`)
	fileMention   = regexp.MustCompile(`(^|[\s\p{Z}])@("?(?:~|\.{0,2})/)`)
	plainWord     = regexp.MustCompile(`^[\w./-]+$`)
	ruleEscaper   = strings.NewReplacer(`\`, `\\`, "(", `\(`, ")", `\)`)
)

func claudeDir(env []string) string { return settingsDir(env, "CLAUDE_CONFIG_DIR", ".claude") }

func prepareClaude(a Assignment, session string) (invocation, error) {
	settings, secrets, err := claudeSettings(a)
	if err != nil {
		return invocation{}, err
	}
	// A file, since the settings may hold a key.
	path := filepath.Join(a.Scratch, "settings.json")
	if err := os.WriteFile(path, settings, 0o600); err != nil {
		return invocation{}, err
	}
	prompt := inertPrompt(a.prompt(session != ""))
	if len(a.Verify) > 0 {
		if err := os.WriteFile(a.verifyPath(), verifyScript(a), 0o700); err != nil {
			return invocation{}, err
		}
		prompt += "\n\nTo run all of the checks that must pass, use exactly this command: `" + shellQuote(a.verifyPath()) + "`\n"
	}
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--json-schema", reportSchema(false),
		"--restricted", "--strict-mcp-config", "--disable-slash-commands", "--settings", path,
	}
	tools, err := claudeToolArgs(a)
	if err != nil {
		return invocation{}, err
	}
	if a.Task.BudgetUSD > 0 {
		args = append(args, "--max-budget-usd", strconv.FormatFloat(a.Task.BudgetUSD, 'f', -1, 64))
	}
	// Without attachments, "@path" in a comment stays text.
	env := []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_CODE_DISABLE_CLAUDE_MDS=1"}
	if a.Task.Sandboxed { // Its telemetry would be blocked, and then be taken for the cause of any failure.
		env = append(env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	}
	if a.Task.SelfReview { // The work would go on before its review is in.
		env = append(env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1")
	}
	if getenv(a.Env, "BASH_DEFAULT_TIMEOUT_MS") == "" {
		env = append(env, "BASH_DEFAULT_TIMEOUT_MS=600000") // Tests are sent to the background after two minutes otherwise.
	}
	return invocation{
		args: slices.Concat(args, tools, claudeChoice(a.Task.Model, session), a.Task.Args),
		env:  env, prompt: prompt, secrets: secrets,
	}, nil
}

func interactiveClaude(task feedback.AgentTask, _ []string) ([]string, error) {
	return append([]string{"--setting-sources", "user", "--strict-mcp-config"}, claudeChoice(task.Model, task.Session)...), nil
}

func claudeChoice(model, session string) (args []string) {
	if model != "" {
		args = append(args, "--model", model)
	}
	if session != "" {
		args = append(args, "--resume", session)
	}
	return args
}

// inertPrompt keeps an agent from running the prompt as a command, or reading a file that it mentions.
func inertPrompt(prompt string) string {
	if start := strings.TrimSpace(strings.TrimPrefix(prompt, "\ufeff")); strings.IndexAny(start, "/!$") == 0 {
		prompt = "Your task:\n\n" + prompt
	}
	return fileMention.ReplaceAllString(prompt, `$1\@$2`)
}

// claudeSettings joins what is kept of the user's settings with the job's permissions.
func claudeSettings(a Assignment) (settings []byte, secrets []string, err error) {
	var all map[string]json.RawMessage
	var user struct {
		Env         map[string]any
		Permissions struct{ Deny []string }
	}
	path := filepath.Join(claudeDir(a.Env), "settings.json")
	data, err := os.ReadFile(path)
	if data = bytes.TrimSpace(safetext.Decode(data)); err == nil && len(data) > 0 {
		if err = json.Unmarshal(data, &all); err == nil {
			err = json.Unmarshal(data, &user)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("correct %s: %w", path, err)
	}
	env := map[string]any{}
	for name, value := range user.Env {
		if a.Task.Sandboxed && proxyVariable.MatchString(name) { // The sandbox's proxy goes through it instead.
			continue
		}
		if claudeEnvKept.MatchString(name) && !slices.Contains(a.SecretEnv, name) {
			env[name] = value
			secrets = append(secrets, Credentials([]string{fmt.Sprint(name, "=", value)})...)
		}
	}
	kept := map[string]any{
		"env": env, "disableAllHooks": true, "autoMemoryEnabled": false,
		"permissions": map[string][]string{"allow": claudeRules(a), "deny": append([]string{}, user.Permissions.Deny...)},
	}
	for _, name := range claudeSettingsKept {
		if value, ok := all[name]; ok {
			kept[name] = value
		}
	}
	settings, err = json.Marshal(kept)
	return settings, secrets, err
}

// ProxyEnv returns env with the proxy that the agent's own settings name, if they do.
func ProxyEnv(kind string, env []string) []string {
	if kind != "claude" {
		return env
	}
	env = slices.Clone(env)
	for name, value := range claudeSettingsEnv(env) {
		if proxyVariable.MatchString(name) {
			env = append(env, fmt.Sprint(strings.ToUpper(name), "=", value))
		}
	}
	return env
}

func claudeSettingsEnv(env []string) table {
	var user struct{ Env table }
	data, _ := os.ReadFile(filepath.Join(claudeDir(env), "settings.json"))
	_ = json.Unmarshal(safetext.Decode(data), &user) // A bad file is reported when Claude starts.
	return user.Env
}

func (a Assignment) verifyPath() string { return filepath.Join(a.Scratch, "verify") }

// verifyScript runs the job's checks. No permission rule matches a line with a pipe, a glob or a subshell, but one matches this.
func verifyScript(a Assignment) []byte {
	script := "#!/bin/sh -e\ncd " + shellQuote(a.Worktree) + "\n"
	for _, line := range a.Verify {
		script += "/bin/sh -ec " + shellQuote(line) + "\n"
	}
	return []byte(script)
}

func shellQuote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// claudeRules allows each verify line as it is written, and each other command with any arguments.
func claudeRules(a Assignment) []string {
	rules := []string{"Edit(./**)"}
	if len(a.Task.Questions) > 0 {
		rules = append(rules, claudeFeedback)
	}
	for _, line := range append([]string{shellQuote(a.verifyPath())}, a.Verify...) {
		if line = strings.TrimSpace(line); line != "" {
			rules = append(rules, "Bash("+strings.ReplaceAll(ruleEscaper.Replace(line), "*", `\*`)+")")
		}
	}
	for _, command := range allowedCommands(a.Task) {
		if command = ruleEscaper.Replace(strings.TrimSpace(command)); command != "" {
			rules = append(rules, "Bash("+command+")", "Bash("+command+" *)")
		}
	}
	return rules
}
