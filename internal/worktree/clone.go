package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func (r *repository) ensureClone(ctx context.Context) error {
	if missing(r.common, "HEAD", "config", "objects", "refs") {
		draft, err := r.initDraft(ctx)
		if err == nil {
			err = errors.Join(r.setAside(r.common), os.Rename(draft, r.common))
		}
		if err != nil {
			return fmt.Errorf("making the clone %s: %w", r.common, err)
		}
	}
	if err := r.secureClone(ctx); err != nil {
		return err
	}
	return replaceFile(r.path("runs", r.Name), filepath.Base(r.common))
}

// initDraft builds an empty repository beside the clone's place, so that no one meets half of one.
func (r *repository) initDraft(ctx context.Context) (string, error) {
	draft := r.common + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
		return "", err
	}
	g := r.plainGit().in(draft).withEnv("GIT_DEFAULT_REF_FORMAT=files", "GIT_DEFAULT_HASH=sha1")
	if err := g.run(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=unused"); err != nil {
		return "", err
	}
	return draft, replaceFile(filepath.Join(draft, probedFile), readText(draft, "config"))
}

// secureClone leaves the clone with our configuration alone, and without the lock of a killed git.
func (r *repository) secureClone(ctx context.Context) error {
	if probed := filepath.Join(r.common, probedFile); !exists(probed) { // The first release made this clone.
		draft, err := r.initDraft(ctx)
		if err == nil {
			err = replaceFile(filepath.Join(r.common, "config.old"), readText(r.common, "config"))
		}
		if err == nil {
			err = errors.Join(os.Rename(filepath.Join(draft, probedFile), probed), os.RemoveAll(draft))
		}
		if err != nil {
			return err
		}
	}
	if lock := filepath.Join(r.common, "packed-refs.lock"); outlives(ctx, lock) {
		os.Remove(lock)
	}
	return ownConfig(r.common, r.wantedConfig())
}

// plainGit is bound to no repository yet, but carries our lock.
func (r *repository) plainGit() git {
	g := newGit(r.Env).withEnv("GIT_NO_LAZY_FETCH=1") // A merge reads the repositories of submodules.
	g.lock = r.git.lock
	return g
}

// setAside moves a folder that git can no longer read to where a person can look through it.
func (r *repository) setAside(dir string) error {
	if !exists(dir) {
		return nil
	}
	if entries, err := os.ReadDir(dir); err == nil && (len(entries) == 0 || len(entries) == 1 && isFile(filepath.Join(dir, ".git"))) {
		return os.RemoveAll(dir)
	}
	if err := os.MkdirAll(r.path("salvaged"), 0o700); err != nil {
		return err
	}
	place, err := os.MkdirTemp(r.path("salvaged"), r.Name+"-")
	if err != nil {
		return err
	}
	return os.Rename(dir, filepath.Join(place, filepath.Base(dir)))
}

// ours describes our worktree, whether or not it exists.
func (r *repository) ours() *workspace { return r.worktree(r.Name) }

func (r *repository) worktree(name string) *workspace {
	return r.checkout(r.path("worktrees", name), filepath.Join(r.common, "worktrees", name), r.common, jobRepo(filepath.Join(r.common, "jobs", name)))
}

func (r *repository) checkout(dir, gitDir, common string, job jobRepo) *workspace {
	w := &workspace{git: r.plainGit().in(dir), gitDir: gitDir, common: common, statePath: filepath.Join(gitDir, stateFile), repo: r, job: job}
	w.flags = append(slices.Clip(w.flags), "--git-dir="+gitDir, "--work-tree="+dir)
	w.loadState()
	w.state.Ours = true
	return w
}

// resume readies our git directory, and takes in what has happened in the job's repository.
func (w *workspace) resume(ctx context.Context) error {
	w.clearLocks()
	if err := w.register(w.gitDir); err != nil {
		return err
	}
	return w.takeIn(ctx)
}

// register writes the files that make a folder a linked worktree, as gitrepository-layout(5) says.
func (w *workspace) register(gitDir string) error {
	return errors.Join(
		replaceFile(filepath.Join(gitDir, "commondir"), "../..\n"),
		replaceFile(filepath.Join(gitDir, "gitdir"), filepath.Join(w.dir, ".git")+"\n"),
	)
}

