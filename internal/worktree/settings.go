package worktree

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// In the user's checkout a job shares the user's repository, whose settings count. So we note them
// as a job begins, and run nothing there for as long as a change from the time of a job stands.

// settings holds a digest of each thing in a repository that decides what git does, by its name.
type settings map[string]string

var (
	// inert matches what everyday commands and editors write, and what has no bearing on our commands.
	inert = regexp.MustCompile(`^((branch|advice|color|gui|pull)\..*|remote\..*\.gh-resolved|core\.(hookspath|fsmonitor)|lfs\.(repositoryformatversion|.*\.(access|locksverify)))$`)
	// additions matches what comes and goes with a remote or a submodule. Only another value for one is a change.
	additions = regexp.MustCompile(`^(.*: )?(remote\.[\w-]+\.(url|fetch)|submodule\..*\.(url|active))$|` +
		`: (\.git|core\.(repositoryformatversion|filemode|bare|logallrefupdates|worktree|symlinks|ignorecase|precomposeunicode))$`)
)

// matters reports whether a setting could bear on our commands. What `git lfs install` writes does not.
func matters(key, value string) bool {
	if name, ok := strings.CutPrefix(key, "filter.lfs."); ok {
		return !strings.Contains(lfsConfig, "\t"+name+" = "+value+"\n")
	}
	return !inert.MatchString(key) || strings.HasSuffix(key, ".mergeoptions")
}

// read adds the settings of a checkout, and of every repository in it that git would descend into.
func (s settings) read(ctx context.Context, w *workspace, prefix string) error {
	s[prefix+".git"] = digest(w.gitDir, w.common)
	for _, name := range []string{"info/attributes", "info/grafts", "objects/info/alternates"} {
		if path := filepath.Join(w.common, name); exists(path) {
			s[prefix+".git/"+name] = digest(digestFile(path), jobRepo(w.common).read(name))
		}
	}
	out, err := w.raw(ctx, "config", "-z", "--list", "--show-scope")
	for records := splitNUL(out); len(records) > 1; records = records[2:] {
		if key, value := cutLine(records[1]); (records[0] == "local" || records[0] == "worktree") && matters(key, value) {
			s[prefix+key] = digest(s[prefix+key], value)
		}
	}
	links, linksErr := w.gitlinks(ctx)
	err = errors.Join(err, linksErr)
	for _, path := range links {
		if dir := filepath.Join(w.dir, path); err == nil && filepath.IsLocal(path) && exists(filepath.Join(dir, ".git")) {
			var sub *workspace
			if sub, err = locate(ctx, w.git, dir); err == nil {
				err = s.read(ctx, sub, prefix+path+": ")
			}
		}
	}
	return err
}

// changedByJobs returns the settings that stand as a job changed them. A removed one is empty.
func (w *workspace) changedByJobs(ctx context.Context) (settings, error) {
	if len(w.state.Settings)+len(w.state.Planted) == 0 {
		return nil, nil
	}
	now, changed := settings{}, settings{}
	if err := now.read(ctx, w, ""); err != nil {
		return nil, err
	}
	for name, value := range w.state.Planted {
		if now[name] == value {
			changed[name] = value
		}
	}
	if before := w.state.Settings; before != nil {
		for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(now)), maps.Keys(before)) {
			cameOrWent := now[name] == "" || before[name] == ""
			if now[name] != before[name] && (!cameOrWent || !additions.MatchString(name)) {
				changed[name] = now[name]
			}
		}
	}
	return changed, nil
}

func (w *workspace) checkSettings(ctx context.Context) error {
	changed, err := w.changedByJobs(ctx)
	if len(changed) == 0 {
		return err
	}
	names := slices.Sorted(maps.Keys(changed))
	for i, name := range names { // A key may hold a URL.
		names[i] = urlPassword.ReplaceAllString(strings.TrimSpace(name), "://")
	}
	return blocked("git settings of your checkout %s changed while a job ran: %s; undo that, or accept it by deleting %s", w.dir, nameFiles(names), w.statePath)
}

// BeginJob is called before the first of a job's own commands.
func (l Local) BeginJob(ctx context.Context) (err error) {
	if l.Ours(ctx) {
		return nil
	}
	w, err := l.open(ctx)
	if err != nil {
		return err
	}
	w.state.Settings, w.state.Planted = settings{}, nil
	if err := w.state.Settings.read(ctx, w, ""); err != nil {
		return err
	}
	return w.saveState()
}

// EndJob is called after the last. In our worktree, the job's repository gives way to a new one.
// In the user's checkout, changes to git's settings are theirs again from now on.
// Like Capture, it outlasts ctx.
func (l Local) EndJob(ctx context.Context) (err error) {
	ctx = context.WithoutCancel(ctx)
	if l.Ours(ctx) {
		w, err := l.open(ctx)
		if err != nil {
			return err
		}
		defer w.repo.leave()
		return w.renew(ctx)
	}
	w, err := l.find(ctx)
	if err != nil {
		return err
	}
	if w.state.Planted, err = w.changedByJobs(ctx); err != nil {
		return err
	}
	w.state.Settings = nil
	return w.saveState()
}
