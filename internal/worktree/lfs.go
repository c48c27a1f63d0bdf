package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// lfsPointer starts every pointer file, which is at most 1,024 bytes long.
const lfsPointer = "\nversion https://git-lfs.github.com/spec/v1\n"

// fetchLFS downloads commit's LFS objects, so that checking it out needs no token.
func (r *repository) fetchLFS(ctx context.Context, w *workspace, commit string) error {
	uses, err := w.lookup(ctx, "grep", "--files-with-matches", "--extended-regexp", "-e", `^[^#]*filter=lfs`, commit, "--", ":(glob)**/.gitattributes")
	if uses == "" {
		return err
	}
	filter, err := w.lookup(ctx, "config", "--get", "filter.lfs.clean")
	if err != nil || (filter == "" && !w.state.Ours) { // This user works with the pointers.
		return err
	}
	if err := w.checkLFS(ctx); err != nil {
		return err
	}
	if filter == "" {
		if err := w.run(ctx, "lfs", "install", "--local", "--skip-repo"); err != nil {
			return err
		}
	}
	return r.online(w.git).run(ctx, "lfs", "fetch", r.URL, commit)
}

// addsLFS reports whether a range of commits brings a pointer to an LFS object.
func (g git) addsLFS(ctx context.Context, revs ...string) (bool, error) {
	small, err := g.raw(ctx, slices.Concat([]string{"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=1025", "--filter=object:type=blob"}, revs, []string{"--"})...)
	if small == "" {
		return false, err
	}
	blobs, err := g.input(small).raw(ctx, "cat-file", "--batch")
	return err == nil && strings.Contains(blobs, lfsPointer), err
}

// pushLFS does the work of LFS's pre-push hook, since hooks are off.
func (r *repository) pushLFS(ctx context.Context, commit, expected string) error {
	if adds, err := r.git.addsLFS(ctx, commit, "^"+expected); !adds {
		return err
	}
	if err := r.git.checkLFS(ctx); err != nil {
		return err
	}
	update := fmt.Sprintf("%s %s refs/heads/%s %s\n", commit, commit, r.Branch, expected)
	if err := r.online(r.git).input(update).run(ctx, "lfs", "pre-push", r.URL, r.URL); err != nil {
		return fmt.Errorf("uploading LFS objects: %w", err)
	}
	return nil
}

func (g git) checkLFS(ctx context.Context) error {
	err := g.run(ctx, "lfs", "version")
	if exitCode(err) > 0 {
		return blocked("the repository uses Git LFS, which is not on the PATH; install git-lfs")
	}
	return err
}
