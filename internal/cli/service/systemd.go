package service

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
)

const unitName = "reviewloop.service"

const unitFormat = `# %s
# Keep changes of your own in: systemctl --user edit reviewloop

[Unit]
Description=reviewloop operator
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
EnvironmentFile=%s
Restart=on-failure
RestartSec=%d
# Agents that are at work outlive the operator, even one whose test runs out of memory.
KillMode=process
OOMPolicy=continue
SyslogIdentifier=reviewloop

[Install]
WantedBy=default.target
`

type systemd struct{ env home.Env }

func (systemd) render(argv []string, state string) string {
	// systemd refuses quotes and backslashes in the program's path, and reads $ there differently from an argument's.
	if strings.ContainsAny(argv[0], `"'\$`) {
		argv = append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, argv...)
	}
	argument := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = `"` + argument.Replace(word) + `"`
	}
	// EnvironmentFile takes no quotes, and is a glob.
	glob := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "%", "%%")
	return fmt.Sprintf(unitFormat, mark(state), strings.Join(words, " "), glob.Replace(envFile(state)), restartSeconds)
}

func (s systemd) do(ctx context.Context, args ...string) (string, error) {
	return control(ctx, s.env, append([]string{"systemctl", "--user"}, args...)...)
}

func (s systemd) reach(ctx context.Context) error {
	if _, err := s.do(ctx, "show", "--property=Version"); err != nil {
		return fmt.Errorf("%w (%w)", ErrNoManager, err)
	}
	return nil
}

func (s systemd) start(ctx context.Context, _ string) error {
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unitName}, {"restart", unitName}} {
		if _, err := s.do(ctx, args...); err != nil {
			return fmt.Errorf("%w; see `%s`", err, s.logs(""))
		}
	}
	return nil
}

func (s systemd) stop(ctx context.Context) error {
	_, err := s.do(ctx, "disable", "--now", unitName)
	return err
}

// forget only tidies up, so a failure is let pass.
func (s systemd) forget(ctx context.Context, file string) {
	_ = os.Remove(filepath.Join(filepath.Dir(file), "default.target.wants", unitName))
	_, _ = s.do(ctx, "daemon-reload")
}

func (s systemd) inspect(ctx context.Context) (status Status, err error) {
	out, err := s.do(ctx, "show", unitName, "--property=ActiveState,SubState,MainPID,ExecMainStatus")
	status.Running, status.State = field(out, "ActiveState") == "active", field(out, "SubState")
	status.PID, _ = strconv.Atoi(field(out, "MainPID"))
	status.LastExit, _ = strconv.Atoi(field(out, "ExecMainStatus"))
	return status, err
}

func (systemd) logs(string) string { return "journalctl --user -u reviewloop -e" }
