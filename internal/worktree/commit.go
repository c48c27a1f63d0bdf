package worktree

import (
	"context"
	"fmt"
	"strings"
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

func (g git) signs(ctx context.Context) (bool, error) {
	setting, err := g.lookup(ctx, "config", "--type=bool", "--get", "commit.gpgSign")
	return setting == "true", err
}

// publishable makes a commit as the user, signed if they sign theirs. It keeps c's author, if any.
func (g git) publishable(ctx context.Context, c commit) (string, error) {
	sign, err := g.signs(ctx)
	if err != nil {
		return "", err
	}
	args := commitArgs(c.tree, c.parents)
	if sign {
		args = append(args, "--gpg-sign")
	}
	if c.name != "" {
		g = g.withEnv("GIT_AUTHOR_NAME="+c.name, "GIT_AUTHOR_EMAIL="+c.email, "GIT_AUTHOR_DATE=@"+c.date)
	}
	g.lock = nil // Signing may start an agent that stays.
	id, err := g.input(c.message).line(ctx, args...)
	if err != nil && sign {
		return "", fmt.Errorf("signing the commit failed; the key must be usable without a prompt: %w", err)
	}
	return id, err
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
