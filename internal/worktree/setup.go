package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FinishVerify records the untracked files that verify left in the user's checkout. They stay
// where they are, and stand in the way of neither a replay nor a rollback.
func (l Local) FinishVerify(ctx context.Context) error {
	if l.Ours(ctx) {
		return nil
	}
	w, err := l.open(ctx)
	if err != nil {
		return err
	}
	st, err := w.status(ctx, "normal")
	if err != nil {
		return err
	}
	w.state.Kept = st.untracked
	return w.saveState()
}

// NeedsSetup reports whether these lines have yet to run here. They never run in the user's checkout.
func (l Local) NeedsSetup(ctx context.Context, lines []string) (bool, error) {
	if len(lines) == 0 {
		return false, nil
	}
	w, err := l.find(ctx)
	if err != nil {
		return false, err
	}
	return w.state.Ours && w.state.Setup != digest(lines...), nil
}

// FinishSetup records that lines have run, and what they changed, so that it is never committed.
// Call it before WriteFeedback.
func (l Local) FinishSetup(ctx context.Context, lines []string) (err error) {
	w, err := l.open(ctx)
	if err != nil || !w.state.Ours {
		return err
	}
	defer w.close(ctx, &err)
	// Setup may have staged or committed what it made.
	if err := w.run(ctx, "reset", "--quiet", w.state.Head, "--"); err != nil {
		return err
	}
	st, err := w.status(ctx, "normal")
	if err != nil {
		return err
	}
	w.state.Kept, w.state.SetupEdits = leftBehind(st), nil
	if err := w.noteIgnored(ctx); err != nil {
		return err
	}
	s, err := w.snapshot(ctx, "")
	if err != nil {
		return err
	}
	if w.state.SetupEdits, err = w.changes(ctx, s.Head, s.Tree); err != nil {
		return err
	}
	// What setup fetched goes with the job's repository, so the next job needs it run again.
	if w.state.Setup = digest(lines...); w.hasFetchedRefs() {
		w.state.Setup = ""
	}
	return w.saveState()
}

// hasFetchedRefs reports whether the job's repository has tags or remote branches that a new one lacks.
func (w *workspace) hasFetchedRefs() bool {
	for name := range w.job.refs() {
		if strings.HasPrefix(name, "refs/tags/") || strings.HasPrefix(name, "refs/remotes/") && name != w.upstreamRef() {
			return true
		}
	}
	return false
}

// leftBehind lists the untracked paths and the changed submodules.
func leftBehind(st status) []string {
	paths := slices.Clone(st.untracked)
	for _, f := range st.tracked {
		if f.submodule {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// setupIntact reports whether what setup made is still on disk.
func (w *workspace) setupIntact(s snapshot) bool {
	for _, edit := range w.state.SetupEdits {
		if !slices.ContainsFunc(s.status.tracked, func(f trackedFile) bool { return f.path == edit.Path }) {
			return false
		}
	}
	return !missing(w.dir, w.state.Kept...)
}

// restoreSetup puts setup's edits back after a reset to target. If that cannot be done, or
// something else that setup made is gone, setup has to run again.
func (w *workspace) restoreSetup(ctx context.Context, target string) error {
	if missing(w.dir, w.state.Kept...) {
		w.state.Setup = ""
	}
	edits := w.state.SetupEdits
	if len(edits) == 0 {
		return nil
	}
	moved, err := w.changes(ctx, w.state.Head, target)
	if err != nil {
		return err
	}
	stale := slices.ContainsFunc(edits, func(edit change) bool {
		return slices.ContainsFunc(moved, func(c change) bool { return c.Path == edit.Path })
	})
	if stale || w.apply(ctx, edits) != nil {
		w.state.Setup, w.state.SetupEdits = "", nil
		return w.run(ctx, "read-tree", "--reset", "-u", target)
	}
	return nil
}

// apply writes changes to the files on disk, and not to the index.
func (w *workspace) apply(ctx context.Context, changes []change) error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var records []string
	for _, c := range changes {
		if !c.New.absent() {
			records = append(records, c.New.at(c.Path))
		} else if err := root.Remove(filepath.FromSlash(c.Path)); err != nil {
			return err
		}
	}
	return w.scratch(ctx, "", func(index git) error {
		if err := index.setEntries(ctx, records); err != nil {
			return err
		}
		return index.run(ctx, "checkout-index", "--all", "--force")
	})
}
