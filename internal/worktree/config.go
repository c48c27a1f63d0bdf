package worktree

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
)

const (
	// probedFile holds the configuration that `git init` wrote for the clone's file system.
	probedFile = "reviewloop-probed"

	// The reflogs of a run's refs keep every commit that it may still need.
	cloneConfig    = "[core]\n\tlogAllRefUpdates = always\n\tsplitIndex = false\n\tsparseCheckout = false\n[push]\n\tdefault = upstream\n"
	checkoutConfig = "[core]\n\tbare = false\n\tlogAllRefUpdates = true\n\tsplitIndex = false\n[gc]\n\tauto = 0\n"
	lfsSection     = "[filter \"lfs\"]\n"
	lfsConfig      = lfsSection + "\tclean = git-lfs clean -- %f\n\tsmudge = git-lfs smudge -- %f\n\tprocess = git-lfs filter-process\n\trequired = true\n"
)

var escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// quote makes a value or a section's name of any text.
func quote(text string) string { return `"` + escapes.Replace(text) + `"` }

func originConfig(url string) string {
	if url == "" {
		return ""
	}
	return "[remote \"origin\"]\n\turl = " + quote(url) + "\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
}

func branchConfig(branch, merge string) string {
	return "[branch " + quote(branch) + "]\n\tremote = origin\n\tpushRemote = origin\n\tmerge = " + merge + "\n"
}

// readText returns "" for a file that cannot be read.
func readText(parts ...string) string {
	data, _ := os.ReadFile(filepath.Join(parts...))
	return string(data)
}

// lfsFilter is our LFS filter, if the clone was given one since the user has none.
func (r *repository) lfsFilter() string {
	if strings.Contains(readText(r.common, "config"), lfsSection) {
		return lfsConfig
	}
	return ""
}

// wantedConfig is all that the clone's configuration may hold.
func (r *repository) wantedConfig() string {
	return readText(r.common, probedFile) + cloneConfig + originConfig(r.URL) + r.lfsFilter() + r.unconvertedBranches()
}

// ownConfig replaces all that decides what git does in one of our git directories.
func ownConfig(gitDir, config string) error {
	err := replaceFile(filepath.Join(gitDir, "config"), config)
	for _, name := range []string{"config.lock", "commondir", "hooks", "info/attributes", "info/exclude", "info/grafts", "objects/info/alternates"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(gitDir, name)))
	}
	return err
}

// jobConfig lets a plain `git push` and `git pull` reach the pull request's branch.
func (w *workspace) jobConfig() string {
	// Without the command, a fetch would lean on the refs of other runs, which come and go.
	config := w.standaloneConfig() + "[core]\n\talternateRefsCommand = true\n[submodule]\n\tactive = .\n"
	if w.state.Follows != "" {
		config += "[push]\n\tdefault = upstream\n" + branchConfig(w.state.Branch, quote("refs/heads/"+w.state.Follows))
	}
	return config
}

func (w *workspace) standaloneConfig() string {
	config := readText(w.repo.common, probedFile) + checkoutConfig + originConfig(w.state.URL)
	if !w.isSubmodule() {
		config += w.repo.lfsFilter()
	}
	return config
}

// WithOwnGlobal returns env such that `git config --global` writes to a new file at path, which includes the user's.
func WithOwnGlobal(env []string, path string) ([]string, error) {
	get := home.Env(env).Get
	files := []string{filepath.Join(cmp.Or(get("XDG_CONFIG_HOME"), "~/.config"), "git", "config"), "~/.gitconfig"}
	if file := get("GIT_CONFIG_GLOBAL"); file != "" {
		files = []string{absolute(file)}
	} else if get("HOME") == "" { // Git would refuse the tilde.
		files = nil
	}
	config := "[include]\n"
	for _, file := range files {
		config += "\tpath = " + quote(file) + "\n"
	}
	return append(slices.Clone(env), "GIT_CONFIG_GLOBAL="+path), replaceFile(path, config)
}
