package service

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/home"
)

const (
	awkward = `a b %h $HOME ${X} "q" 's' \n [g]*? --<&>;é`
	secret  = "dummy \"key\" $HOME `id` \\ %h 'x'\nA=second line\\"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func script(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text), 0o700))
	return path
}

// installed writes a service whose home, program and argument have awkward names. The program prints what it was given.
func installed(t *testing.T, system, programFolder string) (s *Service, argv []string) {
	t.Helper()
	dir := t.TempDir()
	env := home.Env{"HOME=" + dir, "REVIEWLOOP_HOME=" + filepath.Join(dir, awkward), "KEY=" + secret}
	s, err := Find(system, env)
	check(t, err)
	argv = []string{script(t, filepath.Join(dir, programFolder, "reviewloop"), `printf '%s|' "$KEY" "$@"`), "operator", "--policy", "/" + awkward}
	_, err = s.Write(argv, env)
	check(t, err)
	if strings.Contains(read(t, s.File), "dummy") {
		t.Fatal("the secret is in " + s.File)
	}
	info, err := os.Stat(s.EnvFile())
	check(t, err)
	equal(t, info.Mode().Perm(), os.FileMode(0o600))
	state, err := s.installedFor()
	check(t, err)
	equal(t, state, s.home.State)
	return s, argv
}

func runsAsWritten(t *testing.T, argv ...string) {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = []string{}
	out, err := command.CombinedOutput()
	check(t, err)
	equal(t, string(out), secret+"|operator|--policy|/"+awkward+"|")
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	for _, folder := range []string{"bin", "my 100%h bin", awkward} {
		s, argv := installed(t, "linux", folder)
		verify := func(level string) string {
			command := exec.Command("systemd-analyze", "verify", "--user", "--man=no", s.File)
			command.Env = []string{"HOME=" + t.TempDir(), "XDG_RUNTIME_DIR=" + t.TempDir(), "SYSTEMD_LOG_LEVEL=" + level}
			out, err := command.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			return string(out)
		}
		if complaints := verify("info"); strings.Contains(complaints, unitName) {
			t.Fatal(complaints)
		}

		// At this level systemd prints the unit as it understood it, in a shell's quoting, and before it replaces variables.
		understood := map[string]string{}
		for line := range strings.Lines(verify("debug")) {
			if name, value, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && understood[name] == "" {
				understood[name] = value
			}
		}
		equal(t, []string{understood["KillMode"], understood["Restart"], understood["RestartSec"]}, []string{"process", "on-failure", "30s"})
		files, err := filepath.Glob(understood["EnvironmentFile"])
		check(t, err)
		equal(t, files, []string{s.EnvFile()})
		runsAsWritten(t, "/bin/sh", "-c", `set -a; . "$0"; `+strings.ReplaceAll(understood["Command Line"], `\$\$`, `\$`), files[0])
		runsAsWritten(t, "/bin/sh", "-c", s.ByHand(argv))
	}
}

func TestThePropertyListParsesAndRuns(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3, whose plistlib is the parser, is not installed")
	}
	s, _ := installed(t, "darwin", awkward)
	out, err := exec.Command("python3", "-c", "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))", s.File).Output()
	check(t, err)
	var agent struct {
		Label, StandardErrorPath       string
		ProgramArguments               []string
		RunAtLoad, AbandonProcessGroup bool
		KeepAlive                      map[string]bool
		ThrottleInterval               int
	}
	check(t, json.Unmarshal(out, &agent))
	equal(t, []any{agent.Label + ".plist", agent.StandardErrorPath, agent.RunAtLoad, agent.AbandonProcessGroup, agent.KeepAlive, agent.ThrottleInterval},
		[]any{filepath.Base(s.File), logFile(s.home.State), true, true, map[string]bool{"SuccessfulExit": false}, 30})
	runsAsWritten(t, agent.ProgramArguments...)
}

