package worktree

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

type commit struct {
	id, tree          string
	parents           []string
	name, email, date string // the author's
	message           string
}

// commits lists a range, parents first.
func (g git) commits(ctx context.Context, revs ...string) ([]commit, error) {
	const fields = 7
	args := []string{"log", "-z", "--reverse", "--topo-order", "--date=raw", "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B"}
	out, err := g.raw(ctx, append(append(args, revs...), "--")...)
	var list []commit
	for f := strings.Split(out, "\x00"); len(f) >= fields; f = f[fields:] {
		list = append(list, commit{f[0], f[1], strings.Fields(f[2]), f[3], f[4], f[5], f[6]})
	}
	return list, err
}

// publishable makes a commit as the user: with a disarmed message, and signed and signed off
// if theirs are. It keeps c's author, if any.
func (g git) publishable(ctx context.Context, c commit) (string, error) {
	var parent string
	if len(c.parents) > 0 {
		parent = c.parents[0]
	}
	s, err := g.styleOn(ctx, parent)
	if err != nil {
		return "", err
	}
	args := commitArgs(c.tree, c.parents)
	if s.signed {
		args = append(args, "--gpg-sign")
	}
	if c.name != "" {
		g = g.withEnv("GIT_AUTHOR_NAME="+c.name, "GIT_AUTHOR_EMAIL="+c.email, "GIT_AUTHOR_DATE=@"+c.date)
	}
	g.lock = nil // Signing may start an agent that stays.
	id, err := g.input(s.word(c.message)).line(ctx, args...)
	if err != nil && s.signed {
		return "", fmt.Errorf("signing the commit failed; the key must be usable without a prompt: %w", err)
	}
	return id, err
}

var endsInTrailers = regexp.MustCompile(`\n(\n[\w-]+: .*)+$`)

// word returns a message as it is published.
func (s style) word(message string) string {
	message = cmp.Or(safetext.CommitMessage(message), "Address review feedback")
	switch {
	case s.signoff == "":
		return message + "\n"
	case endsInTrailers.MatchString(message):
		return message + "\n" + s.signoff + "\n"
	}
	return message + "\n\n" + s.signoff + "\n"
}

// allows reports whether a commit that someone else made can be published as it is. A signature may be of another key.
func (s style) allows(c commit) bool { return !s.signed && c.message == s.word(c.message) }

// remake makes commits anew, parents first, and returns what became of tip. One keeps its id
// if its parents do, and edit says that it may stay.
func (g git) remake(ctx context.Context, commits []commit, tip string, edit func(*commit) (stays bool, err error)) (string, error) {
	remade := map[string]string{}
	for _, c := range commits {
		stays, err := edit(&c)
		for i, parent := range c.parents {
			if id, ok := remade[parent]; ok {
				c.parents[i], stays = id, false
			}
		}
		if err == nil && !stays {
			remade[c.id], err = g.publishable(ctx, c)
		}
		if err != nil {
			return "", err
		}
	}
	return cmp.Or(remade[tip], tip), nil
}

// internalCommit makes a commit that is never pushed, and so needs neither identity nor key.
func (g git) internalCommit(ctx context.Context, message, tree string, parents ...string) (string, error) {
	g = g.withEnv("GIT_AUTHOR_NAME=reviewloop", "GIT_AUTHOR_EMAIL=reviewloop@localhost",
		"GIT_COMMITTER_NAME=reviewloop", "GIT_COMMITTER_EMAIL=reviewloop@localhost")
	return g.input(message+"\n").line(ctx, commitArgs(tree, parents)...)
}

func commitArgs(tree string, parents []string) []string {
	args := []string{"commit-tree", tree}
	for _, p := range parents {
		if p != "" {
			args = append(args, "-p", p)
		}
	}
	return args
}
