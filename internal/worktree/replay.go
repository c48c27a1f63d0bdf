package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

type replayed struct {
	Commit string `json:"commit"`
	Onto   string `json:"onto"`
	Result string `json:"result"`
	From   string `json:"from,omitempty"` // where the user's checkout stood before
}

// visited reports whether the user's checkout is at this commit because of the replay.
func (r replayed) visited(commit string) bool {
	return commit != "" && (commit == r.Result || commit == r.From)
}

// Replay puts the commits of base..commit on onto, and checks the result out. The commits are
// merged in memory, so ErrConflict and ErrNothingLeft leave everything as it was.
func (t Tree) Replay(ctx context.Context, base, commit, onto string) (string, error) {
	if err := checkCommits(base, commit, onto); err != nil {
		return "", err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	w := r.workspace()
	last := w.state.Replayed
	if last.Commit != commit {
		last = replayed{}
	}
	var st status
	if r.user != nil {
		if st, err = r.checkUsers(ctx, w.state.spared()...); err != nil {
			return "", err
		}
	}
	if r.user != nil && st.head != commit && st.head != base && !last.visited(st.head) {
		if pulled, err := r.git.between(ctx, base, st.head, onto); err != nil {
			return "", err
		} else if !pulled {
			return "", blocked("your checkout %s has moved on since the fix was made; push or drop your commits", t.UserDir)
		}
	}
	result := last.Result
	if last.Onto != onto {
		if result, err = r.git.rebase(ctx, base, commit, onto, w.state.Foreign); err != nil {
			return "", err
		}
	}
	if r.user == nil {
		if w, err = r.moveOurs(ctx, result, commit, last.Result); err != nil {
			return "", err
		}
	}
	// The user's checkout moves last, so that a repeat after a crash knows where it stands.
	w.state.Replayed = replayed{commit, onto, result, st.head}
	if err := w.saveState(); err != nil {
		return "", err
	}
	if r.user != nil {
		err = r.moveUsers(ctx, st, result)
	}
	return result, err
}

// rebase returns the job's own commits on top of onto. It writes only objects.
func (g git) rebase(ctx context.Context, base, tip, onto string, foreign []string) (string, error) {
	commits, err := g.commits(ctx, tip, "^"+base, "^"+onto)
	if err != nil {
		return "", err
	}
	own := slices.DeleteFunc(slices.Clone(commits), func(c commit) bool { return slices.Contains(foreign, c.id) })
	result := tip
	if ready, err := g.between(ctx, base, onto, tip); err != nil {
		return "", err
	} else if !ready || len(own) < len(commits) {
		result = onto
		for _, c := range own {
			if result, err = g.pick(ctx, c, result); err != nil {
				return "", err
			}
		}
	}
	changes, err := g.changes(ctx, onto, result)
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(changes, func(c change) bool { return !isFeedback(c.Path) }) {
		return "", ErrNothingLeft
	}
	return result, nil
}

// between reports whether middle is on the way from base to tip, as when the agent has pulled it.
func (g git) between(ctx context.Context, base, middle, tip string) (bool, error) {
	if after, err := g.contains(ctx, middle, base); !after {
		return false, err
	}
	return g.contains(ctx, tip, middle)
}

// pick applies c's change to onto. A change that onto already has adds no commit.
func (g git) pick(ctx context.Context, c commit, onto string) (string, error) {
	if len(c.parents) != 1 {
		if resolved, err := g.changesBy(ctx, []commit{c}); err != nil || len(resolved) == 0 {
			return onto, err
		}
		return "", fmt.Errorf("%w: it holds the merge %.12s, which cannot be replayed", ErrConflict, c.id)
	}
	tree, err := g.treeOf(ctx, onto)
	if err != nil {
		return "", err
	}
	merged, err := g.pickTree(ctx, c, tree)
	if err != nil || merged == tree {
		return onto, err
	}
	c.tree, c.parents = merged, []string{onto}
	return g.publishable(ctx, c)
}

// pickTree applies the change of c, which has one parent, to a tree.
func (g git) pickTree(ctx context.Context, c commit, tree string) (string, error) {
	// Giving the tree the same parent as c makes a merge of the two a cherry-pick.
	sibling, err := g.internalCommit(ctx, "Replay", tree, c.parents[0])
	if err != nil {
		return "", err
	}
	out, err := g.raw(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", sibling, c.id)
	merged, conflicts, _ := strings.Cut(out, "\x00")
	switch {
	case exitCode(err) == 1 && commitID.MatchString(merged):
		return "", fmt.Errorf("%w in %s", ErrConflict, nameFiles(splitNUL(conflicts)))
	case says(err, "usage: git merge-tree"):
		return "", blocked("this git is too old to replay a fix on a moved branch; install git 2.38 or later")
	}
	return merged, err
}
