// Package service keeps the operator running in the background, as a systemd user unit or a launchd agent.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// restartSeconds is the pause after a failure. There is no last try: a keychain gets unlocked, a policy mended.
const restartSeconds = 30

// ErrNoManager means that neither systemd nor launchd answers for this user.
var ErrNoManager = errors.New("no service manager answers")

// manager is what differs between systemd and launchd.
type manager interface {
	render(argv []string, state string) string
	// reach fails with ErrNoManager.
	reach(ctx context.Context) error
	// start also restarts, and stop also ends starting at login.
	start(ctx context.Context, file string) error
	stop(ctx context.Context) error
	// forget follows the removal of file, whether or not the manager was reached.
	forget(ctx context.Context, file string)
	inspect(ctx context.Context) (Status, error)
	logs(state string) string
}

// Service is the user's one service, installed or not.
type Service struct {
	// File is the unit or the property list.
	File string

	home    home.Home
	manager manager
}

// Status is the service's state. The JSON names are those of `service status --json`.
type Status struct {
	Installed bool   `json:"installed"`
	Running   bool   `json:"running"`
	File      string `json:"file"`
	// Home is the folder that holds the state of the service's operator.
	Home string `json:"home"`
	// State is in the manager's own words.
	State    string `json:"state"`
	PID      int    `json:"pid"`
	LastExit int    `json:"last_exit"`
	// Logs is the command that shows them.
	Logs string `json:"logs"`
}

// Find returns the service of the user whom env describes, on a system named as by runtime.GOOS.
func Find(system string, env home.Env) (*Service, error) {
	h, err := home.Find(env)
	if err != nil {
		return nil, err
	}
	user := env.Get("HOME")
	if !filepath.IsAbs(user) {
		return nil, errors.New("cannot tell where your services are kept: set HOME")
	}
	if system == "darwin" {
		return &Service{filepath.Join(user, "Library", "LaunchAgents", label+".plist"), h, launchd{env}}, nil
	}
	config := env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(config) {
		config = filepath.Join(user, ".config")
	}
	return &Service{filepath.Join(config, "systemd", "user", unitName), h, systemd{env}}, nil
}

// EnvFile holds the service's environment, secrets included.
func (s *Service) EnvFile() string { return envFile(s.home.State) }

func envFile(state string) string { return filepath.Join(state, "service.env") }

// Write writes the service's files, for the command argv. It returns the names of the
// variables that it kept from an earlier install because env says nothing of them.
func (s *Service) Write(argv []string, env home.Env) (kept []string, err error) {
	for _, word := range append([]string{s.home.State}, argv...) {
		if strings.ContainsFunc(word, unicode.IsControl) || !utf8.ValidString(word) {
			return nil, fmt.Errorf("a service cannot name the path %q; use one without control characters", word)
		}
	}
	switch state, err := s.installedFor(); {
	case err != nil:
		return nil, err
	case state != "" && state != s.home.State:
		return nil, fmt.Errorf("the service is installed for another home, %s; run `reviewloop service uninstall` first", state)
	}
	earlier, err := os.ReadFile(s.EnvFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, kept, err := renderEnv(env, string(earlier))
	if err != nil {
		return nil, err
	}
	if err := replaceFile(s.EnvFile(), text, 0o600); err != nil {
		return nil, err
	}
	return kept, replaceFile(s.File, s.manager.render(argv, s.home.State), 0o644)
}

// Start starts or restarts the service, now and at every login.
func (s *Service) Start(ctx context.Context) error {
	if err := s.manager.reach(ctx); err != nil {
		return err
	}
	return s.manager.start(ctx, s.File)
}

// ByHand is a shell line that runs argv as the service would.
func (s *Service) ByHand(argv []string) string { return shellLine(withEnvFile(s.EnvFile(), argv)) }

// Uninstall stops the service and removes its files. With ErrNoManager they are removed all the same.
func (s *Service) Uninstall(ctx context.Context) (removed []string, err error) {
	state, err := s.installedFor()
	if err != nil {
		return nil, err
	}
	var unreached error
	files := []string{s.EnvFile()} // The unit may have been deleted by hand.
	if state != "" {
		files = []string{envFile(state), s.File}
		if unreached = s.manager.reach(ctx); unreached == nil {
			if err := s.manager.stop(ctx); err != nil {
				return nil, err
			}
		}
		defer s.manager.forget(ctx, s.File)
	}
	for _, file := range files {
		if err := os.Remove(file); err == nil {
			removed = append(removed, file)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return removed, err
		}
	}
	return removed, unreached
}

// Status asks the manager, if the service is installed. What the files say is returned even with an error.
func (s *Service) Status(ctx context.Context) (status Status, err error) {
	state, err := s.installedFor()
	if err != nil || state == "" {
		return Status{File: s.File}, err
	}
	if err = s.manager.reach(ctx); err == nil {
		status, err = s.manager.inspect(ctx)
	}
	status.Installed, status.File, status.Home, status.Logs = true, s.File, state, s.manager.logs(state)
	return status, err
}

const markPrefix = "Written by `reviewloop service install` for "

var markPattern = regexp.MustCompile(markPrefix + `(\S+)`)

// mark tells our file from anyone else's. It fits in a comment of either format.
func mark(state string) string {
	return markPrefix + strings.ReplaceAll((&url.URL{Path: state}).EscapedPath(), "--", "%2D%2D") + " and replaced by the next."
}

// installedFor returns the state folder that File was written for, or "" if there is no File.
func (s *Service) installedFor() (string, error) {
	if _, err := os.Lstat(s.File); errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	text, err := os.ReadFile(s.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if found := markPattern.FindSubmatch(text); found != nil {
		return url.PathUnescape(string(found[1]))
	}
	return "", fmt.Errorf("%s was not written by reviewloop and is left alone; move it away to let reviewloop manage the service", s.File)
}

func replaceFile(path, text string, mode fs.FileMode) error {
	if err := home.WriteFile(path, []byte(text), mode); err != nil {
		return fmt.Errorf("cannot write %s: %w; make its folder writable, or free some space", path, err)
	}
	return nil
}

// control runs a manager's command. Stopping a unit may take systemd 90 seconds.
func control(ctx context.Context, env home.Env, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env, command.WaitDelay = env, time.Second
	out, err := command.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		err = errors.New(safetext.Line(string(failed.Stderr), 300))
	}
	if err != nil {
		return "", fmt.Errorf("`%s` failed: %w", shellLine(argv), err)
	}
	return string(out), nil
}

// field returns the first value that out gives for name, on a line of the form "name=value" or "name = value".
func field(out, name string) string {
	for line := range strings.Lines(out) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func shellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = word
		if word == "" || strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_./@+=,-") != "" {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
