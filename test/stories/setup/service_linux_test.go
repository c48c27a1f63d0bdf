package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/test/world"
)

const unitFile = ".config/systemd/user/reviewloop.service"

// systemctl stands in for a manager that reports the given properties, and notes what else it is told.
func systemctl(w *world.World, properties string) (calls string) {
	program(w, "systemctl", `if test "$2" = show; then printf '%s\n' `+properties+`; else echo "$*" >> "$HOME/calls"; fi`)
	return filepath.Join(w.Dir, "calls")
}

// startUnit runs the unit's command with its environment file, and nothing of the shell's.
func startUnit(w *world.World) *world.Process {
	unit := read(w, filepath.Join(w.Dir, unitFile))
	setting := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)$`).FindStringSubmatch(unit)[1]
	}
	command := exec.Command("/bin/sh", "-c", `set -a; . "$0"; exec `+setting("ExecStart"), setting("EnvironmentFile"))
	command.Env, command.Dir = []string{}, "/"
	return w.StartCommand(command)
}

func TestTheServiceCarriesAFixAcrossARestart(t *testing.T) {
	w := world.New(t)
	calls := systemctl(w, "ActiveState=active SubState=running MainPID=41")
	w.Check(os.Rename(filepath.Join(w.Home, "policy.yaml"), filepath.Join(w.Dir, "my policy.yaml")))
	w.Env = append(w.Env, "REVIEWLOOP_HOME=home", "REVIEWLOOP_GIT_PR__REVIEW_FEEDBACK__MODE=auto")
	install := []string{"service", "install", "--policy", "my policy.yaml", "--env", "GORACE"}

	out := w.Do(install...)
	w.Contains(out, "SLACK_WEBHOOK_URL", "loginctl enable-linger")
	unit := read(w, filepath.Join(w.Dir, unitFile))
	w.Lacks(out+unit, fixtures.Token, world.ModelKey, w.Slack.URL)
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	w.Comment("Close the file.")
	first := startUnit(w)
	w.Until("the agent to start", func() bool { return len(w.Agent.Calls()) == 1 })
	report := examine(w, 0, "--policy", "my policy.yaml", "--send-test")
	says(w, report.Shell, "service", doctor.OK, "process 41")
	says(w, report.Operator, "policy", doctor.OK, "my policy.yaml, in auto mode")
	says(w, report.Operator, "slack", doctor.OK, "delivered")
	w.Equal(len(slices.DeleteFunc(w.Slack.Messages(), func(m string) bool { return !strings.Contains(m, "Alerts will arrive here") })), 1)

	w.Do(install...)
	w.Equal(read(w, filepath.Join(w.Dir, unitFile)), unit)
	w.Check(first.Process.Signal(syscall.SIGTERM))
	first.Exit(0)
	startUnit(w)
	w.Agent.Release()
	w.Until("the reply", func() bool { return len(w.PR.Posted()) == 1 })
	w.Equal(len(w.Agent.Calls()), 1)
	w.Contains(w.Do("service", "status"), "process 41", "journalctl")

	w.Env = append(w.Env, "REVIEWLOOP_HOME=other")
	w.Contains(w.Refused(1, install...), "another home", "service uninstall")
	w.Do("service", "uninstall")
	w.Equal([]bool{exists(filepath.Join(w.Dir, unitFile)), exists(filepath.Join(w.Home, "service.env")), exists(filepath.Join(w.Home, "reviewloop.db"))}, []bool{false, false, true})
	start := "--user daemon-reload\n--user enable reviewloop.service\n--user restart reviewloop.service\n"
	w.Equal(read(w, calls), start+start+"--user disable --now reviewloop.service\n--user daemon-reload\n")
}

func TestTheServiceSaysWhatStandsInItsWay(t *testing.T) {
	w := world.New(t)
	program(w, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
	unit := w.WriteFile(unitFile, "[Service]\n")
	for _, verb := range []string{"install", "uninstall"} {
		w.Contains(w.Refused(1, "service", verb), "not written by reviewloop")
	}
	w.Equal(read(w, unit), "[Service]\n")
	w.Check(os.Remove(unit))
	w.Contains(w.Refused(1, "service", "status"), "not installed")
	w.Contains(w.Refused(2, "service", "install", "--policy", w.WriteFile("bad.yaml", "agnet: {}")), "agnet")
	w.Lacks(w.Refused(2, "service", "install", "--env", "KEY=dummy-value"), "dummy-value")
	w.Equal(exists(unit) || exists(filepath.Join(w.Home, "service.env")), false)

	w.Contains(w.Refused(1, "service", "install"), "files are written", "Failed to connect to bus", "service.env "+w.Binary+" operator")

	systemctl(w, "ActiveState=activating SubState=auto-restart ExecMainStatus=2")
	w.Contains(w.Refused(1, "service", "status"), "auto-restart, last exit code 2")
	says(w, examine(w, 1).Shell, "service", doctor.Failed, "journalctl")
}
