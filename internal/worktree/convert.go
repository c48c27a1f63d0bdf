package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// In the first release, jobs worked in our git directory, on a private branch of the clone.
// Such a worktree stays as it is until its run next needs it, since an agent may still be at work there.

const privatePrefix = "reviewloop/"

var privateSection = regexp.MustCompile(`(?m)^\[branch "` + privatePrefix + `([\w.-]+)"\]\n(?:\t.*\n)*?\tmerge = ("?refs/heads/[^\n\\"]*"?)$`)

// unconverted reports whether a run still has its private branch.
func (r *repository) unconverted(name string) bool {
	w := r.worktree(name)
	return w.state.Head != "" && w.state.Exchanged == nil
}

// unconvertedBranches carries over the settings by which such an agent pulls and pushes.
func (r *repository) unconvertedBranches() (config string) {
	for _, match := range privateSection.FindAllStringSubmatch(readText(r.common, "config"), -1) {
		if r.unconverted(match[1]) {
			config += branchConfig(privatePrefix+match[1], quote(strings.Trim(match[2], `"`)))
		}
	}
	return config
}

// convert makes a git directory ours alone: with a detached head, and an index without a job's flags.
func (w *workspace) convert(ctx context.Context) error {
	if w.left = unfinishedIn(w.gitDir); w.left == "merge" {
		w.left = ""
	}
	if branch, ok := strings.CutPrefix(readText(w.gitDir, "HEAD"), "ref: refs/heads/"); ok {
		w.branch = strings.TrimSpace(branch)
	} else if tip, _ := w.resolve(ctx, "refs/heads/"+w.branch); tip != w.detachedHead() { // Else a conversion was killed half way.
		w.branch = ""
	}
	head, err := w.line(ctx, "rev-parse", "--verify", "HEAD")
	entries, listErr := w.raw(ctx, "ls-files", "-z", "--stage")
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	err = w.scratch(ctx, "", func(index git) error {
		err := index.setEntries(ctx, []string{entries})
		path, pathErr := index.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
		if err := errors.Join(err, pathErr); err != nil {
			return err
		}
		return os.Rename(path, filepath.Join(w.gitDir, "index"))
	})
	for _, op := range operations {
		if !slices.Contains(mergeFiles, op.file) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(w.gitDir, op.file)))
		}
	}
	if err == nil {
		err = w.run(ctx, "update-ref", "--no-deref", "HEAD", head)
	}
	if err != nil {
		return err
	}
	w.state.Exchanged = &exchanged{}
	if err := w.saveState(); err != nil || w.isSubmodule() {
		return err
	}
	return w.repo.dropPrivateBranch(ctx, head, w.state.Head)
}

// dropPrivateBranch deletes it, after backing up what it holds beyond the safe commits.
func (r *repository) dropPrivateBranch(ctx context.Context, safe ...string) error {
	ref := "refs/heads/" + privatePrefix + r.Name
	tip, err := r.git.resolve(ctx, ref)
	if tip == "" {
		return err
	}
	if err := r.keepStray(ctx, tip, safe); err != nil {
		return err
	}
	return r.deleteRefs(ctx, ref)
}
