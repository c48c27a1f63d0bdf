package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// trunkRef keeps the history of the base branch while no run does, so that the next need not fetch it all again.
const trunkRef = "refs/reviewloop/trunk"

// pin keeps a commit that no other ref may reach for as long as the run lasts.
func (r *repository) pin(ctx context.Context, commit string) error {
	if r.user != nil { // We never collect there.
		return nil
	}
	clearRefLock(r.common, r.runRef("pin"))
	return r.git.run(ctx, "update-ref", "--create-reflog", r.runRef("pin"), commit)
}

// forgetRun deletes the refs of a run, and their reflogs.
func (r *repository) forgetRun(ctx context.Context) error {
	base, err := r.git.resolve(ctx, r.runRef("base"))
	if base != "" {
		clearRefLock(r.common, trunkRef)
		err = r.git.config("core.logAllRefUpdates=false").run(ctx, "update-ref", trunkRef, base)
	}
	if err != nil {
		return err
	}
	return r.deleteRefs(ctx, r.runRef("head"), r.runRef("base"), r.runRef("bundle"), r.runRef("pin"))
}

// collect frees the objects that neither a backup nor another run needs. The lock keeps our own
// commands out meanwhile. Jobs go on: what they borrow is kept, and so is what they touch from now on.
func (r *repository) collect(ctx context.Context) error {
	expiry := time.Now()
	runs, _ := os.ReadDir(filepath.Join(r.common, "worktrees"))
	if slices.ContainsFunc(runs, func(run os.DirEntry) bool { return r.unconverted(run.Name()) }) {
		expiry = expiry.AddDate(0, 0, -1) // Its job writes to the clone itself.
	} else if err := r.dropTrackingRefs(ctx); err != nil {
		return err
	}
	if err := r.keepBorrowed(ctx, runs); err != nil {
		return err
	}
	g := r.git.config("gc.reflogExpire=never", "gc.reflogExpireUnreachable=never", "gc.worktreePruneExpire=never",
		"gc.writeCommitGraph=false", "repack.writeBitmaps=false", "repack.updateServerInfo=false")
	if len(runs) > 0 { // They would wait while a large history is written again.
		g = g.config("gc.bigPackThreshold=256m")
	}
	if err := g.run(ctx, "gc", "--quiet", "--force", fmt.Sprintf("--prune=%d +0000", expiry.Unix())); err != nil {
		return err
	}
	return r.collectLFS(ctx, expiry)
}

// dropTrackingRefs deletes what jobs of the first release fetched into the clone.
func (r *repository) dropTrackingRefs(ctx context.Context) error {
	deletions, err := r.git.raw(ctx, "for-each-ref", "--format=delete %(refname)", "refs/remotes/")
	if deletions == "" {
		return err
	}
	return r.git.input(deletions).run(ctx, "update-ref", "--no-deref", "--stdin")
}

// keepBorrowed puts the clone's objects that only jobs' repositories or setup's edits need in a pack that gc leaves alone.
func (r *repository) keepBorrowed(ctx context.Context, runs []os.DirEntry) error {
	held, err := r.git.raw(ctx, "for-each-ref", "--format=^%(objectname)^{tree}%0a^%(objectname)", "refs/reviewloop/")
	if err != nil {
		return err
	}
	var reached strings.Builder
	for _, run := range runs {
		w := r.worktree(run.Name())
		for _, edit := range w.state.SetupEdits {
			reached.WriteString(edit.New.ID + "\n")
		}
		job := w.job
		if !job.exists() {
			continue
		}
		now := job.standing()
		tips := append(job.tips("refs/"), now.Head, now.Merge, job.read("FETCH_HEAD"))
		for _, m := range job.reflog("HEAD") {
			tips = append(tips, m.to)
		}
		tips = slices.DeleteFunc(strings.Fields(strings.Join(tips, " ")), func(id string) bool { return !commitID.MatchString(id) })
		ids, err := job.seenBy(r.git, r.common).input(held+strings.Join(tips, "\n")).raw(ctx, "rev-list", "--objects", "--no-object-names",
			"--ignore-missing", "--missing=allow-any", "--single-worktree", "--indexed-objects", "--stdin")
		if err != nil {
			return err
		}
		reached.WriteString(ids)
	}
	packs := filepath.Join(r.common, "objects", "pack")
	entries, _ := os.ReadDir(packs)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".keep") {
			os.Remove(filepath.Join(packs, entry.Name()))
		}
	}
	found, err := r.git.input(reached.String()).raw(ctx, "cat-file", "--batch-check=%(objectname)")
	borrowed := slices.DeleteFunc(strings.Split(found, "\n"), func(line string) bool { return !commitID.MatchString(line) })
	if err != nil || len(borrowed) == 0 {
		return err
	}
	name, err := r.git.input(strings.Join(borrowed, "\n")+"\n").line(ctx, "pack-objects", "--quiet", filepath.Join(packs, "pack"))
	return errors.Join(err, os.WriteFile(filepath.Join(packs, "pack-"+name+".keep"), nil, 0o600))
}
