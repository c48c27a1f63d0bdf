package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// FetchBase returns the present head of the branch that the pull request is to be merged into.
func (t Tree) FetchBase(ctx context.Context, baseURL, baseBranch string) (string, error) {
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	base, err := r.fetch(ctx, baseURL, baseBranch, "base")
	if err != nil {
		return "", err
	}
	r.URL = baseURL
	return base, r.fetchLFS(ctx, r.workspace(), base)
}

// BeginMerge merges a commit into the checkout and stops before committing, with
// any conflicts left for the agent. Capture concludes the merge.
func (l Local) BeginMerge(ctx context.Context, commit string) error {
	if err := checkCommits(commit); err != nil {
		return err
	}
	w, err := l.open(ctx)
	if err != nil {
		return err
	}
	if merged, err := w.contains(ctx, "HEAD", commit); merged || err != nil {
		return err
	}
	w.state.Merging = commit
	if err := w.saveState(); err != nil {
		return err
	}
	// A recorded resolution would be one that nobody looked at this time.
	err = w.config("rerere.enabled=false").run(ctx, "merge", "--quiet", "--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-overwrite-ignore", commit)
	if w.unfinished() != "merge" {
		return fmt.Errorf("cannot merge the base branch in: %w", err)
	}
	return w.updateSubmodules(ctx, w.git)
}

// concludeMerge commits the merge that BeginMerge began, with the conflicted files as they
// are on disk. The agent's other edits are left for a commit of their own.
func (w *workspace) concludeMerge(ctx context.Context) error {
	if w.state.Merging == "" {
		return nil
	}
	if merging, err := w.resolve(ctx, "MERGE_HEAD"); merging != w.state.Merging {
		return err
	}
	unmerged, err := w.raw(ctx, "diff", "--name-only", "-z", "--diff-filter=U", "--no-ext-diff")
	if err == nil && unmerged != "" {
		err = w.input(unmerged).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	head, headErr := w.resolve(ctx, "HEAD")
	tree, treeErr := w.line(ctx, "write-tree")
	if err := errors.Join(err, headErr, treeErr); err != nil {
		return err
	}
	merge, err := w.publishable(ctx, commit{tree: tree, parents: []string{head, w.state.Merging}, message: "Merge the base branch\n"})
	if err == nil {
		err = w.run(ctx, "update-ref", "-m", "commit (merge): reviewloop", "HEAD", merge, head)
	}
	if err != nil {
		return err
	}
	return w.run(ctx, "merge", "--quit")
}

// Merged reports whether commit holds theirs. If so, it is an error that a conflict marker remains.
func (l Local) Merged(ctx context.Context, commit, ours, theirs string) (bool, error) {
	if err := checkCommits(commit, ours, theirs); err != nil {
		return false, err
	}
	w, err := l.open(ctx)
	if err != nil {
		return false, err
	}
	if merged, err := w.contains(ctx, commit, theirs); !merged {
		return false, err
	}
	// Some files hold such lines by right, so only more of them than either side has are a conflict's.
	found, err := w.markers(ctx, commit)
	for _, side := range []string{ours, theirs} {
		if len(found) > 0 && err == nil {
			var known map[string]int
			known, err = w.markers(ctx, side)
			maps.DeleteFunc(found, func(path string, count int) bool { return count <= known[path] })
		}
	}
	if err == nil && len(found) > 0 {
		err = fmt.Errorf("conflict markers remain in %s", nameFiles(slices.Sorted(maps.Keys(found))))
	}
	return true, err
}

// markers counts the lines in each of a commit's files that look like conflict markers.
func (w *workspace) markers(ctx context.Context, commit string) (map[string]int, error) {
	out, err := w.lookup(ctx, "grep", "--count", "-z", "-I", "--no-textconv", "-E", "^(<{7,}|>{7,}|[|]{7,})( |\r?$)|^={7}\r?$", commit, "--")
	counts := map[string]int{}
	for out != "" {
		var name, count string
		name, out, _ = strings.Cut(out, "\x00")
		count, out = cutLine(out)
		counts[strings.TrimPrefix(name, commit+":")], _ = strconv.Atoi(count)
	}
	return counts, err
}
