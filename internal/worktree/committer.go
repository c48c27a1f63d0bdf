package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// signoffSetting takes Committer.Signoff to publishable, the way that git's own settings come.
const signoffSetting = "reviewloop.signoff"

// CommitAs returns env such that git commits as c says, whether we run it or an agent does.
func CommitAs(env []string, c feedback.Committer) []string {
	if env = slices.Clone(env); env == nil {
		env = os.Environ()
	}
	if c.Name != "" {
		env = append(env, "GIT_AUTHOR_NAME="+c.Name, "GIT_COMMITTER_NAME="+c.Name)
	}
	if c.Email != "" {
		env = append(env, "GIT_AUTHOR_EMAIL="+c.Email, "GIT_COMMITTER_EMAIL="+c.Email)
	}
	if c.SigningKey != "" {
		env = WithSetting(WithSetting(env, "user.signingKey", c.SigningKey), "commit.gpgSign", "true")
	}
	// The user's gpg.format may be in the same include as their key, which does not apply here.
	if filepath.IsAbs(c.SigningKey) || sshKey.MatchString(c.SigningKey) {
		env = WithSetting(env, "gpg.format", "ssh")
	}
	if c.Signoff == feedback.SignoffAlways || c.Signoff == feedback.SignoffNever {
		env = WithSetting(env, signoffSetting, strconv.FormatBool(c.Signoff == feedback.SignoffAlways))
	}
	return env
}

var sshKey = regexp.MustCompile(`^(~/|key::|ssh-)`)

// WithSetting returns env with a git setting that overrides every configuration file.
func WithSetting(env []string, key, value string) []string {
	var n int
	for _, entry := range env {
		if count, ok := strings.CutPrefix(entry, "GIT_CONFIG_COUNT="); ok {
			n, _ = strconv.Atoi(count) // Empty means none.
		}
	}
	return append(slices.Clone(env),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, key),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, value),
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
	)
}

// Identity is who commits. The JSON names are a wire format.
type Identity struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

func (i Identity) String() string { return i.Name + " <" + i.Email + ">" }

// Identity returns the name under which git commits here. It fails with *Blocked if there is none.
func (t Tree) Identity(ctx context.Context) (Identity, error) {
	r, err := t.look(ctx)
	if err != nil {
		return Identity{}, err
	}
	return r.git.identity(ctx, "GIT_AUTHOR_IDENT")
}

func (g git) checkIdentity(ctx context.Context) error {
	_, err := g.identity(ctx, "GIT_AUTHOR_IDENT")
	if err == nil {
		_, err = g.identity(ctx, "GIT_COMMITTER_IDENT")
	}
	return err
}

func (g git) identity(ctx context.Context, role string) (Identity, error) {
	// Left alone, git would make up an address from the host's name.
	ident, err := g.config("user.useConfigOnly=true").line(ctx, "var", role)
	if exitCode(err) > 0 {
		return Identity{}, blocked("git does not know who you are; set user.name and user.email with `git config --global`")
	}
	name, rest, _ := strings.Cut(ident, " <")
	email, _, _ := strings.Cut(rest, ">")
	return Identity{name, email}, err
}

// style is how the user's commits are made.
type style struct {
	signed bool
	// signoff is the last line of each message, or empty.
	signoff string
}

// styleOn returns the style of commits on top of head, which is empty for a first commit.
func (g git) styleOn(ctx context.Context, head string) (style, error) {
	out, err := g.lookup(ctx, "config", "-z", "--type=bool", "--get-regexp", `^(commit\.gpgsign|format\.signoff|`+regexp.QuoteMeta(signoffSetting)+`)$`)
	if err != nil {
		return style{}, err
	}
	settings := parseSettings(out)
	s := style{signed: settings["commit.gpgsign"] == "true"}
	if settings[signoffSetting] == "false" {
		return s, nil
	}
	user, err := g.identity(ctx, "GIT_AUTHOR_IDENT")
	signsOff := settings[signoffSetting] == "true" || settings["format.signoff"] == "true"
	if err == nil && !signsOff && head != "" {
		signsOff, err = g.signedOffLately(ctx, user, head)
	}
	if signsOff {
		s.signoff = "Signed-off-by: " + user.String()
	}
	return s, err
}

// parseSettings reads `git config -z`. The last value of a key wins, as in git.
func parseSettings(out string) map[string]string {
	settings := map[string]string{}
	for _, record := range splitNUL(out) {
		key, value := cutLine(record)
		settings[key] = value
	}
	return settings
}

// signedOffLately looks at several of the user's commits, since one that was made on GitHub's site has no sign-off.
func (g git) signedOffLately(ctx context.Context, user Identity, head string) (bool, error) {
	const theirs = 5
	out, err := g.raw(ctx, "log", "-z", "--no-merges", "--max-count=100", "--format=%ae%n%(trailers:key=Signed-off-by,valueonly)", head, "--")
	email, seen := strings.ToLower(user.Email), 0
	for _, record := range splitNUL(strings.ToLower(out)) {
		author, signoffs := cutLine(record)
		if author != email {
			continue
		}
		if signed := strings.Contains(signoffs, "<"+email+">"); signed || seen == theirs-1 {
			return signed, err
		}
		seen++
	}
	return false, err
}

// SignsOff reports whether commits on top of head get the user's sign-off. Head must have been fetched.
func (t Tree) SignsOff(ctx context.Context, head string) (bool, error) {
	if err := checkCommits(head); err != nil {
		return false, err
	}
	r, err := t.look(ctx)
	if err != nil {
		return false, err
	}
	s, err := r.git.styleOn(ctx, head)
	return s.signoff != "", err
}

// Subjects returns the subjects of the latest commits up to head, newest first and without merges.
func (t Tree) Subjects(ctx context.Context, head string) ([]string, error) {
	if err := checkCommits(head); err != nil {
		return nil, err
	}
	r, err := t.look(ctx)
	if err != nil {
		return nil, err
	}
	r.git.limit = 64 << 10
	out, err := r.git.raw(ctx, "log", "-z", "--no-merges", "--max-count=10", "--format=%s", head, "--")
	return splitNUL(out), err
}
