package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/runner/sandbox/egress"
)

// Denial is something that the sandbox kept from a job.
type Denial struct {
	// Key is the list of agent.sandbox that would allow it, and Entry what to add there.
	Key, Entry string
	// Private says that it lies in a folder of reviewloop's, where a script of the user's may lie beside a token.
	Private bool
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
	condition := "to allow it"
	if slices.ContainsFunc(denials, func(d Denial) bool { return d.Private }) {
		condition = "only if you put it in reviewloop's folder yourself"
	}
	return "the sandbox blocked " + strings.Join(blocked, " and ") + "; " + condition + ", add this to the policy: " + strings.Join(lines, " and ")
}

var (
	refusedWrite = regexp.MustCompile(`(?i)read-only file system|EROFS|operation not permitted|cannot (create|touch)`)
	refusedRead  = regexp.MustCompile(`(?i)no such file|not found|ENOENT|cannot open|can't open|does not exist|nonexistent|operation not permitted`)
	// absolutePath may hold spaces only within quotes.
	absolutePath = regexp.MustCompile(`['"‘“](/[^'"’”\n]+)['"’”]|(?:^|[\s'"‘“(=` + "`" + `])(/[\pL\pM\pN_.@+~/-]*[\pL\pM\pN_])`)

	refusedConnection = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|(failed to|could not|couldn't|cannot|can't) connect`)
	loopbackPort      = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)[\]'"),]*(?::|,? port[ =]?)(\d+)`)
)

// Denials finds the paths and the servers of this machine that the latest step's output complains of, and that the sandbox is to blame for.
func (s *Sandbox) Denials(output string) (denials []Denial) {
	note := func(d Denial, ok bool) {
		if ok && !slices.Contains(denials, d) {
			denials = append(denials, d)
		}
	}
	listening := sync.OnceValue(listeningPorts)
	for line := range strings.Lines(output) {
		if refusedConnection.MatchString(line) {
			for _, match := range loopbackPort.FindAllStringSubmatch(line, -1) {
				port := match[1]
				note(Denial{Key: "hosts", Entry: "localhost:" + port}, listening()[port] && !slices.Contains(egress.LoopbackPorts(s.hosts), port))
			}
		}
		if reads, writes := refusedRead.MatchString(line), refusedWrite.MatchString(line); reads || writes {
			for _, match := range absolutePath.FindAllStringSubmatch(line, -1) {
				note(s.denialOf(filepath.Clean(match[1]+match[2]), reads, writes))
			}
		}
	}
	return denials
}

// listeningPorts tells a server outside, which a job's own loopback does not lead to, from one that is not running. It is empty on macOS.
func listeningPorts() map[string]bool {
	const listens = "0A"
	ports := map[string]bool{}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listens {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16)
				ports[strconv.FormatUint(port, 10)] = true
			}
		}
	}
	return ports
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
	inAny := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
	}
	// Nobody is to be advised to open up a repository, or to let a job write to reviewloop's own folders.
	resolved, _, ok := s.latest.resolve(existing)
	if !ok || strings.Contains(path+"/", ".git/") || inAny(s.Worktree, s.Dir, s.Temp, "/proc", "/dev") {
		return Denial{}, false
	}
	private := inAny(s.Private...)
	switch at := s.latest.at(resolved); {
	case reads && existing == path && !s.latest.shows(resolved):
		return Denial{Key: "read", Entry: path, Private: private}, !slices.Contains(s.Private, path)
	case private || !writes || isProgram(path) || at == writable || at == layered:
		return Denial{}, false
	case within(s.Env.Get("HOME"), existing): // The whole home is too much to suggest.
		return Denial{Key: "write", Entry: path}, true
	}
	// A temporary folder takes any write, but lacks the folders that it has outside.
	return Denial{Key: "write", Entry: existing}, !slices.Contains(s.latest.mounts, mount{path: resolved, access: temporary})
}

// isProgram tells the one who complains from what it complains of.
func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o111 != 0
}