func TestLaunchdIsToldToLoadReloadAndUnload(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	s, _ := installed(t, "darwin", "bin")
	if err := s.Start(t.Context()); !errors.Is(err, ErrNoManager) {
		t.Fatalf("with no launchctl: %v", err)
	}
	script(t, filepath.Join(bin, "launchctl"), `cd "${0%/*}"; read -r loaded < loaded
case "$1 $2" in
"print "*operator) test "$loaded" && printf '\tstate = running\n\tpid = 41\n\tlast exit code = 78: EX_CONFIG\n\t\tstate = active\n'; exit;;
print*) exit 0;;
bootstrap*) test "$loaded" && exit 5; echo yes > loaded;;
bootout*) : > loaded;;
esac
echo "$*" >> calls`)
	check(t, s.Start(t.Context()))
	check(t, s.Start(t.Context()))
	status, err := s.Status(t.Context())
	check(t, err)
	equal(t, []any{status.Running, status.PID, status.LastExit}, []any{true, 41, 78})
	removed, err := s.Uninstall(t.Context())
	check(t, err)
	equal(t, removed, []string{s.EnvFile(), s.File})
	cycle := "enable " + target() + "\nbootstrap " + domain() + " " + s.File + "\nbootout " + target() + "\n"
	equal(t, read(t, filepath.Join(bin, "calls")), cycle+cycle)
}

func TestOnlyWhatTheOperatorReadsIsCarried(t *testing.T) {
	shell := home.Env{
		"PATH=/bin:.:bin::/opt/my tools", "GH_TOKEN=a", "https_proxy=b", "REVIEWLOOP_AGENT__MODEL=c", "ANTHROPIC_API_KEY=d", "HOOK=e", "SSH_AUTH_SOCK=/run/user/1/ssh",
		"REVIEWLOOP_JOB=1", "AWS_SECRET_ACCESS_KEY=f", "GIT_DIR=.git", "PWD=/", "CLAUDE_CODE_ENTRYPOINT=cli", "ANTHROPIC_A-B=g", "SSH_AUTH_SOCK=/tmp/ssh-x/agent.1",
	}
	equal(t, Environment(shell, []string{"HOOK"}), slices.Concat(home.Env{"PATH=/bin:/opt/my tools"}, shell[1:7]))
	bedrock := home.Env{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_PROFILE=work"}
	equal(t, Environment(bedrock, nil), bedrock)
}

func TestALaterInstallKeepsWhatItsShellLacks(t *testing.T) {
	first, _, err := renderEnv(home.Env{"KEY=" + secret, "PATH=/old", "GH_TOKEN=old", "XDG_DATA_HOME=/old"}, "")
	check(t, err)
	second, kept, err := renderEnv(home.Env{"PATH=/new", "GH_TOKEN="}, first+"# NOTE=no\nBY_HAND=yes\r\n")
	check(t, err)
	equal(t, kept, []string{"BY_HAND", "KEY"})
	want, _, err := renderEnv(home.Env{"KEY=" + secret, "PATH=/new", "BY_HAND=yes"}, "")
	check(t, err)
	equal(t, second, strings.Replace(want, `"yes"`, "yes", 1))
	if _, _, err := renderEnv(home.Env{"KEY=dummy\xff"}, ""); err == nil || strings.Contains(err.Error(), "dummy") {
		t.Fatalf("a value that systemd would refuse: %v", err)
	}
}

func TestTheBinaryMustLast(t *testing.T) {
	for _, temporary := range []string{"/tmp/go-build123/b001/exe/reviewloop", "/cache/ab/" + strings.Repeat("ab", 32) + "-d/reviewloop"} {
		if _, err := Binary(temporary, temporary); err == nil || !strings.Contains(err.Error(), "go install") {
			t.Errorf("%s: %v", temporary, err)
		}
	}
	dir := t.TempDir()
	versioned, link := script(t, filepath.Join(dir, "1.0", "reviewloop"), ""), filepath.Join(dir, "reviewloop")
	check(t, os.Symlink(versioned, link))
	for arg0, want := range map[string]string{link: link, "/bin/sh": versioned} {
		got, err := Binary(arg0, versioned)
		check(t, err)
		equal(t, got, want)
	}
}
