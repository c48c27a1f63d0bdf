package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

type table = map[string]any

var (
	// codexSettingsKept are the user's settings that choose a model and pay for it, besides those named model*.
	codexSettingsKept = []string{
		"service_tier", "oss_provider", "openai_base_url", "chatgpt_base_url", "analytics",
		"cli_auth_credentials_store", "forced_login_method", "forced_chatgpt_workspace_id",
	}
	// codexConfinement is given as settings, not flags, so that agent.args can override it and an older codex ignores what it lacks.
	codexConfinement = table{
		"sandbox_mode": "workspace-write", "approval_policy": "never", "web_search": "disabled",
		// Nothing from the branch instructs the agent.
		"project_doc_max_bytes": 0, "skills.include_instructions": false, "features.hooks": false,
		// The user's profile could export the secrets again.
		"allow_login_shell": false, "features.shell_snapshot": false,
		"features.plugins": false, "features.apps": false, "features.skill_mcp_dependency_install": false,
		"features.unbounded_connection_retries": false,
	}
	// buildCaches are the folders below the user's cache folder that common checks cannot work without.
	buildCaches = []string{"go-build", "golangci-lint", "pip", "uv", "ccache", "sccache"}
)

func codexDir(env []string) string { return settingsDir(env, "CODEX_HOME", ".codex") }

func prepareCodex(a Assignment, session string) (invocation, error) {
	user, err := readCodexConfig(a.Env)
	if err != nil {
		return invocation{}, err
	}
	schema := filepath.Join(a.Scratch, "schema.json")
	if err := os.WriteFile(schema, []byte(reportSchema(true)), 0o600); err != nil {
		return invocation{}, err
	}
	settings, env := codexModelSettings(user)
	maps.Copy(settings, codexConfinement)
	maps.Copy(settings, codexQuestionSettings(a.Task))
	if a.Task.Model != "" {
		settings["model"] = a.Task.Model
	}
	if a.Task.Sandboxed { // Its own sandbox nests in ours neither on macOS nor on Ubuntu.
		settings["sandbox_mode"] = "danger-full-access"
		// Its telemetry would be blocked, and then be taken for the cause of any failure.
		settings["analytics"] = table{"enabled": false}
	}
	if a.Task.GitHubAccess {
		settings["sandbox_workspace_write.network_access"] = true
	}
	args := append([]string{"exec", "--json", "--ignore-user-config", "--ignore-rules", "--output-schema", schema}, overrides(settings)...)
	for _, dir := range codexWritable(a) {
		args = append(args, "--add-dir", dir)
	}
	args = append(args, a.Task.Args...)
	if session != "" {
		// Codex would go back to the folder in which the session began, which may be a checkout of the user's.
		args = append(args, "--cd", a.Worktree, "resume", session)
	}
	return invocation{args: append(args, "-"), env: env, prompt: a.prompt(session != ""), secrets: Credentials(env)}, nil
}

// interactiveCodex cannot skip the user's config, so it withdraws the trust that would load the branch's.
func interactiveCodex(task feedback.AgentTask, env []string) ([]string, error) {
	user, err := readCodexConfig(env)
	if err != nil {
		return nil, err
	}
	projects, _ := user["projects"].(table)
	distrusted := table{}
	for path := range projects {
		distrusted[path] = table{"trust_level": "untrusted"}
	}
	settings := table{"projects": distrusted, "project_doc_max_bytes": 0, "features.hooks": false}
	if task.Model != "" {
		settings["model"] = task.Model
	}
	if task.Sandboxed { // The session was recorded with Codex's own sandbox off, which must not carry over.
		settings["sandbox_mode"], settings["approval_policy"] = "workspace-write", "on-request"
	}
	args := append([]string{"--no-daemon"}, overrides(settings)...)
	if task.Session != "" {
		args = append(args, "resume", task.Session)
	}
	return args, nil
}

func readCodexConfig(env []string) (table, error) {
	path := filepath.Join(codexDir(env), "config.toml")
	config := table{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = toml.Unmarshal(safetext.Decode(data), &config)
	}
	var syntax toml.ParseError
	switch {
	case errors.As(err, &syntax): // Its message may quote a key.
		return nil, fmt.Errorf("correct %s: line %d is not valid TOML", path, syntax.Position.Line)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("correct %s: %w", path, err)
	}
	return config, nil
}

// codexModelSettings picks what is kept of the user's config. The settings go on the
// command line, so a provider's credentials are moved to the environment.
func codexModelSettings(user table) (settings table, env []string) {
	settings = table{}
	profiles, _ := user["profiles"].(table)
	profile, _ := profiles[fmt.Sprint(user["profile"])].(table)
	for _, layer := range []table{user, profile} {
		for name, value := range layer {
			if strings.HasPrefix(name, "model") && name != "model_instructions_file" || slices.Contains(codexSettingsKept, name) {
				settings[name] = value
			}
		}
	}
	providers, _ := settings["model_providers"].(table)
	delete(settings, "model_providers")
	name := fmt.Sprint(settings["model_provider"])
	provider, ok := providers[name].(table)
	if !ok {
		return settings, nil
	}
	hide := func(secret any) string {
		variable := fmt.Sprintf("REVIEWLOOP_CODEX_%d_SECRET", len(env))
		env = append(env, fmt.Sprint(variable, "=", secret))
		return variable
	}
	if token, ok := provider["experimental_bearer_token"]; ok && provider["env_key"] == nil {
		provider["env_key"] = hide(token)
	}
	if headers, ok := provider["http_headers"].(table); ok {
		for header, value := range headers {
			headers[header] = hide(value)
		}
		fromEnv, _ := provider["env_http_headers"].(table)
		maps.Copy(headers, fromEnv)
		provider["env_http_headers"] = headers
	}
	delete(provider, "experimental_bearer_token")
	delete(provider, "http_headers")
	settings["model_providers"] = table{name: provider}
	return settings, env
}

func overrides(settings table) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		args = append(args, "-c", name+"="+inlineTOML(settings[name]))
	}
	return args
}

// inlineTOML writes a value on one line, which the library does only for scalars.
func inlineTOML(value any) string {
	var parts []string
	switch value := value.(type) {
	case table:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, inlineTOML(key)+"="+inlineTOML(value[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case []any:
		for _, element := range value {
			parts = append(parts, inlineTOML(element))
		}
	case []table:
		for _, element := range value {
			parts = append(parts, inlineTOML(element))
		}
	default:
		line, _ := toml.Marshal(table{"v": value}) // It was read as TOML, or is a constant.
		return strings.TrimSpace(strings.TrimPrefix(string(line), "v = "))
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// codexWritable lists what the sandbox may write to besides the worktree.
func codexWritable(a Assignment) (dirs []string) {
	if len(a.Verify)+len(a.Task.Allow) > 0 && !a.Task.Sandboxed {
		home := getenv(a.Env, "HOME")
		for _, name := range buildCaches {
			dirs = append(dirs, filepath.Join(cmp.Or(getenv(a.Env, "XDG_CACHE_HOME"), filepath.Join(home, ".cache")), name),
				filepath.Join(home, "Library", "Caches", name))
		}
	}
	if a.Task.GitHubAccess {
		dirs = append(dirs, commitDirs(a.Worktree)...)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || !filepath.IsAbs(dir)
	})
}

// commitDirs lists what a commit writes to: the job's own repository in a worktree of ours. The user's holds their hooks and config.
func commitDirs(dir string) []string {
	_, writable, _ := worktree.Local{Dir: dir}.Mounts(context.Background()) // Without them, reviewloop commits.
	return writable
}
