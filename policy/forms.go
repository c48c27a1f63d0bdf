package policy

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// forms checks and normalises a string, by the "as" tag of its key. The tags
// argv and name (taken verbatim) and path (see absolute) need no entry. A value that
// might hold a secret is never quoted in an error.
var forms = map[string]func(string) (string, error){
	"login":        login,
	"repo":         repo,
	"repo-pattern": repoPattern,
	"url":          httpURL,
	"env":          envName,
	"listen":       listenAddress,
	"host-port":    hostPort,
	"host":         sandboxHost,
	"word":         oneWord,
	"glob":         folderGlob,
	"shell":        shellLine,
	"identity":     identity,
	"agent":        agentName,
	"footer":       footer,
	"schedule":     schedule,
	"optional-schedule": func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return schedule(text)
	},
}

func schedule(text string) (string, error) {
	_, err := parseSchedule(text)
	return text, err
}

// footer is bounded so that the longest post still fits GitHub's limit with it.
func footer(text string) (string, error) {
	const longest = 1000
	if len(text) > longest {
		return "", fmt.Errorf("is %d bytes long and the limit is %d; shorten it", len(text), longest)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return "", errors.New("holds a control character; remove it")
	}
	return text, nil
}

var (
	validLogin  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}(?i:\[bot\])?$`)
	validRepo   = regexp.MustCompile(`^[\w*?][\w*?.-]{0,99}/[\w*?.-]{1,100}$`)
	repoHost    = regexp.MustCompile(`^(?:(?i:https?|ssh|git)://[^/]+/|[\w.-]+@[\w.-]+:|[\w-]+(?:\.[\w-]+)+/)([^/]+/[^/?#]+)(?:[/?#].*)?$`)
	apiRoot     = regexp.MustCompile(`^(?:((?:https?://)?api\.[^/]+)|((?:https?://)?[^/]+)/api/v3)/repos/`)
	accountPage = regexp.MustCompile(`^(?:orgs|users)/`)
	validEnv    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	keyLike     = regexp.MustCompile(`[A-Za-z0-9]{30}`)
)

func login(text string) (string, error) {
	if text == "*" || strings.EqualFold(text, "@me") {
		return strings.ToLower(text), nil
	}
	name := strings.TrimPrefix(text, "@")
	if app, ok := strings.CutPrefix(name, "app/"); ok { // As gh prints a bot.
		name = app + "[bot]"
	}
	if !validLogin.MatchString(name) {
		return "", fmt.Errorf(`%.60q is not a GitHub login; write one account's name, "@me" or "*"`, text)
	}
	if base, _, isBot := strings.Cut(name, "["); isBot {
		name = base + "[bot]"
	}
	return name, nil
}

func repoPattern(text string) (string, error) {
	if text == "*" {
		return "*/*", nil
	}
	name := text
	if match := repoHost.FindStringSubmatch(apiRoot.ReplaceAllString(text, "$1$2/")); match != nil && !accountPage.MatchString(match[1]) {
		name = match[1]
	}
	name = strings.TrimSuffix(strings.TrimSuffix(name, "/"), ".git")
	owner, rest, _ := strings.Cut(name, "/")
	if validRepo.MatchString(name) && !strings.Contains(owner, ".") && rest != "." && rest != ".." {
		return name, nil
	}
	if strings.Contains(text, "@") {
		return "", errors.New("this is not a repository; write owner/name")
	}
	return "", fmt.Errorf("%.80q is not a repository; write owner/name", text)
}

func repo(text string) (string, error) {
	name, err := repoPattern(text)
	if err == nil && isPattern(name) {
		err = fmt.Errorf("%q is a pattern; name each repository, or leave the list empty to follow the authors everywhere", name)
	}
	return name, err
}

func isPattern(repo string) bool { return strings.ContainsAny(repo, "*?") }

func httpURL(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	address, err := url.Parse(text)
	switch {
	case err != nil || (address.Scheme != "https" && address.Scheme != "http") || address.Hostname() == "":
		return "", errors.New("is not a URL; write it in full, starting with https:// or http://")
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return "", errors.New("must not hold a user, a password, a ? or a #; credentials come from the environment")
	}
	return strings.TrimRight(address.String(), "/"), nil
}

func envName(text string) (string, error) {
	name := strings.Trim(text, "${}")
	if text != "" && (!validEnv.MatchString(name) || keyLike.MatchString(name)) {
		return "", errors.New("must be the name of an environment variable, not the secret itself; export the secret and put the variable's name here")
	}
	return name, nil
}

func listenAddress(text string) (string, error) {
	if on, isBool := booleans[strings.ToLower(text)]; text == "" || (isBool && !on) {
		return "", nil
	}
	host, port, err := net.SplitHostPort(strings.ToLower(text))
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf(`%.60q is not an address and port; write it like 127.0.0.1:7117, or "" for no server`, text)
	}
	if !isLoopback(host) {
		return "", fmt.Errorf("%.60q is not a loopback address, and this port can start programs; use 127.0.0.1:%s", text, port)
	}
	return net.JoinHostPort(host, port), nil
}

func hostPort(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || host == "" || strings.ContainsAny(host, "/@ ") {
		return "", errors.New("is not a host and port; write it like temporal.example.com:7233, with no scheme")
	}
	return text, nil
}

func oneWord(text string) (string, error) {
	const longest = 200
	if text == "" || len(text) > longest || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return "", fmt.Errorf("must be one word of at most %d bytes; write a name such as reviewloop", longest)
	}
	return text, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func folderGlob(text string) (string, error) {
	if !doublestar.ValidatePattern(text) {
		return "", fmt.Errorf("%.80q is not a valid pattern; close every [ and {", text)
	}
	if path.IsAbs(text) || slices.Contains(strings.Split(text, "/"), "..") {
		return "", fmt.Errorf("%.80q leads out of the worktree; write a path from the repository's root", text)
	}
	return text, nil
}

func shellLine(text string) (string, error) {
	if text == "" {
		return "", errors.New("has an empty command; remove it")
	}
	return text, nil
}

// absolute expands ~ and resolves a path against the folder of the policy file.
func absolute(name, policyFile string) (string, error) {
	switch {
	case name == "":
		return "", nil
	case strings.Contains(name, "\n"):
		return "", errors.New("must be the path of a file, not its content; move the text to a file")
	case name == "~" || strings.HasPrefix(name, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~ (%w); write the full path", err)
		}
		name = filepath.Join(home, name[1:])
	case !filepath.IsAbs(name):
		name = filepath.Join(filepath.Dir(policyFile), name)
	}
	return filepath.Abs(name)
}

// identity refuses what git would drop from a name or an address.
func identity(text string) (string, error) {
	if strings.ContainsAny(text, "<>") || strings.ContainsFunc(text, unicode.IsControl) {
		return "", fmt.Errorf("%.60q cannot stand in a commit; write one line without < or >", text)
	}
	return strings.TrimSpace(text), nil
}
