package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A submodule of our worktree is a workspace like its parent, with a git directory of ours and a
// repository of the job's. Git would go by the submodule's .git, so we never let it descend.

func (w *workspace) hasSubmodules() bool { return exists(filepath.Join(w.dir, ".gitmodules")) }

func (w *workspace) isSubmodule() bool { return w.name != "" }

// submodules lists those that both the index and .gitmodules name, whether or not they are checked out.
func (w *workspace) submodules(ctx context.Context) (subs []*workspace, err error) {
	if !isFile(filepath.Join(w.dir, ".gitmodules")) {
		return nil, nil
	}
	links, err := w.gitlinks(ctx)
	if err != nil {
		return nil, err
	}
	out, err := w.raw(ctx, "config", "-z", "--no-includes", "--file=.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if exitCode(err) > 0 { // It names none, or holds a conflict.
		return nil, nil
	}
	paths := parseSettings(out)
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		name, path := strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path"), paths[key]
		if _, linkErr := os.Readlink(filepath.Join(w.dir, path)); !slices.Contains(links, path) || linkErr == nil || w.linkAbove(path) || !w.canName(name) {
			continue
		}
		gitDir := filepath.Join(w.gitDir, "modules", name)
		sub := w.repo.checkout(filepath.Join(w.dir, path), gitDir, gitDir, jobRepo(w.job.path(filepath.Join("modules", name))))
		sub.name, sub.path = name, path
		subs = append(subs, sub)
	}
	return subs, err
}

// canName refuses a name whose git directory would lie elsewhere, or in that of another submodule.
func (w *workspace) canName(name string) bool {
	if !filepath.IsLocal(name) || name != filepath.Clean(name) || name == "." {
		return false
	}
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if exists(filepath.Join(w.gitDir, "modules", dir, "HEAD")) {
			return false
		}
	}
	return true
}

