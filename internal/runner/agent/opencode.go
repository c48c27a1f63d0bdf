package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// openCode has no layout. It keeps all sessions in one database, so a sandboxed run has its own, in the run's home.
var openCode = builtIn{
	install: "npm install -g opencode-ai", conventions: []string{"AGENTS.md", "CLAUDE.md"},
	prepare: prepareOpenCode, interactive: interactiveOpenCode,
	acp: &dialect{
		name: "OpenCode", login: "opencode auth login", start: "acp", limit: openCodeLimit, checkLogin: openCodeLogin, distrust: openCodeDistrust,
		mirrorsEdits: true, branchCode: openCodePlugins,
		gaps: []string{
			"loads the branch's AGENTS.md from a subfolder in which it reads a file",
			"runs the branch's plugins, so it is started on a branch that has any only in the sandbox",
			"counts the tokens of its last request only",
		},
	},
}

var (
	openCodeDistrust = []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_CLAUDE_CODE=1", "OPENCODE_DISABLE_EXTERNAL_SKILLS=1"}
	// namesPlugin also matches an escape, which could spell the key.
	namesPlugin = regexp.MustCompile(`"plugins?"|\\u00[67]`)
	// openCodeErrors are providers' words. OpenCode passes on no status, and the start of a message is not a comment's to choose.
	openCodeErrors = map[limit]*regexp.Regexp{
		loggedOut:    regexp.MustCompile(`(?i)^(unauthorized|(invalid|incorrect) (x-)?api[- ]key|api key not valid|token refresh failed)`),
		usedUp:       regexp.MustCompile(`(?i)^(you exceeded your current quota|your credit balance is too low|insufficient (balance|credits)|the usage limit has been reached)`),
		providerDown: regexp.MustCompile(`(?i)^(overloaded|cannot connect to api)`),
	}
)

func openCodeData(env []string) string {
	return filepath.Join(settingsDir(env, "XDG_DATA_HOME", ".local/share"), "opencode")
}

func openCodeLogins(env []string) table {
	return readJSONC(filepath.Join(openCodeData(env), "auth.json"))
}

// openCodeConfig lays the user's files over each other, key by key.
func openCodeConfig(env []string) table {
	config, dir := table{}, filepath.Join(settingsDir(env, "XDG_CONFIG_HOME", ".config"), "opencode")
	for _, path := range []string{dir + "/config.json", dir + "/opencode.json", dir + "/opencode.jsonc", getenv(env, "OPENCODE_CONFIG")} {
		maps.Copy(config, readJSONC(path))
	}
	return config
}

func prepareOpenCode(a Assignment, _ string) (invocation, error) {
	user := openCodeConfig(a.Env)
	config := table{}
	_ = json.Unmarshal([]byte(getenv(a.Env, "OPENCODE_CONFIG_CONTENT")), &config) // Few users set it.
	maps.Copy(config, openCodeConfinement(a, user))
	content, err := json.Marshal(config)
	if err != nil {
		return invocation{}, err
	}
	env := slices.Concat(openCodeDistrust, []string{"OPENCODE_CONFIG_CONTENT=" + string(content), "OPENCODE_PURE=1", "OPENCODE_DISABLE_AUTOUPDATE=1"})
	if a.Task.Sandboxed {
		more, err := openCodeInSandbox(a, user)
		if err != nil {
			return invocation{}, err
		}
		env = append(env, more...)
	}
	return invocation{args: a.Task.Args, env: env, secrets: StoredLogins(a.Env)}, nil
}

// openCodeConfinement defines an agent of our own, since an agent's permissions outrank all that the user's settings allow.
func openCodeConfinement(a Assignment, user table) table {
	// The last rule that matches counts, and "*" is sorted first.
	permission := table{
		"*": "deny", "glob": "allow", "grep": "allow", "read": "ask", "edit": "ask", "bash": "ask", questionServer + "_" + feedbackTool: "allow",
		"external_directory": table{"*": "deny", a.Scratch + "/*": "allow"},
	}
	servers := table{}
	usersServers, _ := user["mcp"].(table)
	for name := range usersServers {
		servers[name] = table{"enabled": false}
	}
	return table{
		"default_agent": "reviewloop", "mcp": servers, "share": "disabled", "snapshot": false,
		"agent": table{"reviewloop": table{"mode": "primary", "permission": permission}, "title": table{"disable": true}},
		// Language servers and formatters would be the branch's programs, run without asking.
		"lsp": false, "formatter": false,
		"experimental": table{"continue_loop_on_deny": true, "mcp_timeout": toolTimeout(a.Task).Milliseconds()},
	}
}

// openCodeInSandbox hands over the user's providers and keys. An OAuth login stays out: a refresh in there would end the user's own.
func openCodeInSandbox(a Assignment, user table) ([]string, error) {
	keys := openCodeLogins(a.Env)
	maps.DeleteFunc(keys, func(_ string, login any) bool {
		fields, _ := login.(table)
		return fields["type"] != "api"
	})
	logins, _ := json.Marshal(keys) // Both were read as JSON.
	kept, _ := json.Marshal(pick(user, "model", "small_model", "provider", "enabled_providers", "disabled_providers"))
	path := filepath.Join(a.Scratch, "opencode.json")
	return []string{"OPENCODE_CONFIG=" + path, "OPENCODE_AUTH_CONTENT=" + string(logins), "OPENCODE_DISABLE_MODELS_FETCH=1"}, os.WriteFile(path, kept, 0o600)
}

// openCodePlugins lists the files from which OpenCode imports code, whatever it is told.
func openCodePlugins(worktree string) []string {
	found := slices.Concat(filesIn(worktree, ".opencode/plugin"), filesIn(worktree, ".opencode/plugins"))
	for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
		path := filepath.Join(worktree, name)
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() { // A link may lead to a file without an end.
			found = append(found, name)
		} else if data, err := os.ReadFile(path); err != nil || namesPlugin.Match(data) {
			found = append(found, name)
		}
	}
	return found
}

func interactiveOpenCode(task feedback.AgentTask, _ []string) ([]string, error) {
	if task.Sandboxed { // The session is in the sandbox's database.
		task.Session = ""
	}
	return modelAndSession(task, "--session"), nil
}

func openCodeLimit(refusal *acp.RequestError) limit {
	for met, words := range openCodeErrors {
		if words.MatchString(strings.TrimPrefix(refusal.Message, "Internal error: ")) {
			return met
		}
	}
	return noLimit
}

func openCodeLogin(program string, task feedback.AgentTask, env []string) (string, error) {
	providers, _ := openCodeConfig(env)["provider"].(table)
	names := slices.Collect(maps.Keys(providers))
	for name, login := range openCodeLogins(env) {
		if fields, _ := login.(table); !task.Sandboxed || fields["type"] == "api" {
			names = append(names, name)
		}
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_API_KEY") && value != "" {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		return program + ", with " + strings.Join(slices.Compact(names), ", "), nil
	}
	return "", fmt.Errorf("%s %w, and without a provider it sends your code to OpenCode's free models: give it an API key with `opencode auth login`", program, ErrLoginUnknown)
}
