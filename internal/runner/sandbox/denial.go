package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Denial is something that the sandbox kept from a job.
type Denial struct {
	// Key is the list of agent.sandbox that would allow it, and Entry what to add there.
	Key, Entry string
}

// Describe words denials, with the lines of policy that would allow them. It is empty for none.
func Describe(denials ...Denial) string {
	var blocked, lines []string
	for _, list := range []struct{ key, verb string }{{"hosts", "reaching"}, {"read", "reading"}, {"write", "writing to"}} {
		var entries, quoted []string
		for _, d := range denials {
			if d.Key == list.key {
				entries, quoted = append(entries, d.Entry), append(quoted, strconv.Quote(d.Entry))
			}
		}
		if len(entries) > 0 {
			blocked = append(blocked, list.verb+" "+strings.Join(entries, ", "))
			lines = append(lines, fmt.Sprintf("agent.sandbox.%s: [%s]", list.key, strings.Join(quoted, ", ")))
		}
	}
	if len(blocked) == 0 {
		return ""
	}
	return "the sandbox blocked " + strings.Join(blocked, " and ") + "; to allow it, add this to the policy: " + strings.Join(lines, " and ")
}

var (
	refusedWrite = regexp.MustCompile(`(?i)read-only file system|EROFS|operation not permitted`)
	refusedRead  = regexp.MustCompile(`(?i)no such file|not found|ENOENT|cannot open|can't open|does not exist|nonexistent|operation not permitted`)
	absolutePath = regexp.MustCompile(`(?:^|[\s'"‘“(=` + "`" + `])(/[\w.@+~/-]*\w)`)
)

// DeniedPaths finds the paths that the latest step's output complains of, and that the sandbox is to blame for.
func (s *Sandbox) DeniedPaths(output string) (denials []Denial) {
	for line := range strings.Lines(output) {
		reads, writes := refusedRead.MatchString(line), refusedWrite.MatchString(line)
		if !reads && !writes {
			continue
		}
		for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
			if d, ok := s.denialOf(filepath.Clean(match[1]), reads, writes); ok && !slices.Contains(denials, d) {
				denials = append(denials, d)
			}
		}
	}
	return denials
}

func (s *Sandbox) denialOf(path string, reads, writes bool) (Denial, bool) {
	if name, err := filepath.Rel(s.home(), path); err == nil && filepath.IsLocal(name) {
		path = filepath.Join(s.Env.Get("HOME"), name)
	}
	// Only what exists can be listed, so a file that is yet to be made needs its folder.
	existing := path
	for !exists(existing) {
		existing = filepath.Dir(existing)
	}
	// Nobody is to be advised to open up a repository, or reviewloop's own folders.
	real, _, ok := s.latest.resolve(existing)
	if !ok || strings.Contains(path+"/", ".git/") || slices.ContainsFunc(slices.Concat(s.Private, []string{s.Worktree, s.Dir, s.Temp, "/proc", "/dev"}), func(dir string) bool { return within(path, dir) }) {
		return Denial{}, false
	}
	switch at := s.latest.at(real); {
	case reads && existing == path && !s.latest.shows(real):
		return Denial{"read", path}, true
	case writes && (at == hidden || at == readable) && !isProgram(path):
		if within(s.Env.Get("HOME"), existing) { // The whole home is too much to suggest.
			existing = path
		}
		return Denial{"write", existing}, true
	}
	return Denial{}, false
}

// isProgram tells the one who complains from what it complains of.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o111 != 0
}
