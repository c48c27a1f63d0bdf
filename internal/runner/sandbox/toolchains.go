package sandbox

import (
	"bufio"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
)

var (
	// installations are the folders in a home that hold programs and no credentials.
	installations = []string{
		".nvm", ".volta", ".fnm", ".local/share/fnm", ".nodenv", ".pyenv", ".local/share/uv/python", ".local/lib", ".rbenv", ".goenv",
		".rustup", ".asdf", ".tool-versions", ".local/share/mise", ".sdkman/candidates",
	}
	// pathVariables name a toolchain, or the certificates to trust.
	pathVariables = []string{
		"NVM_DIR", "VOLTA_HOME", "FNM_DIR", "PYENV_ROOT", "RBENV_ROOT", "RUSTUP_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR",
		"GOROOT", "JAVA_HOME", "DOTNET_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
	}
	// wholePrefix marks a folder that is one installation and nothing else.
	wholePrefix = []string{"pkg/tool", "pyvenv.cfg", "conda-meta", "jmods", "Cellar"}
	// prefixParts are what the programs in any other bin folder need from beside it.
	prefixParts = []string{"lib", "lib64", "libexec", "include", "share"}
	// systemPrograms lead only to the system's own files, and are too many to look at.
	systemPrograms = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}
)

// toolchains finds what the programs on PATH need, and makes it readable.
type toolchains struct {
	*view
	home    string
	visited map[string]bool
}

func (v *view) toolchains(env home.Env) toolchains {
	userHome, _, _ := v.resolve(env.Get("HOME"))
	return toolchains{v, userHome, map[string]bool{}}
}

func (t toolchains) addAll(env home.Env) {
	for _, name := range installations {
		t.offer(filepath.Join(env.Get("HOME"), name))
	}
	for _, path := range env.Values(pathVariables) {
		t.offer(path)
	}
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		t.addFolder(dir)
	}
}

// addFolder takes a folder of programs.
func (t toolchains) addFolder(dir string) {
	dir, ok := t.offer(dir)
	if !ok || t.visited[dir] || slices.Contains(systemPrograms, dir) || t.at(dir) == writable {
		return
	}
	t.visited[dir] = true
	t.addPrefix(dir)
	entries, _ := os.ReadDir(dir) // Then nothing runs from it either.
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			t.addProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// addCommand takes a file that a step names, with its interpreter. Either may be a link whose own place matters, as Python is in a venv.
func (t toolchains) addCommand(path string) {
	resolved, _, ok := t.resolve(path)
	if info, err := os.Stat(resolved); !ok || err != nil || !info.Mode().IsRegular() {
		return
	}
	programs := []string{path}
	if t.at(resolved) != writable { // A job must not choose what is uncovered.
		programs = append(programs, interpreterOf(resolved))
	}
	for _, program := range programs {
		if dir := filepath.Dir(program); filepath.Base(dir) == "bin" {
			t.addFolder(dir)
		}
		t.addProgram(program)
	}
}

// interpreterOf is empty for a file that is no script.
func interpreterOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	rest, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(rest); isScript && len(words) > 0 {
		return words[0]
	}
	return ""
}

// addProgram takes a file, and the package or installation that it is part of.
func (t toolchains) addProgram(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	path, ok := t.offer(path)
	if !ok {
		return
	}
	const packages = "/node_modules/"
	if above, _, found := strings.Cut(path, packages); found {
		t.offer(above + packages)
	} else if dir := filepath.Dir(path); filepath.Base(dir) == "bin" {
		t.addFolder(dir)
	}
}

func (t toolchains) addPrefix(dir string) {
	prefix := filepath.Dir(dir)
	switch {
	case prefix == t.home:
	case filepath.Base(prefix) == "node_modules", slices.ContainsFunc(wholePrefix, func(mark string) bool { return exists(filepath.Join(prefix, mark)) }):
		t.offer(prefix)
	case filepath.Base(dir) == "bin":
		for _, part := range prefixParts {
			t.offer(filepath.Join(prefix, part))
		}
	}
}
