package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Revert makes one commit on head that takes back those commits of base..tip that own names. Without own, there must be just one.
// It writes only objects. Word turns the commit's message into one that is fit to push.
func (t Tree) Revert(ctx context.Context, base, tip string, own []string, head string, word func(string) string) (string, error) {
	if err := checkCommits(base, tip, head); err != nil {
		return "", err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if found, err := r.git.resolve(ctx, tip); found == "" {
		return "", cmp.Or(err, fmt.Errorf("%.7s is neither on the branch nor on this machine", tip))
	}
	commits, err := r.git.commits(ctx, tip, "^"+base)
	if err != nil {
		return "", err
	}
	if len(own) == 0 && len(commits) > 1 {
		return "", errors.New("it has several commits, and some may be other people's")
	}
	commits = slices.DeleteFunc(commits, func(c commit) bool { return len(own) > 0 && !slices.Contains(own, c.id) })
	before, err := r.git.treeOf(ctx, head)
	if err != nil {
		return "", err
	}
	tree, subject, body := before, "", ""
	for _, c := range slices.Backward(commits) {
		if tree, err = r.git.without(ctx, tree, c); err != nil {
			return "", err
		}
		subject, _ = cutLine(c.message)
		body += "This reverts commit " + c.id + ".\n"
	}
	if tree == before {
		return "", errors.New("the branch no longer has its changes")
	}
	revert, err := r.git.publishable(ctx, commit{tree: tree, parents: []string{head}, message: word(`Revert "` + subject + "\"\n\n" + body)})
	if err != nil {
		return "", err
	}
	return revert, r.pin(ctx, revert)
}

// without returns a tree with c's change taken out of it.
func (g git) without(ctx context.Context, tree string, c commit) (string, error) {
	if len(c.parents) != 1 {
		// Git would go on counting the merged commits as merged, and never bring their changes back.
		return "", fmt.Errorf("%.7s is a merge, and reverting it would take the base branch's changes out too", c.id)
	}
	// With c as their common parent, merging the two applies c's change backwards.
	ours, oursErr := g.internalCommit(ctx, "Revert", tree, c.id)
	theirs, theirsErr := g.internalCommit(ctx, "Revert", c.parents[0]+"^{tree}", c.id)
	if err := cmp.Or(oursErr, theirsErr); err != nil {
		return "", err
	}
	out, err := g.raw(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	merged, conflicts, _ := strings.Cut(out, "\x00")
	if exitCode(err) == 1 && commitID.MatchString(merged) {
		return "", fmt.Errorf("later commits have changed the same lines of %s", nameFiles(splitNUL(conflicts)))
	}
	return merged, err
}
