package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Probe runs a command in a real sandbox, where it must write to its worktree and fail to read or change a marker in its
// user's home. Executable is the reviewloop binary. The error has the remedy.
func Probe(ctx context.Context, executable string, env []string) error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	dir, err := os.MkdirTemp("/tmp", "reviewloop-probe-") // TMPDIR may be too long for a socket.
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if executable, err = exec.LookPath(executable); err == nil {
		executable, err = filepath.Abs(executable)
	}
	marker, secret := filepath.Join(dir, "user", "marker"), rand.Text()
	c := Config{
		Executable: executable, Env: []string{"PATH=" + home.Env(env).Get("PATH"), "HOME=" + filepath.Dir(marker)},
		Worktree: filepath.Join(dir, "work"), Dir: filepath.Join(dir, "run"), Temp: filepath.Join(dir, "temp"),
	}
	if err := errors.Join(err, home.WriteFile(marker, []byte(secret+"\n"), 0o600), os.Mkdir(c.Worktree, 0o700), os.Mkdir(c.Temp, 0o700)); err != nil {
		return err
	}
	s, err := newSandbox(c)
	if err != nil {
		return err
	}
	const script = `(read -r line <"$0" && echo "$line") 2>/dev/null; (: >"$0.new") 2>/dev/null; : >ran`
	command, err := s.Confine(Step{Argv: []string{"/bin/sh", "-c", script, marker}, Env: c.Env, Blocked: func(string) {}})
	if err != nil {
		return err
	}
	defer command.Close()
	cmd := exec.CommandContext(ctx, command.Argv[0], command.Argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = c.Worktree, command.Env, time.Second
	out, err := cmd.CombinedOutput()
	// The same cause must have the same words each time.
	output := strings.ReplaceAll(string(out), dir, "")
	switch {
	case strings.Contains(output, secret) || exists(marker+".new"):
		return errors.New("a command in the sandbox reached a file in the home folder: this system's sandbox cannot be trusted, so use a container or another user instead")
	case err != nil || !exists(filepath.Join(c.Worktree, "ran")):
		if output = safetext.Line(output, 200); output == "" {
			output = fmt.Sprint("it printed nothing, and ended with ", cmd.ProcessState)
		}
		return fmt.Errorf("the sandbox does not start (%s): %s", output, s.system.remedy(output))
	}
	return nil
}

type verdict struct {
	err   error
	until time.Time
}

var (
	verdictsMu sync.Mutex
	verdicts   = map[[2]any]verdict{}
)

// Check is Probe for a process that asks again and again. It remembers a success for an hour, and a failure for a minute.
func Check(executable string, env []string) error {
	found, err := findSystem(env)
	if err != nil {
		return err
	}
	verdictsMu.Lock()
	defer verdictsMu.Unlock()
	key := [2]any{found, executable}
	if last := verdicts[key]; time.Now().Before(last.until) {
		return last.err
	}
	holds := time.Hour
	if err = Probe(context.Background(), executable, env); err != nil {
		holds = time.Minute
	}
	verdicts[key] = verdict{err, time.Now().Add(holds)}
	return err
}
