package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
func (l Local) BeginMerge(ctx context.Context, commit string) (err error) {
	w, err := l.open(ctx, commit)
	if err != nil {
		return err
	}
	defer w.close(ctx, &err)
	if merged, err := w.contains(ctx, "HEAD", commit); merged || err != nil {
		return err
	}
	if err := w.checkRoomToMerge(ctx, commit); err != nil {
		return err
	}
	w.state.Merging, w.state.Undecided, w.state.Concluded = commit, nil, false
	if err := w.saveState(); err != nil {
		return err
	}
	// A recorded resolution would be one that nobody looked at this time.
	err = w.config("rerere.enabled=false").run(ctx, "merge", "--quiet", "--no-commit", "--no-ff", "--no-squash", "--no-autostash", commit)
	if w.unfinished() != "merge" {
		return fmt.Errorf("cannot merge the base branch in: %w", err)
	}
	if err := w.noteUnmarked(ctx); err != nil {
		return err
	}
	return w.updateSubmodules(ctx, offline)
}

func (w *workspace) unmerged(ctx context.Context) (string, error) {
	return w.raw(ctx, "diff", "--name-only", "-z", "--diff-filter=U", "--no-ext-diff", "--ignore-submodules=dirty")
}

// noteUnmarked remembers the conflicts that git cannot mark, such as a binary file or one that
// a side deleted. Only a change to such a file, or staging it, shows that the agent has decided.
func (w *workspace) noteUnmarked(ctx context.Context) error {
	unmerged, err := w.unmerged(ctx)
	w.state.Undecided = map[string]string{}
	for _, path := range splitNUL(unmerged) {
		if content := w.onDisk(path); !strings.Contains(content, "<<<<<<<") {
			w.state.Undecided[path] = digest(content)
		}
	}
	return errors.Join(err, w.saveState())
}

// onDisk returns a file's content or a link's target, and "" for anything else.
func (w *workspace) onDisk(path string) string {
	path = filepath.Join(w.dir, path)
	if target, err := os.Readlink(path); err == nil {
		return target
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(path)
	return string(content)
}

// concludeMerge commits the merge that BeginMerge began, with the conflicted files as they
// are on disk. The agent's other edits are left for a commit of their own.
func (w *workspace) concludeMerge(ctx context.Context) error {
	if w.state.Merging == "" {
		return nil
	}
	if merging, err := w.resolve(ctx, "MERGE_HEAD"); merging != w.state.Merging {
		if err == nil && len(w.state.Undecided) > 0 && !w.state.Concluded { // The agent has committed or dropped it.
			w.state.Undecided = nil
			err = w.saveState()
		}
		return err
	}
	unmerged, err := w.unmerged(ctx)
	maps.DeleteFunc(w.state.Undecided, func(path, before string) bool {
		return !slices.Contains(splitNUL(unmerged), path) || digest(w.onDisk(path)) != before
	})
	w.state.Concluded = true
	if err = errors.Join(err, w.saveState()); err == nil && unmerged != "" {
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
func (l Local) Merged(ctx context.Context, commit, ours, theirs string) (_ bool, err error) {
	w, err := l.open(ctx, commit, ours, theirs)
	if err != nil {
		return false, err
	}
	defer w.close(ctx, &err)
	if merged, err := w.contains(ctx, commit, theirs); !merged {
		return false, err
	}
	if w.state.Merging == theirs && len(w.state.Undecided) > 0 {
		return true, fmt.Errorf("the conflict in %s, which has no markers, was left undecided", nameFiles(slices.Sorted(maps.Keys(w.state.Undecided))))
	}
	// Some files hold such lines by right. Seven equals signs also underline a heading, and each side may add some.
	brackets, bracketsErr := w.surplus(ctx, "^(<{7,}|>{7,}|[|]{7,})( |\r?$)", func(a, b int) int { return max(a, b) }, commit, ours, theirs)
	dividers, dividersErr := w.surplus(ctx, "^={7}\r?$", func(a, b int) int { return a + b }, commit, ours, theirs)
	found := slices.Compact(slices.Sorted(slices.Values(append(brackets, dividers...))))
	if err = errors.Join(bracketsErr, dividersErr); err == nil && len(found) > 0 {
		err = fmt.Errorf("conflict markers remain in %s", nameFiles(found))
	}
	return true, err
}

// OnlyMerges reports whether commit holds nothing but git's own merge of two commits, and feedback documents.
func (l Local) OnlyMerges(ctx context.Context, commit, ours, theirs string) (_ bool, err error) {
	w, err := l.open(ctx, commit, ours, theirs)
	if err != nil {
		return false, err
	}
	defer w.close(ctx, &err)
	merged, err := w.mergedTree(ctx, ours, theirs)
	if err != nil {
		return false, err
	}
	changes, err := w.changes(ctx, merged, commit)
	return !slices.ContainsFunc(changes, func(c change) bool { return !isFeedback(c.Path) }), err
}

// mergedTree merges in memory. Conflicts stay in the files, with their markers.
func (g git) mergedTree(ctx context.Context, ours, theirs string) (string, error) {
	out, err := g.raw(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	tree, _, _ := strings.Cut(out, "\x00")
	if exitCode(err) == 1 && commitID.MatchString(tree) {
		err = nil
	}
	return tree, err
}

// surplus returns the files of commit with more matching lines than its two sides account for.
func (w *workspace) surplus(ctx context.Context, pattern string, allowed func(a, b int) int, commit, ours, theirs string) ([]string, error) {
	found, err := w.countLines(ctx, pattern, commit)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	inOurs, oursErr := w.countLines(ctx, pattern, ours)
	inTheirs, theirsErr := w.countLines(ctx, pattern, theirs)
	maps.DeleteFunc(found, func(path string, count int) bool { return count <= allowed(inOurs[path], inTheirs[path]) })
	return slices.Collect(maps.Keys(found)), errors.Join(oursErr, theirsErr)
}

func (w *workspace) countLines(ctx context.Context, pattern, commit string) (map[string]int, error) {
	// Git writes markers into a file that .gitattributes calls binary for diffs, too.
	out, err := w.lookup(ctx, "grep", "--count", "-z", "--text", "--no-textconv", "-E", pattern, commit, "--")
	counts := map[string]int{}
	for out != "" {
		var name, count string
		name, out, _ = strings.Cut(out, "\x00")
		count, out = cutLine(out)
		counts[strings.TrimPrefix(name, commit+":")], _ = strconv.Atoi(count)
	}
	return counts, err
}
