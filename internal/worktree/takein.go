package worktree

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// errDamaged means that a job's repository lacks objects that it names. It has been set aside.
var errDamaged = errors.New("the job damaged its git repository, which is now under salvaged/")

// exchanged is how the job's repository stood when we last read or wrote it. Only what differs from
// this is the job's doing, so a crash before handOut takes nothing of ours back.
type exchanged struct {
	Head  string `json:"head,omitempty"`
	Merge string `json:"merge,omitempty"`
	Index string `json:"index,omitempty"` // a digest
}

func (j jobRepo) standing() exchanged {
	head, _ := j.head()
	return exchanged{head, j.commitIn("MERGE_HEAD"), digest(j.read("index"))}
}

// takeIn brings our git directory to where the job's repository stands: its head, what it has
// staged, and a merge that it has begun. Nothing else of it comes along.
func (w *workspace) takeIn(ctx context.Context) error {
	w.job.tidy()
	w.branch, w.left, w.modules = w.state.Branch, "", nil
	var err error
	if w.state.Exchanged == nil {
		err = w.convert(ctx)
	} else if w.job.exists() {
		err = w.takeChanges(ctx)
	}
	if err != nil {
		return err
	}
	return w.takeInSubmodules(ctx)
}

func (w *workspace) takeChanges(ctx context.Context) error {
	_, w.branch = w.job.head()
	if op := unfinishedIn(string(w.job)); op != "merge" {
		w.left = op
	}
	before, now := *w.state.Exchanged, w.job.standing()
	if now == before {
		return nil
	}
	var staged stagedChanges
	var err error
	if now.Index != before.Index {
		if staged, err = w.stagedByJob(ctx); err != nil {
			return err
		}
	}
	if now.Head != before.Head || now.Merge != before.Merge || len(staged.blobs) > 0 {
		if err := w.takeObjects(ctx, append(staged.blobs, now.Head, now.Merge)); err != nil {
			return err
		}
	}
	err = w.setEntries(ctx, staged.records)
	if err == nil && len(staged.sparse) > 0 { // Or they would count as deleted.
		err = w.input(strings.Join(staged.sparse, "\x00")).run(ctx, "checkout-index", "--quiet", "-z", "--stdin")
	}
	if err == nil && now.Head != before.Head && now.Head != "" {
		err = w.run(ctx, "update-ref", "--no-deref", "-m", "reviewloop: as the job left it", "HEAD", now.Head)
	}
	if err == nil && now.Merge != before.Merge {
		if err = w.forgetMerge(); err == nil && now.Merge != "" {
			err = replaceFile(filepath.Join(w.gitDir, "MERGE_HEAD"), now.Merge+"\n")
		}
	}
	if err != nil {
		return err
	}
	w.state.Exchanged = &now
	return w.saveState()
}

// stagedChanges is how the job's index differs from ours.
type stagedChanges struct {
	records []string // for setEntries
	blobs   []string
	sparse  []string // files that a sparse checkout took off the disk
}

// stagedByJob compares only paths, modes and ids. An index's flags and caches could hide a change.
func (w *workspace) stagedByJob(ctx context.Context) (staged stagedChanges, err error) {
	ours, _, err := w.indexEntries(ctx)
	if err != nil || !isFile(w.job.path("index")) {
		return staged, err
	}
	theirs, skipped, err := w.job.seenBy(w.git, w.common).indexEntries(ctx)
	if exitCode(err) > 0 { // The files on disk still tell what the job did.
		return staged, nil
	}
	var additions []string
	for path, entries := range ours {
		if !slices.Equal(entries, theirs[path]) {
			staged.records = append(staged.records, entry{modeAbsent, strings.Fields(entries[0])[1]}.at(path))
		}
	}
	for path, entries := range theirs {
		if slices.Equal(entries, ours[path]) {
			continue
		}
		for _, e := range entries {
			additions = append(additions, e+"\t"+path+"\x00")
			if f := strings.Fields(e); f[0] != modeGitlink {
				staged.blobs = append(staged.blobs, f[1])
			}
		}
	}
	staged.records = append(staged.records, additions...)
	staged.sparse = slices.DeleteFunc(skipped, func(path string) bool { return !filepath.IsLocal(path) || exists(filepath.Join(w.dir, path)) })
	return staged, err
}

