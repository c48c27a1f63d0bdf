package worktree

import (
	"context"
	"errors"
	"os"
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
	// The branch's new commits may change the rules too.
	if err := os.RemoveAll(filepath.Join(w.gitDir, stateFile)); err != nil {
		return "", err
	}
	w.statePath = usersStatePath(r.Root, r.UserDir)
	w.state = state{Run: r.Name, Branch: st.branch, Head: head, URL: r.URL, Follows: r.Branch}
	if err := w.noteIgnored(ctx); err != nil {
		return "", err
	}
	if st.head != head {
		if err := r.moveUsers(ctx, st, head); err != nil {
			return "", err
		}
	}
	r.noteRemoteHead(ctx, head)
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
	follows, err := r.follows(ctx, st.branch)
	if err != nil {
		return st, err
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

// follows reports whether a local branch is the pull request's. One of another name is, if it tracks
// that branch and the one of the right name does not: else it is new work that was begun from there.
func (r *repository) follows(ctx context.Context, local string) (bool, error) {
	if local == r.Branch || local == "" {
		return local != "", nil
	}
	setting := func(branch, key string) (string, error) {
		return r.user.lookup(ctx, "config", "--get", "branch."+branch+"."+key)
	}
	upstream, upstreamErr := setting(local, "merge")
	remote, remoteErr := setting(local, "remote")
	namesakes, namesakeErr := setting(r.Branch, "remote")
	return upstream == "refs/heads/"+r.Branch && remote != "." && remote != namesakes, errors.Join(upstreamErr, remoteErr, namesakeErr)
}

// Check says why Prepare would refuse the user's checkout as it stands. It changes nothing.
func (t Tree) Check(ctx context.Context) error {
	if t.UserDir == "" {
		return nil
	}
	r, err := t.look(ctx)
	if err == nil {
		_, err = r.checkUsers(ctx)
	}
	return err
}

// HandBack undoes Capture's commit in the user's checkout, and has Rescue leave the files there.
// It is for changes that the agent does not claim, which may be the user's own.
func (l Local) HandBack(ctx context.Context) error {
	if l.Ours(ctx) {
		return nil
	}
	w, err := l.open(ctx)
	if err != nil {
		return err
	}
	w.state.Job = position{}
	if err := w.saveState(); err != nil {
		return err
	}
	if err := w.run(ctx, "update-ref", "-m", "reviewloop: not a fix", "HEAD", w.state.Uncaptured, w.state.Captured); err != nil {
		return err
	}
	return w.run(ctx, "reset", "--quiet", "--")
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
	return w.updateSubmodules(ctx, r.online)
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
