package worktree

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

const tokenVariable = "REVIEWLOOP_GIT_TOKEN"

// tokenHelper answers git's request for credentials from the environment, and stores nothing.
const tokenHelper = `!f() { if test "$1" = get; then printf 'username=x-access-token\npassword=%s\n' "$` + tokenVariable + `"; fi; }; f`

var urlPassword = regexp.MustCompile(`://[^/@\s]*:[^/@\s]*@`)

// userVariables are the GIT_ variables that describe the user, not a repository or a calling command.
var userVariables = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_HTTP_", "GIT_ALLOW_PROTOCOL", "GIT_EXEC_PATH", "GIT_LFS_SKIP_SMUDGE",
}

// cleanEnv is env (the process's own, if nil) with prompts switched off and no repository named.
func cleanEnv(env []string) []string {
	if env == nil {
		env = os.Environ()
	}
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool {
		mine := slices.ContainsFunc(userVariables, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
		return strings.HasPrefix(v, "GIT_") && !mine
	})
	return append(env,
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_EDITOR=false", "LC_ALL=C", "LANGUAGE=",
	)
}

// online prepares g for a command that talks to a remote.
//
// The token goes through a credential helper because git picks helpers anew for each host,
// whereas an extra header would follow a redirect.
func (t Tree) online(g git) git {
	g.timeout = networkTimeout
	g = g.config("http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	if t.Token == "" || t.TokenHost == "" {
		return g
	}
	origin := "https://" + t.TokenHost
	if u, err := url.Parse(t.URL); err == nil && (u.Scheme == "http" || u.Scheme == "https") &&
		(strings.EqualFold(u.Host, t.TokenHost) || strings.EqualFold(u.Hostname(), t.TokenHost)) {
		origin = u.Scheme + "://" + u.Host
	}
	g.secret = t.Token
	// The empty value drops the user's helpers for this host, which would store the token.
	key := "credential." + origin + ".helper="
	return g.config(key, key+tokenHelper).withEnv(tokenVariable + "=" + t.Token)
}
