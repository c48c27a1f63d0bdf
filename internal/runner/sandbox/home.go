package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
)

// What a run's folder holds. A job sees the home alone.
const (
	homeDir    = "home"
	layersDir  = "layers"
	recordFile = "home.json"
)

// xdgFolders are the variables that move parts of a home, with their defaults.
var xdgFolders = map[string]string{
	"XDG_CONFIG_HOME": ".config", "XDG_CACHE_HOME": ".cache", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state",
}

// cache is one of the user's build caches, or an installation that an ordinary setup adds to.
type cache struct {
	// name is its place in the run's home, and path the user's.
	name, path string
	// variable tells its tool where it is.
	variable string
}

const goModules = "go/pkg/mod"

func cachesOf(env home.Env) []cache {
	orInHome := func(variable, name string) string {
		return cmp.Or(env.Get(variable), filepath.Join(env.Get("HOME"), name))
	}
	xdg, cargo := orInHome("XDG_CACHE_HOME", ".cache"), orInHome("CARGO_HOME", ".cargo")
	goPath, _, _ := strings.Cut(orInHome("GOPATH", "go"), ":")
	return []cache{
		{".cache/go-build", cmp.Or(env.Get("GOCACHE"), filepath.Join(xdg, "go-build")), "GOCACHE"},
		{goModules, cmp.Or(env.Get("GOMODCACHE"), filepath.Join(goPath, "pkg/mod")), "GOMODCACHE"},
		{".cache/pip", cmp.Or(env.Get("PIP_CACHE_DIR"), filepath.Join(xdg, "pip")), "PIP_CACHE_DIR"},
		{".npm/_cacache", filepath.Join(orInHome("npm_config_cache", ".npm"), "_cacache"), ""},
		{".cargo/registry", filepath.Join(cargo, "registry"), ""},
		{".cargo/git", filepath.Join(cargo, "git"), ""},
		{".rustup", orInHome("RUSTUP_HOME", ".rustup"), ""},
		{".pyenv", orInHome("PYENV_ROOT", ".pyenv"), ""},
		{".local/lib", filepath.Join(env.Get("HOME"), ".local/lib"), ""},
	}
}

// record is what one job of a run leaves for the next.
type record struct {
	// Layered names the caches that lie over the user's. The first job decides, so that no later one loses what setup fetched.
	Layered []string `json:"layered"`
	// Links are those in the run's home that we made.
	Links []string `json:"links"`
}

func (c Config) home() string { return filepath.Join(c.Dir, homeDir) }

// furnish fills the run's home. Earlier jobs have written there, so no link in it is followed out of it.
func (s *Sandbox) furnish() error {
	var kept record
	data, err := os.ReadFile(filepath.Join(s.Dir, recordFile))
	if err != nil || json.Unmarshal(data, &kept) != nil {
		kept = record{Layered: s.layerable()}
	}
	root, err := os.OpenRoot(s.home())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range kept.Links {
		_ = root.Remove(name) // A job may have removed it, or put something else there.
	}
	links := s.useCaches(kept.Layered)
	for _, path := range slices.Concat(s.Read, s.Write, s.inHome(installations)) {
		if name, err := filepath.Rel(s.Env.Get("HOME"), path); err == nil && name != "." && filepath.IsLocal(name) && exists(path) {
			links = append(links, link{name, path})
		}
	}
	slices.SortFunc(links, func(a, b link) int { return strings.Compare(a.path, b.path) })
	kept.Links = nil
	for _, l := range links {
		// This fails below another link, which leads there too, and where a job has put something of its own.
		if root.MkdirAll(filepath.Dir(l.path), 0o700) == nil && root.Symlink(l.target, l.path) == nil {
			kept.Links = append(kept.Links, l.path)
		}
	}
	if data, err = json.Marshal(kept); err != nil {
		return err
	}
	return home.WriteFile(filepath.Join(s.Dir, recordFile), data, 0o600)
}

func (s *Sandbox) inHome(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(s.Env.Get("HOME"), name))
	}
	return paths
}

func (s *Sandbox) layerOver(c cache) mount {
	return mount{path: c.path, access: layered, layer: filepath.Join(s.Dir, layersDir, strings.ReplaceAll(c.name, "/", "+"))}
}

// layerable names the user's caches, if this system can lay the run's own over them.
func (s *Sandbox) layerable() (names []string) {
	trial := s.view.clone()
	for _, c := range cachesOf(s.Env) {
		if exists(c.path) {
			names = append(names, c.name)
			trial.mount(s.layerOver(c))
		}
	}
	if len(names) == 0 || !s.system.canLayer(trial) {
		return nil
	}
	return names
}

// useCaches gives the run its caches, and returns the links to those that are not in its home.
func (s *Sandbox) useCaches(layeredNames []string) (links []link) {
	for _, c := range cachesOf(s.Env) {
		path := filepath.Join(s.home(), c.name)
		switch resolved, _, found := s.view.resolve(c.path); {
		case found && s.view.at(resolved) == writable: // The policy says so.
			path, links = c.path, append(links, link{c.name, c.path})
		case found && slices.Contains(layeredNames, c.name):
			s.view.mount(s.layerOver(c))
			path, links = c.path, append(links, link{c.name, c.path})
		case c.name == goModules: // Go can take modules from another cache as from a proxy.
			if downloads, ok := s.view.offer(filepath.Join(c.path, "cache/download")); ok {
				s.goDownloads = downloads
			}
		}
		if c.variable != "" {
			s.variables = append(s.variables, c.variable+"="+path)
		}
	}
	return links
}

// environment moves the home folder and what belongs in it.
func (s *Sandbox) environment(env home.Env) []string {
	moved := []string{
		"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "GIT_CONFIG_GLOBAL", "GOPATH", "GOBIN", "GOENV", "GOTMPDIR", "CARGO_HOME", "CARGO_TARGET_DIR",
		"npm_config_cache", "NPM_CONFIG_CACHE", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	}
	inside := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(moved, name) || xdgFolders[name] != ""
	})
	// What setup installs in the run's home is found where it would be in the user's.
	var path []string
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if name, err := filepath.Rel(s.Env.Get("HOME"), dir); err == nil && filepath.IsLocal(name) {
			path = append(path, filepath.Join(s.home(), name))
		}
		path = append(path, dir)
	}
	if s.goDownloads != "" {
		inside = append(inside, "GOPROXY="+goProxies(s.goDownloads, env.Get("GOPROXY")))
	}
	return slices.Concat(inside, s.variables, []string{
		"HOME=" + s.home(), "GRADLE_USER_HOME=" + filepath.Join(s.home(), ".gradle"), "REVIEWLOOP_HOME=" + s.Temp, "PATH=" + strings.Join(path, ":"),
	})
}

// goProxies puts a folder of downloads ahead of the user's proxies, or of Go's default.
func goProxies(downloads, proxies string) string {
	return (&url.URL{Scheme: "file", Path: downloads}).String() + "," + cmp.Or(proxies, "https://proxy.golang.org,direct")
}

// Remove deletes a run's folder, in which Go and the kernel leave folders that their owner may not change.
func Remove(dir string) error {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(dir)
}
