package worktree

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Squash returns one commit on top of onto with the changes of base..commit, or of just its own
// commits if those are known. That is never to be pushed: ApplyDraft takes its files. It fails with
// *Unfit if there is nothing to carry on from.
func (t Tree) Squash(ctx context.Context, base, commit string, own []string, onto string) (string, error) {
	if err := checkCommits(base, commit, onto); err != nil {
		return "", err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if found, err := r.git.resolve(ctx, commit); found == "" {
		return "", refusedUnless(err, unfit("its commit %.12s is no longer in %s", commit, r.common))
	}
	commits, err := r.git.commits(ctx, commit, "^"+base, "^"+onto)
	if err != nil {
		return "", err
	}
	tree, err := r.git.treeOf(ctx, onto)
	for _, c := range commits {
		switch {
		case err != nil, own != nil && !slices.Contains(own, c.id):
		case len(c.parents) != 1:
			err = unfit("it holds a merge")
		default:
			tree, err = r.git.pickTree(ctx, c, tree)
		}
	}
	if errors.Is(err, ErrConflict) {
		return "", unfit("%v", err)
	} else if err != nil {
		return "", err
	}
	switch changes, err := r.git.changes(ctx, onto, tree); {
	case err != nil:
		return "", err
	case !slices.ContainsFunc(changes, func(c change) bool { return !isFeedback(c.Path) }):
		return "", unfit("the branch has all of it already")
	case slices.ContainsFunc(changes, func(c change) bool { return c.Old.Mode == modeGitlink || c.New.Mode == modeGitlink }):
		return "", unfit("it changes a submodule")
	}
	draft, err := r.git.internalCommit(ctx, "Earlier work", tree, onto)
	if err != nil {
		return "", err
	}
	return draft, r.pin(ctx, draft)
}

// TakeDraft stores the commit that Squash made on another machine. It fails with *Unfit for a bad bundle.
func (t Tree) TakeDraft(ctx context.Context, bundle *Bundle, base string) error {
	r, err := t.enter(ctx)
	if err != nil {
		return err
	}
	defer r.leave()
	return r.unpack(ctx, bundle, BaseCommits{Base: base})
}

// ApplyDraft writes the changes from base to draft to the checkout's files, and commits nothing. If
// they do not fit what is there, such as setup's edits, it writes none of them and fails with *Unfit.
func (l Local) ApplyDraft(ctx context.Context, base, draft string) (err error) {
	w, err := l.open(ctx, base, draft)
	if err != nil {
		return err
	}
	defer w.close(ctx, &err)
	changes, changesErr := w.changes(ctx, base, draft)
	ignored, err := w.ignoredIn(ctx, draft)
	if err := errors.Join(changesErr, err); err != nil {
		return err
	}
	var skipped, forced []string
	for _, c := range changes {
		wasForced := c.Old.absent() && slices.Contains(ignored, c.Path)
		if wasForced {
			forced = append(forced, ":(literal)"+c.Path)
		}
		// This job has written its own feedback, and a rollback of the user's checkout leaves ignored files there.
		if isFeedback(c.Path) || wasForced && w.holds(ctx, c) {
			skipped = append(skipped, c.Old.at(c.Path))
		}
	}
	if draft, err = w.editTree(ctx, draft, skipped); err != nil {
		return err
	}
	patch, err := w.raw(ctx, "diff-tree", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", base, draft)
	if err != nil {
		return err
	}
	if err = w.input(patch).run(ctx, "apply", "--allow-empty", "--whitespace=nowarn"); exitCode(err) == 1 {
		return unfit("it does not fit the files in the worktree (%v)", err)
	}
	if err == nil && len(forced) > 0 {
		err = w.input(strings.Join(forced, "\x00")).run(ctx, "add", "--force", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	if err != nil {
		return fmt.Errorf("putting the earlier work in the worktree: %w", err)
	}
	return nil
}

// holds reports whether the file on disk is as a change makes it.
func (w *workspace) holds(ctx context.Context, c change) bool {
	if !isFile(filepath.Join(w.dir, c.Path)) {
		return false
	}
	id, err := w.line(ctx, "hash-object", "--", c.Path)
	return err == nil && id == c.New.ID
}