// indexEntries returns "MODE ID STAGE" for each stage of each path, and the paths that are marked as not on disk.
func (g git) indexEntries(ctx context.Context) (entries map[string][]string, skipped []string, err error) {
	out, err := g.raw(ctx, "ls-files", "-z", "-t", "--stage")
	entries = map[string][]string{}
	for _, record := range splitNUL(out) {
		tag, record, _ := strings.Cut(record, " ")
		e, path, _ := strings.Cut(record, "\t")
		if entries[path] = append(entries[path], e); tag == "S" {
			skipped = append(skipped, path)
		}
	}
	return entries, skipped, err
}

// takeObjects copies what the ids reach from the job's repository. Each object is hashed anew on the way.
func (w *workspace) takeObjects(ctx context.Context, ids []string) error {
	revs := strings.Join(slices.DeleteFunc(ids, func(id string) bool { return id == "" }), "\n") + "\n"
	if head := w.detachedHead(); head != "" {
		revs += "^" + head + "\n"
	}
	err := w.job.seenBy(w.git, w.common).input(revs).stream(ctx, func(pack *bufio.Reader) error {
		g := w.git
		g.stdin = func() io.Reader { return pack }
		return g.run(ctx, "unpack-objects", "-q")
	}, "pack-objects", "--revs", "--local", "--window=0", "--stdout", "--quiet")
	if err == nil {
		err = w.input(revs).run(ctx, "rev-list", "--objects", "--quiet", "--stdin")
	}
	if badData(err) {
		return cmp.Or(w.repo.setAside(string(w.job)), fmt.Errorf("%w (%w)", errDamaged, err))
	} else if err != nil {
		return err
	}
	return w.takeLFS()
}

// badData reports whether git refused its input, as opposed to having trouble with the disk.
func badData(err error) bool {
	return exitCode(err) > 0 && !says(err, "No space left", "Disk quota", "Read-only", "Permission denied")
}

// detachedHead is the commit that our git directory is at, or "" if it is at none yet.
func (w *workspace) detachedHead() string {
	data, _ := os.ReadFile(filepath.Join(w.gitDir, "HEAD"))
	if id, _ := cutLine(string(data)); commitID.MatchString(id) {
		return id
	}
	return ""
}

// saveJobsRefs backs up the branches and stashes that would go with the job's repository. Its head is the caller's to save.
func (w *workspace) saveJobsRefs(ctx context.Context) error {
	head, _ := w.job.head()
	safe := []string{head, w.detachedHead(), w.state.Head}
	tips := slices.DeleteFunc(w.job.tips("refs/heads/"), func(id string) bool { return slices.Contains(safe, id) })
	for name, id := range w.job.refs() {
		if strings.HasPrefix(name, "refs/remotes/") {
			safe = append(safe, id)
		}
	}
	for _, tip := range tips {
		held, err := w.job.seenBy(w.git, w.common).heldBy(ctx, tip, safe)
		if held {
			continue
		} else if err == nil || badData(err) {
			err = w.takeObjects(ctx, []string{tip})
		}
		if err == nil {
			err = w.keepInClone(ctx, tip)
		}
		if errors.Is(err, errDamaged) {
			break
		} else if err != nil {
			return err
		}
	}
	for _, sub := range w.modules {
		if err := sub.saveJobsRefs(ctx); err != nil {
			return err
		}
	}
	return nil
}

// keepInClone backs up a commit where it outlives the worktree, which a submodule's git directory does not.
func (w *workspace) keepInClone(ctx context.Context, tip string) error {
	if !w.isSubmodule() {
		return keep(ctx, w.git, w.common, backupPrefix+w.repo.Name+"-"+digest(tip), tip)
	}
	ref := backupPrefix + w.repo.Name + "-submodule-" + digest(tip)
	if err := keep(ctx, w.git, w.common, ref, tip); err != nil {
		return err
	}
	return w.repo.git.fetchBackups(ctx, w, ref)
}
