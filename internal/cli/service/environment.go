package service

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/home"
)

const (
	// homeNames decide which home the operator opens, so they are never kept from an earlier install.
	homeNames = "HOME REVIEWLOOP_HOME XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME"
	// carriedNames are what reviewloop, gh, git and the agents read. The rest of a shell is none of the service's business.
	carriedNames = homeNames + ` PATH XDG_CACHE_HOME LANG LC_ALL TZ REVIEWLOOP_*
		GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_HOST GH_CONFIG_DIR GH_PATH
		GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM
		GIT_SSH GIT_SSH_COMMAND GIT_SSL_* GNUPGHOME SSH_AUTH_SOCK
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
		ANTHROPIC_* CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CODE_USE_* CODEX_HOME CODEX_API_KEY OPENAI_BASE_URL
		GEMINI_API_KEY GEMINI_CLI_HOME GEMINI_MODEL GOOGLE_GEMINI_BASE_URL GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
		OPENCODE_API_KEY OPENCODE_CONFIG OPENCODE_CONFIG_DIR OPENCODE_DISABLE_*
		COPILOT_HOME COPILOT_MODEL COPILOT_OFFLINE COPILOT_GH_HOST COPILOT_PROVIDER_*`
	// jobNames are set for an agent's job, whose clean-up would end a service that had them.
	jobNames = "REVIEWLOOP_JOB REVIEWLOOP_RUN REVIEWLOOP_ITEMS REVIEWLOOP_REPORT REVIEWLOOP_MODEL REVIEWLOOP_GIT_TOKEN REVIEWLOOP_CODEX_*"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	assignment   = regexp.MustCompile(`(?m)^[ \t]*([A-Za-z_]\w*)=("(?s:[^"\\]|\\.)*"|'[^']*'|.*)`)
	builtToRun   = regexp.MustCompile(`/(go-build\d*|[0-9a-f]{64}-d)/`)
)

func among(patterns, name string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Environment picks the service's variables from a shell's, with the named ones besides.
func Environment(shell home.Env, names []string) (env home.Env) {
	carried := carriedNames
	if shell.Get("CLAUDE_CODE_USE_BEDROCK") != "" {
		carried += " AWS_*"
	}
	if shell.Get("CLAUDE_CODE_USE_VERTEX") != "" {
		carried += " CLOUD_ML_REGION VERTEX_* GOOGLE_APPLICATION_CREDENTIALS"
	}
	if shell.Get("GOOGLE_GENAI_USE_VERTEXAI") != "" {
		carried += " GOOGLE_GENAI_USE_VERTEXAI GOOGLE_API_KEY GOOGLE_VERTEX_BASE_URL GOOGLE_APPLICATION_CREDENTIALS"
	}
	for _, entry := range shell {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case !variableName.MatchString(name):
			continue
		case name == "PATH":
			dirs := slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool { return !filepath.IsAbs(dir) })
			value = strings.Join(dirs, string(filepath.ListSeparator))
		case name == "REVIEWLOOP_HOME" && value != "":
			value, _ = filepath.Abs(value) // home.Find has done the same.
		case slices.Contains(names, name):
		case !among(carried, name), among(jobNames, name), name == "SSH_AUTH_SOCK" && endsWithLogin(value):
			continue
		}
		env = append(env, name+"="+value)
	}
	return env
}

// endsWithLogin reports whether an SSH agent's socket will have another name after the next login.
func endsWithLogin(socket string) bool {
	return strings.Contains(socket, "/.ssh/agent/") || strings.Contains(socket, "/com.apple.launchd.") ||
		slices.ContainsFunc([]string{"/tmp/", "/private/", "/var/folders/"}, func(dir string) bool { return strings.HasPrefix(socket, dir) })
}

const envHeader = `# The environment of reviewloop's service. It holds secrets: keep it private.
# After an edit, restart the service with: reviewloop service install
`

// renderEnv lays env over the text of an earlier file. An empty value removes a variable.
// systemd and sh read a value in double quotes alike.
func renderEnv(env home.Env, earlier string) (text string, kept []string, err error) {
	values := map[string]string{}
	for _, found := range assignment.FindAllStringSubmatch(earlier, -1) {
		if !among(homeNames, found[1]) {
			values[found[1]] = strings.TrimSuffix(found[2], "\r")
		}
	}
	kept = slices.Sorted(maps.Keys(values))
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !utf8.ValidString(value) {
			return "", nil, fmt.Errorf("%s is not valid UTF-8, which a service cannot be given; correct or unset it", name)
		}
		kept = slices.DeleteFunc(kept, func(other string) bool { return other == name })
		if values[name] = `"` + escape.Replace(value) + `"`; value == "" {
			delete(values, name)
		}
	}
	text = envHeader
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text += name + "=" + values[name] + "\n"
	}
	return text, kept, nil
}

// Binary returns the lasting path of a program that was started as arg0 and runs from executable.
func Binary(arg0, executable string) (string, error) {
	if builtToRun.MatchString(executable) {
		return "", fmt.Errorf("this reviewloop is a temporary build of `go run` (%s); run `go install ./cmd/reviewloop`, and then `reviewloop service install`", executable)
	}
	// A package manager's link outlives the versioned folder that it points to.
	called, lookErr := exec.LookPath(arg0)
	called, absErr := filepath.Abs(called)
	link, linkErr := os.Stat(called)
	actual, err := os.Stat(executable)
	if lookErr == nil && absErr == nil && linkErr == nil && err == nil && os.SameFile(link, actual) {
		return called, nil
	}
	return executable, err
}
