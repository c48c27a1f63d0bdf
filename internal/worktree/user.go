package worktree

import (
	"context"
	"path/filepath"
	"slices"
)

func (r *repository) prepareUsers(ctx context.Context) (string, error) {
	w := r.user
	if _, err := r.checkUsers(ctx); err != nil {
		return "", err
	}
	if err := w.checkIdentity(ctx); err != nil {
		return "", err
	}
	head, err := r.fetch(ctx, r.URL, r.Branch, "head")
	if err != nil {
		return "", err
	}
	// The user may have gone on working during the fetch.
	st, err := r.checkUsers(ctx)
	if err != nil {
		return "", err
	}
	if behind, err := w.contains(ctx, head, st.head); err != nil {
		return "", err
	} else if !behind {
		return "", blocked("your checkout %s holds unpushed commits, or the branch was force-pushed; push them, or reset the checkout to the remote branch", r.UserDir)
	}
	if st.head != head {
		if err := r.moveUsers(ctx, st, head); err != nil {
			return "", err
		}
	}
	r.noteRemoteHead(ctx, head)
	w.state = state{Branch: st.branch, Head: head}
	return head, w.admitJob(ctx)
}

// checkUsers refuses a checkout in which the user is at work. Untracked paths in spared are no sign of that.
func (r *repository) checkUsers(ctx context.Context, spared ...string) (status, error) {
	w := r.user
	if op := w.unfinished(); op != "" {
		return status{}, blocked("your checkout %s is in the middle of a %s; finish or abort it", r.UserDir, op)
	}
	if lock := filepath.Join(w.gitDir, "index.lock"); outlives(ctx, lock) {
		return status{}, blocked("your checkout %s is locked by another git command; let it end, or remove %s", r.UserDir, lock)
	}
	st, err := w.status(ctx, "normal")
	if err != nil {
		return st, err
	}
	follows := st.branch == r.Branch
	if !follows && st.branch != "" {
		upstream, err := w.lookup(ctx, "config", "--get", "branch."+st.branch+".merge")
		if err != nil {
			return st, err
		}
		follows = upstream == "refs/heads/"+r.Branch
	}
	if !follows || st.head == "" {
		return st, blocked("your checkout %s is on another branch; switch it to %s", r.UserDir, r.Branch)
	}
	st.untracked = slices.DeleteFunc(st.untracked, func(path string) bool { return private(path) || under(path, spared) })
	if !st.clean() {
		return st, blocked("your checkout %s has uncommitted changes or untracked files; commit and push, stash or remove them, and ignore what agent.verify builds", r.UserDir)
	}
	return st, nil
}

// moveUsers takes the user's clean checkout to target. Git itself refuses if a file is in the way.
func (r *repository) moveUsers(ctx context.Context, st status, target string) error {
	w := r.user
	if err := r.fetchLFS(ctx, w, target); err != nil {
		return err
	}
	err := w.run(ctx, "checkout", "--quiet", "--no-overwrite-ignore", "--no-track", "-B", st.branch, target, "--")
	if says(err, "would be overwritten", "would be removed", "would lose untracked") {
		return blocked("updating your checkout %s would overwrite ignored or edited files; move them away, or pull by hand", r.UserDir)
	} else if err != nil {
		return err
	}
	return w.updateSubmodules(ctx, r.online(w.git))
}

// rollBack takes the user's checkout from s to base, writing only the paths that differ.
func (w *workspace) rollBack(ctx context.Context, s snapshot, base string) error {
	from, err := w.withoutIgnored(ctx, base, s.Tree)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"read-tree", "--reset", from},
		{"update-index", "-q", "--ignore-submodules", "--refresh"},
		{"read-tree", "-m", "-u", from, base},
		{"reset", "--quiet", base, "--"},
	} {
		if err := w.run(ctx, args...); err != nil {
			return err
		}
	}
	return w.forgetUnfinished()
}

// withoutIgnored drops the ignored files that were force-added since base. They are the user's,
// so rolling back must leave them on disk.
func (w *workspace) withoutIgnored(ctx context.Context, base, tree string) (string, error) {
	var ignored []string
	err := w.scratch(ctx, tree, func(index git) error {
		out, err := index.raw(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
		ignored = splitNUL(out)
		return err
	})
	if err != nil {
		return "", err
	}
	changes, err := w.changes(ctx, base, tree)
	if err != nil {
		return "", err
	}
	var records []string
	for _, c := range changes {
		if c.Old.absent() && slices.Contains(ignored, c.Path) {
			records = append(records, c.Old.at(c.Path))
		}
	}
	return w.editTree(ctx, tree, records)
}
