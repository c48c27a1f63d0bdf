package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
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
		if err := replaceFile(filepath.Join(r.common, "config"), readText(r.common, "config")+lfsConfig); err != nil {
			return err
		}
	}
	return r.online(w.git).run(ctx, "lfs", "fetch", r.URL, commit)
}

// smallBlobs returns the content of those files of a range of commits that could be pointers.
func (g git) smallBlobs(ctx context.Context, revs ...string) (string, error) {
	small, err := g.raw(ctx, slices.Concat([]string{"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=1025", "--filter=object:type=blob"}, revs, []string{"--"})...)
	if small == "" || err != nil {
		return "", err
	}
	return g.input(small).raw(ctx, "cat-file", "--batch")
}

// addsLFS reports whether a range of commits brings a pointer to an LFS object.
func (g git) addsLFS(ctx context.Context, revs ...string) (bool, error) {
	blobs, err := g.smallBlobs(ctx, revs...)
	return err == nil && strings.Contains(blobs, lfsPointer), err
}

// lfsObjects lists the LFS objects of a git directory, by their paths from there.
func lfsObjects(gitDir string) []string {
	paths, _ := fs.Glob(os.DirFS(gitDir), "lfs/objects/*/*/*") // The pattern is well formed.
	return paths
}

// takeLFS copies the job's new LFS objects to our store, if they are what their names say.
func (w *workspace) takeLFS() error {
	for _, name := range lfsObjects(string(w.job)) {
		if from, to := w.job.path(name), filepath.Join(w.common, name); !exists(to) && isFile(from) {
			if err := copyLFS(from, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyLFS(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)))
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(draft, hash), source); err != nil || hex.EncodeToString(hash.Sum(nil)) != filepath.Base(to) {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

var lfsID = regexp.MustCompile(`oid sha256:([0-9a-f]{64})`)

// collectLFS deletes the clone's LFS objects that are no younger than expiry, and that no commit points at.
func (r *repository) collectLFS(ctx context.Context, expiry time.Time) error {
	objects := lfsObjects(r.common)
	if len(objects) == 0 {
		return nil
	}
	blobs, err := r.git.smallBlobs(ctx, "--all", "--reflog", "--indexed-objects")
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, match := range lfsID.FindAllStringSubmatch(blobs, -1) {
		needed[match[1]] = true
	}
	for _, name := range objects {
		path := filepath.Join(r.common, name)
		if info, statErr := os.Stat(path); statErr == nil && !needed[info.Name()] && !info.ModTime().After(expiry) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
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
