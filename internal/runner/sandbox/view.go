package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// access is what a job may do at a path and below it.
type access int

const (
	hidden access = iota
	readable
	writable
	// temporary is an empty folder that lasts for one command.
	temporary
	// layered shows a folder's content, and keeps what is written there in a layer of the run's own.
	layered
	// masked is a socket in a folder that is readable.
	masked
)

type mount struct {
	path   string
	access access
	layer  string
}

type link struct{ path, target string }

// view is the file system as a job sees it. Paths are real ones, and what no mount covers is hidden.
// The deepest mount decides, and of two at one path the later.
type view struct {
	mounts []mount
	// links are the symbolic links on the way to a mount.
	links []link
}

func (v view) clone() view { return view{slices.Clone(v.mounts), slices.Clone(v.links)} }

func (v view) at(path string) access {
	var deepest mount
	for _, m := range v.mounts {
		if within(path, m.path) && len(m.path) >= len(deepest.path) {
			deepest = m
		}
	}
	return deepest.access
}

func (v view) shows(path string) bool {
	a := v.at(path)
	return a != hidden && a != temporary
}

// ordered puts each mount after those that it lies in.
func (v view) ordered() (mounts []mount) {
	for _, m := range v.mounts {
		mounts = append(slices.DeleteFunc(mounts, func(earlier mount) bool { return earlier.path == m.path }), m)
	}
	slices.SortFunc(mounts, func(a, b mount) int { return strings.Compare(a.path, b.path) })
	return mounts
}

func (v *view) add(a access, paths ...string) {
	for _, path := range paths {
		v.mount(mount{path: path, access: a})
	}
}

// mount passes over a path that does not exist.
func (v *view) mount(m mount) {
	if resolved, links, ok := v.resolve(m.path); ok {
		m.path = resolved
		v.mounts = append(v.mounts, m)
		v.addLinks(links)
	}
}

func (v *view) addLinks(links []link) {
	for _, l := range links {
		if !slices.Contains(v.links, l) {
			v.links = append(v.links, l)
		}
	}
}

// offer makes a path readable that nobody has named. It never uncovers a folder that is meant to be out of sight.
func (v *view) offer(path string) (resolved string, ok bool) {
	resolved, links, ok := v.resolve(path)
	if !ok || slices.ContainsFunc(v.mounts, func(m mount) bool { return within(m.path, resolved) && !v.shows(m.path) && !v.shows(resolved) }) {
		return "", false
	}
	if v.addLinks(links); !v.shows(resolved) {
		v.mounts = append(v.mounts, mount{path: resolved, access: readable})
	}
	return resolved, true
}

// resolve follows the links in an absolute path. It refuses one that a job could have made, which could lead anywhere.
func (v view) resolve(path string) (resolved string, links []link, ok bool) {
	const maxLinks = 40
	if !filepath.IsAbs(path) {
		return "", nil, false
	}
	resolved = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next)
		if err != nil {
			return "", nil, false
		}
		if info.Mode()&os.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks || v.at(next) == writable {
			return "", nil, false
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		links, rest = append(links, link{next, target}), append(strings.Split(target, "/"), rest...)
	}
	return resolved, links, true
}

// within reports whether path is dir or lies below it. Both are clean.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
