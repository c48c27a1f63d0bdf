package worktree

import (
	"context"
	"fmt"
	"path/filepath"
)

// keep makes commit reachable from ref, along with all that ref reached before.
func keep(ctx context.Context, g git, common, ref, commit string) error {
	old, err := g.resolve(ctx, ref)
	if err != nil {
		return err
	}
	if old != "" {
		if kept, err := g.contains(ctx, old, commit); kept || err != nil {
			return err
		}
		ahead, err := g.contains(ctx, commit, old)
		if err == nil && !ahead {
			commit, err = g.internalCommit(ctx, "Keep an earlier backup too", commit+"^{tree}", commit, old)
		}
		if err != nil {
			return err
		}
	}
	clearRefLock(common, ref)
	return g.run(ctx, "update-ref", ref, commit, old)
}

// save keeps a snapshot under ref: commits, uncommitted files and edits inside submodules.
func (w *workspace) save(ctx context.Context, ref string, s snapshot) error {
	id, err := w.commitSnapshot(ctx, ref, s)
	if err == nil {
		err = keep(ctx, w.git, w.common, ref, id)
	}
	if err == nil {
		err = w.saveSubmodules(ctx, ref, s)
	}
	if err != nil {
		return fmt.Errorf("saving the work in %s: %w", w.dir, err)
	}
	return nil
}

// commitSnapshot returns a commit that holds s: the one at ref, if s was saved there before.
func (w *workspace) commitSnapshot(ctx context.Context, ref string, s snapshot) (string, error) {
	if !s.edited && s.Staged == "" {
		return s.Head, nil
	}
	message := "Uncommitted work\n\nSnapshot " + digest(s.Head, s.Tree, s.Staged)
	saved, err := w.line(ctx, "log", "--ignore-missing", "--max-count=1", "--format=%H%n%B", ref, "--")
	if err != nil {
		return "", err
	}
	if id, text := cutLine(saved); text == message {
		return id, nil
	}
	var index string
	if s.Staged != "" {
		if index, err = w.internalCommit(ctx, "Staged work", s.Staged, s.Head); err != nil {
			return "", err
		}
	}
	return w.internalCommit(ctx, message, s.Tree, s.Head, index)
}

// changedSubmodules are those with other commits or files than the index says, setup's apart.
func (w *workspace) changedSubmodules(s snapshot) []trackedFile {
	var changed []trackedFile
	for _, f := range s.status.tracked {
		if f.submodule && !under(f.path, w.state.Kept) && exists(filepath.Join(w.dir, f.path, ".git")) {
			changed = append(changed, f)
		}
	}
	return changed
}

// saveSubmodules copies work in our worktree's submodules to the clone, which outlives them.
func (w *workspace) saveSubmodules(ctx context.Context, ref string, s snapshot) error {
	if !w.state.Ours {
		return nil
	}
	paths := map[string]bool{}
	for _, f := range w.changedSubmodules(s) {
		paths[f.path] = true
	}
	if s.Head != "" && w.state.Head != "" && w.hasSubmodules() {
		committed, err := w.changes(ctx, w.state.Head, s.Head)
		if err != nil {
			return err
		}
		for _, c := range committed {
			if c.New.Mode == modeGitlink {
				paths[c.Path] = true
			}
		}
	}
	for path := range paths {
		if err := w.saveSubmodule(ctx, ref+"-submodule-"+digest(path), path); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) saveSubmodule(ctx context.Context, ref, path string) error {
	sub := w.module(path)
	if sub == nil {
		return nil
	}
	s, err := sub.snapshot(ctx, "")
	if err != nil {
		return err
	}
	if err := sub.save(ctx, ref, s); err != nil {
		return err
	}
	return w.fetchBackups(ctx, sub, ref)
}

// fetchBackups copies a submodule's backup, and with it those of nested submodules.
func (g git) fetchBackups(ctx context.Context, sub *workspace, ref string) error {
	return g.config("protocol.file.allow=always").run(ctx, append(quietFetch(), sub.gitDir, "+"+ref+"*:"+ref+"*")...)
}

// untouched reports whether s has nothing uncommitted and is on the job's branch.
func (w *workspace) untouched(s snapshot) bool {
	return !s.edited && s.Staged == "" && s.Unfinished == "" && s.Branch == w.state.Branch && len(w.changedSubmodules(s)) == 0
}

// saveStrays backs up whatever our worktree holds that is not in one of the safe commits.
func (w *workspace) saveStrays(ctx context.Context, name string, s snapshot, safe ...string) error {
	if w.untouched(s) {
		if held, err := w.heldBy(ctx, s.Head, safe); held || err != nil {
			return err
		}
	}
	return w.save(ctx, backupPrefix+name+"-"+digest(s.Head, s.Tree), s)
}

// heldBy reports whether commit is in the history of one of heads, or in a backup.
func (g git) heldBy(ctx context.Context, commit string, heads []string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "--ignore-missing", commit, "--not", "--glob=" + backupPrefix + "*"}
	for _, head := range heads {
		if head == commit {
			return true, nil
		}
		if head != "" {
			args = append(args, head)
		}
	}
	beyond, err := g.line(ctx, append(args, "--")...)
	return err == nil && beyond == "", err
}
