package worktree

import (
	"context"
	"path/filepath"
)

// Mounts returns the paths that a job's git needs besides the writable worktree. A read-only path
// may lie inside the worktree, and then wins. All of them exist.
//
// The user's repository is read-only as a whole: git obeys files there that do not exist yet, such as commondir.
func (l Local) Mounts(ctx context.Context) (readOnly, writable []string, err error) {
	w, err := l.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	if dotGit := filepath.Join(w.dir, ".git"); isFile(dotGit) {
		readOnly = append(readOnly, dotGit)
	}
	return append(readOnly, w.common), nil, nil
}
