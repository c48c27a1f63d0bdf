// Package benchmarks measures the whole product. docs/internals/performance.md has the method and the figures.
package benchmarks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// buildRelease builds beside the test's own copy of the product, in a folder that is removed at exit.
var buildRelease = sync.OnceValues(func() (string, error) {
	own, err := exec.LookPath("reviewloop")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(filepath.Dir(own), "reviewloop-release")
	if out, err := exec.Command("env", "CGO_ENABLED=0", "go", "build", "-race=false", "-o", binary, "../../cmd/reviewloop").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return binary, nil
})

// releaseWorld is a world whose commands run the binary that users get.
func releaseWorld(b *testing.B) *world.World {
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		b.Skip("a running process is measured through Linux's /proc")
	}
	w := world.New(b)
	var err error
	w.Binary, err = buildRelease()
	w.Check(err)
	return w
}

// procFields returns the words that follow a marker in one of a process's files.
func procFields(w *world.World, p *world.Process, file, marker string) []string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Process.Pid, file))
	w.Check(err)
	_, rest, _ := strings.Cut(string(text), marker)
	return strings.Fields(rest)
}

func number(w *world.World, text string) int {
	n, err := strconv.Atoi(text)
	w.Check(err)
	return n
}

// cpuTime is the user and system time of a running process, which Linux counts in hundredths of a second.
func cpuTime(w *world.World, p *world.Process) time.Duration {
	fields := procFields(w, p, "stat", ") ")
	return time.Duration(number(w, fields[11])+number(w, fields[12])) * 10 * time.Millisecond
}

// peakMB is the most that a running process has had resident. The figure in rusage would include its parent's.
func peakMB(w *world.World, p *world.Process) float64 {
	return float64(number(w, procFields(w, p, "status", "VmHWM:")[0])) * 1024 / 1e6
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
