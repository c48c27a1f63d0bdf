package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// renew replaces the job's repository with a new one, so that nothing which a job wrote there lasts.
func (w *workspace) renew(ctx context.Context) error {
	if err := w.saveJobsRefs(ctx); err != nil {
		return err
	}
	if err := w.repo.throwAway(string(w.job)); err != nil {
		return err
	}
	return w.handOut(ctx)
}

// handOut brings the job's repository to where our git directory stands, and makes it if there is none.
func (w *workspace) handOut(ctx context.Context) error {
	head := w.detachedHead()
	err := os.MkdirAll(w.job.path("refs"), 0o700)
	if err == nil && !w.job.exists() {
		err = errors.Join(w.job.write("config", w.jobConfig()), w.showRefs(ctx))
	}
	err = errors.Join(err, w.job.write("objects/info/alternates", filepath.Join(w.common, "objects")+"\n"), w.showIndex(), w.showMerge())
	if w.branch != "" {
		err = errors.Join(err, w.job.write("refs/heads/"+w.branch, head+"\n"))
		head = "ref: refs/heads/" + w.branch
	}
	if err == nil { // HEAD comes last, since it makes the folder a repository.
		err = errors.Join(w.job.write("HEAD", head+"\n"), w.link(string(w.job)))
	}
	if err != nil {
		return fmt.Errorf("writing the repository of %s: %w", w.dir, err)
	}
	now := w.job.standing()
	w.state.Exchanged = &now
	err = w.saveState()
	for _, sub := range w.modules {
		err = errors.Join(err, sub.handOut(ctx))
	}
	return err
}

// link points the worktree's .git at a git directory. A repository in its place is set aside.
func (w *workspace) link(gitDir string) error {
	dotGit := filepath.Join(w.dir, ".git")
	if !isFile(dotGit) {
		if err := w.repo.setAside(dotGit); err != nil {
			return err
		}
	}
	return replaceFile(dotGit, "gitdir: "+gitDir+"\n")
}

// showRefs gives the job's repository its remote branches, and the backups, for a person to merge.
func (w *workspace) showRefs(ctx context.Context) error {
	fetched := w.repo.runRef("head")
	args := []string{"for-each-ref", "--format=%(objectname) %(refname)", backupPrefix}
	if w.isSubmodule() {
		args = append(args, "refs/remotes/", "refs/tags/")
	} else if w.state.Follows != "" {
		args = append(args, fetched)
	}
	list, err := w.raw(ctx, args...)
	if list = strings.Replace(list, fetched, w.upstreamRef(), 1); err != nil || !w.job.exists() {
		return errors.Join(err, w.job.write("packed-refs", list))
	}
	shown := w.job.refs()
	for line := range strings.Lines(list) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), " "); shown[ref] != id {
			err = errors.Join(err, w.job.write(ref, id+"\n"))
		}
	}
	return err
}

func (w *workspace) upstreamRef() string { return "refs/remotes/origin/" + w.state.Follows }

func (w *workspace) showIndex() error {
	path := filepath.Join(w.gitDir, "index")
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	index, readErr := os.ReadFile(path)
	if err := errors.Join(err, readErr); err != nil {
		return err
	}
	// Git tells by an index's age which of its entries it can trust.
	return errors.Join(w.job.write("index", string(index)), os.Chtimes(w.job.path("index"), time.Time{}, info.ModTime()))
}

func (w *workspace) showMerge() (err error) {
	for _, op := range operations {
		if w.left == "" && op.name != "merge" {
			err = errors.Join(err, os.RemoveAll(w.job.path(op.file)))
		}
	}
	merging := exists(filepath.Join(w.gitDir, "MERGE_HEAD"))
	for _, name := range mergeFiles {
		if text, readErr := os.ReadFile(filepath.Join(w.gitDir, name)); !merging {
			err = errors.Join(err, os.RemoveAll(w.job.path(name)))
		} else if readErr == nil {
			err = errors.Join(err, w.job.write(name, string(text)))
		}
	}
	return err
}

// showUpstream moves the remote-tracking ref of the job's repository. Nothing of ours depends on it.
func (w *workspace) showUpstream(head string) {
	if w.state.Follows != "" && w.job.exists() {
		_ = w.job.write(w.upstreamRef(), head+"\n")
	}
}
