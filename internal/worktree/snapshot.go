package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// scratchPrefix names temporary folders in the git directory.
const scratchPrefix = "reviewloop-scratch-"

// snapshot is a checkout's content as git objects. Taking one changes neither files nor index.
type snapshot struct {
	position
	status status
	edited bool     // Tree is not Head's
	mixed  []string // files in which setup's changes could not be told from later ones
}

// scratch runs fn on an index of its own that starts as tree.
func (w *workspace) scratch(ctx context.Context, tree string, fn func(index git) error) error {
	dir, err := os.MkdirTemp(w.gitDir, scratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	index := w.config("core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false").
		withEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	if tree == "" {
		tree = "--empty"
	}
	if err := index.run(ctx, "read-tree", tree); err != nil {
		return err
	}
	return fn(index)
}

func (g git) setEntries(ctx context.Context, records []string) error {
	if len(records) == 0 {
		return nil
	}
	return g.input(strings.Join(records, "")).run(ctx, "update-index", "-z", "--index-info")
}

// editTree returns tree with some entries replaced.
func (w *workspace) editTree(ctx context.Context, tree string, records []string) (string, error) {
	if len(records) == 0 {
		return tree, nil
	}
	err := w.scratch(ctx, tree, func(index git) (err error) {
		if err = index.setEntries(ctx, records); err == nil {
			tree, err = index.line(ctx, "write-tree")
		}
		return err
	})
	return tree, err
}

// snapshot records the checkout, less what setup and reviewloop have put there since base.
// An empty base stands for the checkout's head.
func (w *workspace) snapshot(ctx context.Context, base string) (snapshot, error) {
	st, err := w.status(ctx, "all")
	if err != nil {
		return snapshot{}, err
	}
	spared := w.state.spared()
	st.untracked = slices.DeleteFunc(st.untracked, func(p string) bool { return under(p, spared) || private(p) })
	s := snapshot{position: position{Head: st.head, Branch: st.branch, Unfinished: w.unfinished()}, status: st}
	var headTree string
	if st.head != "" {
		if headTree, err = w.treeOf(ctx, st.head); err != nil {
			return s, err
		}
	}
	s.Tree = headTree
	if !st.clean() || st.head == "" {
		if err := w.scratch(ctx, st.head, func(index git) error { return s.read(ctx, index) }); err != nil {
			return s, err
		}
	}
	if base == "" {
		base = st.head
	}
	if base != "" && (base != st.head || s.Tree != headTree) {
		s.Tree, s.mixed, err = w.strip(ctx, base, s.Tree)
	}
	s.edited = s.Tree != headTree
	return s, err
}

// read brings an index that holds Head up to the real index, and then to the files on disk.
func (s *snapshot) read(ctx context.Context, index git) (err error) {
	var staged, deleted, paths []string
	var overwritten bool
	for _, f := range s.status.tracked {
		if !f.unmerged && f.staged != '.' {
			staged = append(staged, f.index.at(f.path))
			overwritten = overwritten || f.unstaged != '.'
		}
		switch {
		case !f.unmerged && f.unstaged == 'D':
			deleted = append(deleted, entry{modeAbsent, f.index.ID}.at(f.path))
		case f.unmerged || f.unstaged != '.':
			paths = append(paths, f.path)
		}
	}
	for _, p := range s.status.untracked {
		if !strings.HasSuffix(p, "/") { // A stray repository would become a link to nowhere.
			paths = append(paths, p)
		}
	}
	if err := index.setEntries(ctx, staged); err != nil {
		return err
	}
	if overwritten {
		if s.Staged, err = index.line(ctx, "write-tree"); err != nil {
			return err
		}
	}
	if err := index.setEntries(ctx, deleted); err != nil {
		return err
	}
	if len(paths) > 0 {
		list := strings.Join(paths, "\x00") + "\x00"
		if err := index.input(list).run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return err
		}
	}
	s.Tree, err = index.line(ctx, "write-tree")
	return err
}

// strip takes out of tree what setup and reviewloop have added or changed since base.
func (w *workspace) strip(ctx context.Context, base, tree string) (stripped string, mixed []string, err error) {
	changes, err := w.changes(ctx, base, tree)
	if err != nil {
		return "", nil, err
	}
	var records []string
	for _, c := range changes {
		if private(c.Path) || (c.Old.absent() && under(c.Path, w.state.Kept)) {
			records = append(records, c.Old.at(c.Path))
			continue
		}
		i := slices.IndexFunc(w.state.SetupEdits, func(e change) bool { return e.Path == c.Path && e.Old == c.Old })
		if i < 0 {
			continue
		}
		without, ok, err := w.undo(ctx, w.state.SetupEdits[i], c.New)
		switch {
		case err != nil:
			return "", nil, err
		case ok:
			records = append(records, without.at(c.Path))
		default:
			mixed = append(mixed, c.Path)
		}
	}
	stripped, err = w.editTree(ctx, tree, records)
	return stripped, mixed, err
}

// undo takes setup's edit out of a file's present content, if a three-way merge can.
func (w *workspace) undo(ctx context.Context, edit change, now entry) (entry, bool, error) {
	if now == edit.New {
		return edit.Old, true, nil
	}
	if !now.regular() || !edit.Old.regular() || !edit.New.regular() {
		return now, true, nil
	}
	dir, err := os.MkdirTemp(w.gitDir, scratchPrefix)
	if err != nil {
		return now, false, err
	}
	defer os.RemoveAll(dir)
	args := []string{"merge-file", "--stdout"}
	for _, version := range []entry{now, edit.New, edit.Old} {
		text, err := w.raw(ctx, "cat-file", "blob", version.ID)
		if err != nil {
			return now, false, err
		}
		file := filepath.Join(dir, version.ID)
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return now, false, err
		}
		args = append(args, file)
	}
	merged, err := w.raw(ctx, args...)
	if exitCode(err) > 0 { // A conflict, or a binary file.
		return now, false, nil
	} else if err != nil {
		return now, false, err
	}
	if now.Mode == edit.New.Mode {
		now.Mode = edit.Old.Mode
	}
	now.ID, err = w.input(merged).line(ctx, "hash-object", "-w", "--stdin")
	return now, err == nil, err
}
