package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
)

// ProbeRemote reads the tree's remote as a fetch would, and stores nothing.
func (t Tree) ProbeRemote(ctx context.Context) error {
	if err := checkRemote(t.URL, "main"); err != nil {
		return err
	}
	return inScratchRepository(ctx, t.Env, func(g git) error {
		return explainAccess(t.online(g).run(ctx, "ls-remote", "--", t.URL, "HEAD"), t.URL)
	})
}

// Probe is what a throwaway commit shows.
type Probe struct {
	// Version is git's.
	Version string
	Author  Identity
	Signed  bool
}

// ProbeCommit makes a throwaway commit as the user, signed if they sign theirs.
func ProbeCommit(ctx context.Context, env []string) (p Probe, err error) {
	err = inScratchRepository(ctx, env, func(g git) error {
		if p.Version, err = g.line(ctx, "version"); err != nil {
			return err
		}
		var major, minor int
		if n, _ := fmt.Sscanf(p.Version, "git version %d.%d", &major, &minor); n == 2 && (major < 2 || major == 2 && minor < 38) {
			return blocked("%s is too old; install git 2.38 or later", p.Version)
		}
		if err := g.checkIdentity(ctx); err != nil {
			return err
		}
		author, authorErr := g.identity(ctx, "GIT_AUTHOR_IDENT")
		style, styleErr := g.styleOn(ctx, "")
		tree, err := g.line(ctx, "mktree")
		if err = cmp.Or(authorErr, styleErr, err); err == nil {
			_, err = g.publishable(ctx, commit{tree: tree, message: "Try committing\n"})
		}
		p.Author, p.Signed = author, style.signed
		return err
	})
	return p, err
}

// FolderIdentity is who the user is under an `includeIf "gitdir:…"` of their git configuration.
type FolderIdentity struct {
	// Condition is as it is written, and File the path of what it includes.
	Condition, File string
	// Committer has a signing key only if commits there are signed.
	Committer feedback.Committer
	// Applies is set if the condition holds for the tree's clone.
	Applies bool
}

// FolderIdentities lists the identities that depend on where a repository lies.
func (t Tree) FolderIdentities(ctx context.Context) (found []FolderIdentity, err error) {
	err = inScratchRepository(ctx, t.Env, func(g git) error {
		out, err := g.lookup(ctx, "config", "-z", "--show-origin", "--type=path", "--get-regexp", `^includeif\.gitdir(/i)?:.*\.path$`)
		for records := splitNUL(out); err == nil && len(records) > 1; records = records[2:] {
			beside := filepath.Dir(strings.TrimPrefix(records[0], "file:"))
			key, file := cutLine(records[1])
			if !filepath.IsAbs(file) {
				file = filepath.Join(beside, file)
			}
			identity := FolderIdentity{Condition: strings.TrimSuffix(strings.TrimPrefix(key, "includeif."), ".path"), File: file}
			identity.Applies = inFolder(identity.Condition, beside, home.Env(g.env).Get("HOME"), t.GitDir())
			if identity.Committer, err = g.committerIn(ctx, file); identity.Committer != (feedback.Committer{}) {
				found = append(found, identity)
			}
		}
		return err
	})
	return found, err
}

// committerIn returns what including a file would change about who commits.
func (g git) committerIn(ctx context.Context, file string) (feedback.Committer, error) {
	read := func(g git) (feedback.Committer, error) {
		out, err := g.lookup(ctx, "config", "-z", "--type=bool-or-str", "--get-regexp", `^(user\.|commit\.gpgsign$)`)
		settings := parseSettings(out)
		c := feedback.Committer{Name: settings["user.name"], Email: settings["user.email"]}
		if settings["commit.gpgsign"] == "true" {
			c.SigningKey = cmp.Or(settings["user.signingkey"], c.Email)
		}
		return c, err
	}
	without, withoutErr := read(g)
	with, err := read(g.config("include.path=" + file))
	if err = cmp.Or(withoutErr, err); err != nil || with == without {
		return feedback.Committer{}, err
	}
	return with, nil
}

// inFolder follows "Conditional includes" in git-config(1). Git itself can be asked only about a repository that exists.
func inFolder(condition, configDir, homeDir, gitDir string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	switch first, rest, _ := strings.Cut(pattern, "/"); first {
	case "~":
		pattern = homeDir + "/" + rest
	case ".":
		pattern = configDir + "/" + rest
	case "":
	default:
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if kind == "gitdir/i" {
		pattern, gitDir = strings.ToLower(pattern), strings.ToLower(gitDir)
	}
	match, _ := doublestar.Match(pattern, gitDir) // Git takes a malformed pattern for no match, too.
	return match
}

// inScratchRepository keeps the settings of whatever repository we were started in out of a probe.
func inScratchRepository(ctx context.Context, env []string, do func(git) error) error {
	dir, err := os.MkdirTemp("", "reviewloop-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := newGit(env).in(dir).run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	return do(newGit(env).bare(dir))
}
