package agent

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

const (
	// minSecretLength is the length below which a value is too common to look for inside others.
	minSecretLength = 8
	// minCredentialLength is higher, since a variable's name is only a hint that it holds one.
	minCredentialLength = 12
)

var (
	gitHubTokens = []string{
		"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN",
		"GITHUB_PAT", "GH_PAT", "GITHUB_API_TOKEN", "GITHUB_OAUTH_TOKEN", "GITHUB_PERSONAL_ACCESS_TOKEN", "HOMEBREW_GITHUB_API_TOKEN",
		"COPILOT_GITHUB_TOKEN",
	}
	gitHubTokenPrefixes = []string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"}
	// keyHolders lead to credentials without being any.
	keyHolders = []string{"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "GIT_ASKPASS", "VSCODE_GIT_IPC_HANDLE"}
	// gitLocation would point git at a repository other than the worktree's.
	gitLocation = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
)

// Scrub returns env without the named secrets, without other variables that hold their
// values and, unless gitHubAccess is set, without GitHub tokens and the SSH agent.
func Scrub(env, secretNames []string, gitHubAccess bool) []string {
	hidden := slices.Clone(secretNames)
	if !gitHubAccess {
		hidden = append(hidden, gitHubTokens...)
	}
	var secrets []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if value = strings.TrimSpace(value); value != "" && (slices.Contains(hidden, name) || !gitHubAccess && isGitHubToken(value)) {
			secrets = append(secrets, value)
		}
	}
	hidden = append(hidden, gitLocation...)
	if !gitHubAccess {
		hidden = append(hidden, keyHolders...)
	}
	return without(env, hidden, secrets)
}

// without leaves out the variables with a hidden name, and those that hold a secret.
func without(env, hidden, secrets []string) []string {
	kept := []string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case slices.Contains(hidden, name):
		case name == "PATH" || name == "HOME" || !holdsAny(value, secrets):
			kept = append(kept, entry)
		// git refuses to run with a gap in its numbered settings.
		case strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
			kept = append(kept, name+"=reviewloop.hidden")
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"):
			kept = append(kept, name+"=")
		}
	}
	return kept
}

func isGitHubToken(value string) bool {
	const shortest = 30
	return len(value) >= shortest && slices.ContainsFunc(gitHubTokenPrefixes, func(p string) bool { return strings.HasPrefix(value, p) })
}

func holdsAny(value string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		return value == secret || len(secret) >= minSecretLength && strings.Contains(value, secret)
	})
}

// HideLogins returns env such that gh finds no stored login in emptyDir and git asks no credential helper.
func HideLogins(env []string, emptyDir string) []string {
	return append(worktree.WithSetting(env, "credential.helper", ""), "GH_CONFIG_DIR="+emptyDir)
}

// CommitAs returns env such that git commits under the given name, and signs nothing with this machine's key.
func CommitAs(env []string, name, email string) []string {
	return worktree.WithSetting(worktree.CommitAs(env, feedback.Committer{Name: name, Email: email}), "commit.gpgSign", "false")
}

// SigningEnv returns the entries that Scrub may remove and that signing a commit may need. None is a secret.
func SigningEnv(env, secretNames []string) []string {
	if socket := getenv(Scrub(env, secretNames, true), "SSH_AUTH_SOCK"); socket != "" {
		return []string{"SSH_AUTH_SOCK=" + socket}
	}
	return nil
}

// Credentials returns the values in env that look like credentials, to be kept out of logs.
func Credentials(env []string) []string {
	var values []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		secret := slices.ContainsFunc([]string{"_KEY", "TOKEN", "SECRET", "PASSWORD", "_PAT"}, func(suffix string) bool {
			return strings.HasSuffix(strings.ToUpper(name), suffix)
		})
		if secret && len(value) >= minCredentialLength {
			values = append(values, value)
		}
	}
	return values
}

// getenv lets the last entry win, as os/exec does.
func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
