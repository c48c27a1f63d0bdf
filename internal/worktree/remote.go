package worktree

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxConventions = 64 << 10
	maxDiff        = 16 << 20
)

// quietFetch is a fetch that writes nothing but objects and the named refs.
func quietFetch() []string {
	return []string{"fetch", "--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--refmap=", "--"}
}

// fetch returns the present head of a remote branch.
func (r *repository) fetch(ctx context.Context, url, branch, kind string) (string, error) {
	if err := checkRemote(url, branch); err != nil {
		return "", err
	}
	ref := r.runRef(kind)
	clearRefLock(r.common, ref)
	g := r.online(r.git)
	g.lock = nil // An orphaned fetch is harmless, and may hang.
	err := g.run(ctx, append(quietFetch(), url, "+refs/heads/"+branch+":"+ref)...)
	if says(err, "couldn't find remote ref") {
		return "", fmt.Errorf("%w: %s", ErrBranchGone, branch)
	} else if err != nil {
		return "", explainAccess(err, url)
	}
	return r.git.line(ctx, "rev-parse", "--verify", ref+"^{commit}")
}

// explainAccess turns a refusal to read a remote, which no retry will mend, into Blocked.
func explainAccess(err error, remote string) error {
	switch {
	case says(err, "Host key verification failed"):
		return blocked("ssh does not trust the host of %s; connect to it once by hand and check its key", remote)
	case says(err, "could not read Username", "could not read Password", "unable to get password", "Authentication failed",
		"Permission denied (", "Repository not found", "' not found", "returned error: 403"):
		return blocked("git may not read %s; check that it exists and that your login (`gh auth status`) or ssh key works without a prompt", remote)
	}
	return err
}

// RemoteHead fetches the branch and returns its head, or ErrBranchGone.
func (t Tree) RemoteHead(ctx context.Context) (string, error) {
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	head, err := r.fetch(ctx, t.URL, t.Branch, "head")
	if err == nil {
		r.noteRemoteHead(ctx, head)
	}
	return head, err
}

// Contains reports whether commit is head or an ancestor of it. Head must have been fetched.
func (t Tree) Contains(ctx context.Context, head, commit string) (bool, error) {
	if err := checkCommits(head, commit); err != nil {
		return false, err
	}
	r, err := t.look(ctx)
	if err != nil {
		return false, err
	}
	// All of head's history is here, so a commit that is not here is not in it.
	if found, err := r.git.resolve(ctx, commit); found == "" {
		return false, err
	}
	return r.git.contains(ctx, head, commit)
}

// Lost reports whether commit is known to be gone, as when its clone or checkout was deleted.
func (t Tree) Lost(ctx context.Context, commit string) bool {
	r, err := t.find(ctx)
	if err != nil {
		return t.UserDir != "" && errors.As(err, new(*Blocked))
	}
	if !exists(r.common) {
		return true
	}
	if r, err = t.look(ctx); err != nil {
		return false
	}
	found, err := r.git.resolve(ctx, commit)
	return found == "" && err == nil
}

// Diff returns the patch from base to commit. One over 16 MiB ends with a line saying that it was cut.
func (t Tree) Diff(ctx context.Context, base, commit string) (string, error) {
	if err := checkCommits(base, commit); err != nil {
		return "", err
	}
	r, err := t.look(ctx)
	if err != nil {
		return "", err
	}
	r.git.limit = maxDiff + 1
	patch, err := r.git.raw(ctx, "diff-tree", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", base, commit)
	return cut(patch, maxDiff), err
}

// Conventions returns the first of the named files that the base branch has, following symlinks
// within that branch. With none, name is empty. Text over 64 KiB is cut, and says so.
func (t Tree) Conventions(ctx context.Context, baseURL, baseBranch string, names ...string) (name, text string, err error) {
	if len(names) == 0 {
		return "", "", nil
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", "", err
	}
	defer r.leave()
	base, err := r.fetch(ctx, baseURL, baseBranch, "base")
	if errors.Is(err, ErrBranchGone) {
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	for _, name := range names {
		out, err := r.git.input(base+":"+name+"\n").line(ctx, "cat-file", "--batch-check=%(objecttype) %(objectname)", "--follow-symlinks")
		if err != nil {
			return "", "", err
		}
		if id, ok := strings.CutPrefix(out, "blob "); ok && commitID.MatchString(id) {
			r.git.limit = maxConventions + 1
			text, err := r.git.raw(ctx, "cat-file", "blob", id)
			return name, safetext.Decode(cut(text, maxConventions)), err
		}
	}
	return "", "", nil
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n[cut after %d KiB]\n", strings.ToValidUTF8(text[:limit], ""), limit>>10)
}

func cutLine(text string) (first, rest string) {
	first, rest, _ = strings.Cut(text, "\n")
	return first, rest
}

// noteRemoteHead moves the remote-tracking refs of the branch, so that `git status` tells the
// truth. Nothing of ours depends on them, so a failure is let pass.
func (r *repository) noteRemoteHead(ctx context.Context, head string) {
	if r.user == nil {
		r.ours().showUpstream(head)
		return
	}
	remotes, _ := r.git.remotes(ctx)
	for _, remote := range remotes {
		if !strings.EqualFold(remote.repo, r.Repo) && !strings.EqualFold(remote.repo, repoOf(r.URL)) {
			continue
		}
		ref := "refs/remotes/" + remote.name + "/" + r.Branch
		if old, _ := r.git.resolve(ctx, ref); old != "" && old != head {
			_ = r.git.run(ctx, "update-ref", "-m", "reviewloop", ref, head, old)
		}
	}
}
