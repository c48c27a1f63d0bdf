package worktree

import (
	"context"
	"fmt"
	"os"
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

// ProbeCommit makes a throwaway commit as the user, signed if they sign theirs. It returns git's version.
func ProbeCommit(ctx context.Context, env []string) (version string, err error) {
	err = inScratchRepository(ctx, env, func(g git) error {
		if version, err = g.line(ctx, "version"); err != nil {
			return err
		}
		var major, minor int
		if n, _ := fmt.Sscanf(version, "git version %d.%d", &major, &minor); n == 2 && (major < 2 || major == 2 && minor < 38) {
			return blocked("%s is too old; install git 2.38 or later", version)
		}
		if err := (&workspace{git: g}).checkIdentity(ctx); err != nil {
			return err
		}
		tree, err := g.line(ctx, "mktree")
		if err == nil {
			_, err = g.publishable(ctx, commit{tree: tree, message: "Try committing\n"})
		}
		return err
	})
	return version, err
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
