package worktree

import (
	"context"
	"path/filepath"
)

func (w *workspace) hasSubmodules() bool { return exists(filepath.Join(w.dir, ".gitmodules")) }

// updateSubmodules checks out the commits that the index names. In the user's checkout it
// touches only the submodules that they have initialised, and forces nothing.
func (w *workspace) updateSubmodules(ctx context.Context, remote git) error {
	if !w.hasSubmodules() {
		return nil
	}
	update := []string{"submodule", "--quiet", "update", "--recursive", "--checkout"}
	var err error
	if w.state.Ours {
		// The URLs are in the clone's config, where another run's branch may have put its own.
		err = w.run(ctx, "submodule", "--quiet", "sync", "--recursive")
		update = append(update, "--init", "--force", "--no-recommend-shallow")
	}
	if err == nil {
		err = remote.run(ctx, update...)
	}
	if err != nil {
		return explainAccess(err, "a submodule of "+w.dir)
	}
	return nil
}

// cleanSubmodules removes untracked files from the submodules that a backup of s has saved.
func (w *workspace) cleanSubmodules(ctx context.Context, s snapshot) error {
	for _, f := range w.changedSubmodules(s) {
		sub := w.in(filepath.Join(w.dir, f.path))
		if err := sub.run(ctx, "clean", "--quiet", "--force", "-d"); err != nil {
			return err
		}
		if err := sub.run(ctx, "submodule", "--quiet", "foreach", "--recursive", "git clean --quiet --force -d"); err != nil {
			return err
		}
	}
	return nil
}