func (g git) gitlinks(ctx context.Context) (paths []string, err error) {
	out, err := g.raw(ctx, "ls-files", "-z", "--stage")
	for _, record := range splitNUL(out) {
		if e, path, _ := strings.Cut(record, "\t"); strings.HasPrefix(e, modeGitlink) {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths), err
}

func (w *workspace) takeInSubmodules(ctx context.Context) error {
	subs, err := w.submodules(ctx)
	for _, sub := range subs {
		if err != nil || !exists(filepath.Join(sub.dir, ".git")) {
			continue
		}
		if !exists(filepath.Join(sub.gitDir, "HEAD")) {
			if err = sub.beginAdded(); err != nil || !exists(sub.gitDir) {
				continue
			}
		}
		if sub.state.URL == "" {
			sub.state.URL, _ = w.urlOf(ctx, sub) // Without one it can still be backed up.
		}
		if err = ownConfig(sub.gitDir, sub.standaloneConfig()); err == nil {
			err = sub.takeIn(ctx)
		}
		if sub.detachedHead() != "" {
			w.modules = append(w.modules, sub)
		}
	}
	return err
}

// beginAdded makes our git directory for a submodule that the job has added.
func (w *workspace) beginAdded() error {
	if inPlace := jobRepo(filepath.Join(w.dir, ".git")); !w.job.exists() && !w.linkAbove(".git/HEAD") && inPlace.exists() {
		if err := errors.Join(os.MkdirAll(filepath.Dir(string(w.job)), 0o700), os.Rename(string(inPlace), string(w.job))); err != nil {
			return err
		}
	}
	if head, _ := w.job.head(); head == "" {
		return nil
	}
	w.state.Exchanged = &exchanged{}
	return errors.Join(os.MkdirAll(filepath.Join(w.gitDir, "objects"), 0o700), os.MkdirAll(filepath.Join(w.gitDir, "refs"), 0o700),
		w.saveState(), replaceFile(filepath.Join(w.gitDir, "HEAD"), "ref: refs/heads/unused\n"))
}

// urlOf has git resolve the URL in .gitmodules, which may be relative.
func (w *workspace) urlOf(ctx context.Context, sub *workspace) (string, error) {
	if err := w.run(ctx, "submodule", "--quiet", "init", "--", ":(literal)"+sub.path); err != nil {
		return "", err
	}
	return w.line(ctx, "config", "--get", "submodule."+sub.name+".url")
}

// updateSubmodules checks out the commits that the index names, with the token that online adds. In the
// user's checkout it touches only the submodules that they have initialised, and forces nothing.
func (w *workspace) updateSubmodules(ctx context.Context, online func(git) git) error {
	if !w.state.Ours {
		if !w.hasSubmodules() {
			return nil
		}
		return explainAccess(online(w.git).run(ctx, "submodule", "--quiet", "update", "--recursive", "--checkout"), "a submodule of "+w.dir)
	}
	var err error
	for _, sub := range w.modules { // One that is a submodule no longer would lose its branches unseen.
		err = errors.Join(err, sub.saveJobsRefs(ctx))
	}
	if err != nil {
		return err
	}
	subs, err := w.submodules(ctx)
	w.modules = subs
	for _, sub := range subs {
		if err == nil {
			err = w.updateSubmodule(ctx, sub, online)
		}
	}
	w.modules = slices.DeleteFunc(subs, func(sub *workspace) bool { return sub.detachedHead() == "" })
	return err
}

func (w *workspace) updateSubmodule(ctx context.Context, sub *workspace, online func(git) git) (err error) {
	if sub.state.URL, err = w.urlOf(ctx, sub); err != nil {
		return err
	}
	if exists(filepath.Join(sub.gitDir, "HEAD")) {
		err = errors.Join(ownConfig(sub.gitDir, sub.standaloneConfig()), sub.link(sub.gitDir))
	} else {
		err = w.repo.setAside(sub.dir)
	}
	if err == nil {
		err = online(w.git).run(ctx, "submodule", "--quiet", "update", "--checkout", "--force", "--no-recommend-shallow", "--", ":(literal)"+sub.path)
	}
	if err != nil {
		return explainAccess(err, "a submodule of "+w.dir)
	}
	if sub.state.Exchanged == nil {
		sub.state.Exchanged = &exchanged{}
	}
	return errors.Join(sub.saveState(), sub.updateSubmodules(ctx, online))
}

func offline(g git) git { return g }

// addSubmodules adds to a status what has changed inside the submodules.
func (w *workspace) addSubmodules(ctx context.Context, st *status, untracked string) error {
	for _, sub := range w.modules {
		inside, err := sub.status(ctx, untracked)
		if err != nil {
			return err
		} else if inside.clean() {
			continue
		}
		i := slices.IndexFunc(st.tracked, func(f trackedFile) bool { return f.path == sub.path })
		if i < 0 {
			i, st.tracked = len(st.tracked), append(st.tracked, trackedFile{path: sub.path, staged: '.', unstaged: 'M', submodule: true})
		}
		// An entry with no id was added here, and may stand for untracked files alone.
		st.tracked[i].editedInside = slices.ContainsFunc(inside.tracked, func(f trackedFile) bool { return f.editedInside || f.index.ID != "" })
	}
	return nil
}

// cleanSubmodules removes untracked files from the submodules that a backup of s has saved.
func (w *workspace) cleanSubmodules(ctx context.Context, s snapshot) (err error) {
	for _, f := range w.changedSubmodules(s) {
		if sub := w.module(f.path); sub != nil {
			err = errors.Join(err, sub.clean(ctx))
		}
	}
	return err
}

func (w *workspace) clean(ctx context.Context) error {
	err := w.run(ctx, "clean", "--quiet", "--force", "-d")
	for _, sub := range w.modules {
		err = errors.Join(err, sub.clean(ctx))
	}
	return err
}

// module returns the submodule that is checked out at a path of our worktree, or nil.
func (w *workspace) module(path string) *workspace {
	if i := slices.IndexFunc(w.modules, func(sub *workspace) bool { return sub.path == path }); i >= 0 {
		return w.modules[i]
	}
	return nil
}

// published reports whether a branch of the submodule's remote has the commit. In the user's checkout
// their remote-tracking refs tell, and in ours the remote does.
func (w *workspace) published(ctx context.Context, path, commit string, online func(git) git) (bool, error) {
	g, branches := w.in(filepath.Join(w.dir, path)), "--remotes"
	if w.state.Ours {
		subs, err := w.submodules(ctx)
		i := slices.IndexFunc(subs, func(sub *workspace) bool { return sub.path == path })
		if i < 0 {
			return false, err
		}
		sub := subs[i]
		url, err := w.urlOf(ctx, sub)
		if err != nil || !exists(filepath.Join(sub.gitDir, "HEAD")) {
			return false, err
		}
		if err := ownConfig(sub.gitDir, sub.standaloneConfig()); err != nil {
			return false, err
		}
		g, branches = sub.git, "--glob=refs/reviewloop/remote/*"
		err = online(g).withEnv("GIT_PROTOCOL_FROM_USER=0").run(ctx, "fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--", url, "+refs/heads/*:refs/reviewloop/remote/*")
		if err != nil {
			return false, err
		}
	}
	beyond, err := g.line(ctx, "rev-list", "--max-count=1", commit, "--not", branches, "--")
	return err == nil && beyond == "", ctx.Err()
}
