package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// noteIgnored remembers what git ignores on disk. Such a file is often the only copy
// of a secret, and git would commit or overwrite it once a job changes the rules.
func (w *workspace) noteIgnored(ctx context.Context) error {
	out, err := w.raw(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all", "--ignored=matching")
	w.state.Ignored = nil
	for _, record := range splitNUL(out) {
		if path, ok := strings.CutPrefix(record, "! "); ok && !private(path) {
			w.state.Ignored = append(w.state.Ignored, path)
		}
	}
	return err
}

// spared lists the untracked paths that are no sign of anybody's work.
func (s state) spared() []string { return slices.Concat(s.Kept, s.Ignored) }

// wasIgnored reports whether a change adds a path that was ignored before the job.
func (s state) wasIgnored(c change) bool { return c.Old.absent() && under(c.Path, s.Ignored) }

// ignoredIn lists the files of a tree that the present rules ignore.
func (w *workspace) ignoredIn(ctx context.Context, tree string) (ignored []string, err error) {
	err = w.scratch(ctx, tree, func(index git) error {
		out, err := index.raw(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
		ignored = splitNUL(out)
		return err
	})
	return ignored, err
}

// checkExposed refuses files that the agent could add only because the rules have changed, as by `git add -A`.
func (w *workspace) checkExposed(ctx context.Context, own []commit, s snapshot) error {
	if len(w.state.Ignored) == 0 {
		return nil
	}
	changes, err := w.agentsChanges(ctx, own, s)
	if changes = slices.DeleteFunc(changes, func(c change) bool { return !w.state.wasIgnored(c) }); err != nil || len(changes) == 0 {
		return err
	}
	forced, err := w.ignoredIn(ctx, s.Tree)
	var exposed []string
	for _, c := range changes {
		if !slices.Contains(forced, c.Path) {
			exposed = append(exposed, c.Path)
		}
	}
	if err == nil && len(exposed) > 0 {
		err = fmt.Errorf("the agent added %s, which git ignored until then; commit that yourself if it is no secret", nameFiles(exposed))
	}
	return err
}

// withoutIgnored drops the files added since base that are ignored, or were before the job, so that going back leaves them on disk.
func (w *workspace) withoutIgnored(ctx context.Context, base, tree string) (string, error) {
	changes, err := w.changes(ctx, base, tree)
	if err != nil {
		return "", err
	}
	var ignored []string
	if !w.state.Ours { // The user may have made more meanwhile.
		if ignored, err = w.ignoredIn(ctx, tree); err != nil {
			return "", err
		}
	}
	var records []string
	for _, c := range changes {
		if w.state.wasIgnored(c) || c.Old.absent() && slices.Contains(ignored, c.Path) {
			records = append(records, c.Old.at(c.Path))
		}
	}
	return w.editTree(ctx, tree, records)
}

// checkRoomToMerge stands in for --no-overwrite-ignore, which git heeds only in a fast-forward.
func (w *workspace) checkRoomToMerge(ctx context.Context, commit string) error {
	if w.state.Ours || len(w.state.Ignored) == 0 {
		return nil
	}
	merged, err := w.mergedTree(ctx, "HEAD", commit)
	if err != nil {
		return err
	}
	changes, err := w.changes(ctx, "HEAD", merged)
	inTheWay := slices.DeleteFunc(slices.Clone(w.state.Ignored), func(ignored string) bool {
		return !slices.ContainsFunc(changes, func(c change) bool { return c.Old.absent() && w.displaces(c.Path, ignored) })
	})
	if err == nil && len(inTheWay) > 0 {
		err = fmt.Errorf("merging the base branch would overwrite the ignored %s in your checkout; move that away, or merge by hand", nameFiles(inTheWay))
	}
	return err
}

// displaces reports whether writing a new file would replace an ignored file, or something in an ignored folder.
func (w *workspace) displaces(added, ignored string) bool {
	// The file system may not tell letter cases apart, so the disk has the last word.
	a, b := strings.ToLower(added)+"/", strings.TrimSuffix(strings.ToLower(ignored), "/")+"/"
	_, err := os.Lstat(filepath.Join(w.dir, added))
	return strings.HasPrefix(b, a) && err == nil || strings.HasPrefix(a, b) && (!errors.Is(err, fs.ErrNotExist) || w.linkAbove(added))
}

func (w *workspace) linkAbove(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Readlink(filepath.Join(w.dir, dir)); err == nil {
			return true
		}
	}
	return false
}