// inspect returns our worktree and its content. The snapshot is nil if the worktree is gone, broken or was never filled.
func (r *repository) inspect(ctx context.Context) (*workspace, *snapshot, error) {
	w := r.ours()
	if entries, _ := os.ReadDir(w.dir); w.state.Head == "" || missing(w.gitDir, "HEAD", "index") || len(entries) == 0 {
		return w, nil, nil
	}
	err := w.resume(ctx)
	for errors.Is(err, errDamaged) { // That repository is out of the way now.
		err = w.resume(ctx)
	}
	var s snapshot
	if err == nil {
		s, err = w.snapshot(ctx, "")
	}
	if says(err, "index file", "not a git repository", "bad object HEAD", "Needed a single revision", "invalid object") {
		return w, nil, nil
	}
	return w, &s, err
}

// tips takes in the commits that an unusable worktree last stood on, and returns them.
func (r *repository) tips(ctx context.Context) ([]string, error) {
	w := r.ours()
	w.git = r.git // Its own git directory may be the trouble.
	head, _ := w.job.head()
	if w.job.tidy(); head != "" {
		if err := w.takeObjects(ctx, []string{head}); err != nil && !errors.Is(err, errDamaged) {
			return nil, err
		}
	}
	var tips []string
	for _, rev := range []string{head, "worktrees/" + r.Name + "/HEAD"} {
		tip, err := r.git.resolve(ctx, rev)
		if err != nil {
			return nil, err
		}
		if tip != "" && !slices.Contains(tips, tip) {
			tips = append(tips, tip)
		}
	}
	return tips, w.saveJobsRefs(ctx)
}

// discard clears away a worktree that cannot be used, keeping its commits and files.
func (r *repository) discard(ctx context.Context, w *workspace, safe ...string) error {
	safe = append(safe, w.state.Head)
	filling := exists(filepath.Join(w.gitDir, fillingFile)) // No one has worked in it yet.
	tips, err := r.tips(ctx)
	for _, tip := range tips {
		if !filling {
			err = errors.Join(err, r.keepStray(ctx, tip, safe))
		}
	}
	if err := errors.Join(err, r.dropPrivateBranch(ctx, safe...)); err != nil {
		return err
	}
	if filling {
		err = os.RemoveAll(w.dir)
	} else {
		err = r.setAside(w.dir)
	}
	if err != nil {
		return err
	}
	return r.throwAway(string(w.job), w.gitDir)
}

// keepStray backs up a commit, unless one of the safe commits or a backup holds it.
func (r *repository) keepStray(ctx context.Context, tip string, safe []string) error {
	if held, err := r.git.heldBy(ctx, tip, safe); held || err != nil {
		return err
	}
	return keep(ctx, r.git, r.common, backupPrefix+r.Name+"-"+digest(tip), tip)
}

// throwAway takes git directories out of git's sight, each in one step.
func (r *repository) throwAway(gitDirs ...string) error {
	trash := filepath.Join(r.common, "reviewloop-trash")
	for _, dir := range gitDirs {
		if err := os.RemoveAll(trash); err != nil {
			return err
		}
		if err := os.Rename(dir, trash); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(trash)
}

// fillingFile marks a worktree whose first checkout has not finished.
const fillingFile = "reviewloop-filling"

// create makes an empty linked worktree at a commit. A killed `git worktree add` would
// leave half of one, which breaks commands in the clone's other worktrees.
func (r *repository) create(commit string) (*workspace, error) {
	w := r.ours()
	w.state.Exchanged = &exchanged{}
	draft := filepath.Join(r.common, "reviewloop-draft")
	err := errors.Join(os.RemoveAll(draft), w.register(draft), replaceFile(filepath.Join(draft, "HEAD"), commit+"\n"),
		replaceFile(filepath.Join(draft, fillingFile), ""), os.MkdirAll(filepath.Dir(w.gitDir), 0o700))
	if err == nil {
		err = os.Rename(draft, w.gitDir)
	}
	if err != nil {
		return nil, err
	}
	return w, os.MkdirAll(w.dir, 0o700)
}

func missing(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !exists(filepath.Join(dir, name)) })
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
