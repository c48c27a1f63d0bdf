package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// jobRepo is the path of the repository that a worktree's .git names, and that jobs and people use.
// It borrows the clone's objects. We read its files as data, and never run git in it.
type jobRepo string

func (j jobRepo) path(name string) string { return filepath.Join(string(j), name) }

func (j jobRepo) exists() bool { return isFile(j.path("HEAD")) }

// read returns "" for anything but a plain file.
func (j jobRepo) read(name string) string {
	if !isFile(j.path(name)) {
		return ""
	}
	data, _ := os.ReadFile(j.path(name))
	return string(data)
}

// write replaces a file in one step, and follows no link out of the repository.
func (j jobRepo) write(name, text string) error {
	if j.read(name) == text {
		return nil
	}
	root, err := os.OpenRoot(string(j))
	if err != nil {
		return err
	}
	defer root.Close()
	const draft = "reviewloop-draft"
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(draft), root.WriteFile(draft, []byte(text), 0o600)); err != nil {
		return err
	}
	if !isFile(j.path(name)) {
		err = root.RemoveAll(name)
	}
	return errors.Join(err, root.Rename(draft, name))
}

// tidy removes the locks of a killed git, and the links and pipes that would lead a reader astray.
func (j jobRepo) tidy() {
	_ = filepath.WalkDir(string(j), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (!entry.Type().IsRegular() || strings.HasSuffix(path, ".lock")) {
			os.Remove(path)
		}
		return nil
	})
}

// refs returns the id of each ref.
func (j jobRepo) refs() map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(j.read("packed-refs")) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); commitID.MatchString(id) {
			refs[name] = id
		}
	}
	_ = fs.WalkDir(os.DirFS(string(j)), "refs", func(name string, _ fs.DirEntry, _ error) error {
		if id := strings.TrimSpace(j.read(name)); commitID.MatchString(id) {
			refs[name] = id
		}
		return nil
	})
	return refs
}

// head returns the commit and the branch that are checked out. Either may be empty.
func (j jobRepo) head() (id, branch string) {
	head := strings.TrimSpace(j.read("HEAD"))
	if branch, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok && validRef(branch) {
		return j.refs()["refs/heads/"+branch], branch
	}
	return j.commitIn("HEAD"), ""
}

// commitIn returns the id that a file such as MERGE_HEAD starts with, if any.
func (j jobRepo) commitIn(name string) string {
	if id, _ := cutLine(j.read(name)); commitID.MatchString(id) {
		return id
	}
	return ""
}

// move is an entry in a reflog.
type move struct{ to, action string }

func (j jobRepo) reflog(ref string) (moves []move) {
	for line := range strings.Lines(j.read("logs/" + ref)) {
		who, action, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if f := strings.Fields(who); len(f) > 1 && commitID.MatchString(f[1]) {
			moves = append(moves, move{f[1], action})
		}
	}
	return moves
}

// tips lists the stashes, and what the refs with this prefix point at.
func (j jobRepo) tips(prefix string) (ids []string) {
	for name, id := range j.refs() {
		if strings.HasPrefix(name, prefix) || name == "refs/stash" {
			ids = append(ids, id)
		}
	}
	for _, stash := range j.reflog("refs/stash") {
		ids = append(ids, stash.to)
	}
	for _, autostash := range []string{"MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"} {
		if id := j.commitIn(autostash); id != "" {
			ids = append(ids, id)
		}
	}
	return ids
}

// seenBy lets a git of ours, whose objects are in common, read the repository's objects and index under our configuration.
func (j jobRepo) seenBy(g git, common string) git {
	return g.config("core.commitGraph=false", "core.multiPackIndex=false", "pack.useBitmaps=false").withEnv(
		"GIT_OBJECT_DIRECTORY="+j.path("objects"), "GIT_INDEX_FILE="+j.path("index"),
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+quote(filepath.Join(common, "objects")))
}
