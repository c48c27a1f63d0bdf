// Package home says where reviewloop keeps its files.
package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Home is one user's, or one REVIEWLOOP_HOME's, set of folders.
type Home struct {
	// Config holds the policy, State the database, jobs and locks, and Data the clones and worktrees.
	Config, State, Data string
}

// Env is an environment in the form of os.Environ.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	value := ""
	for _, pair := range e {
		if rest, ok := strings.CutPrefix(pair, name+"="); ok {
			value = rest
		}
	}
	return value
}

// Values returns the value of each named variable.
func (e Env) Values(names []string) (values []string) {
	for _, name := range names {
		values = append(values, e.Get(name))
	}
	return values
}

// Secrets returns the values of the variables whose names say that they are secret.
func (e Env) Secrets() (secrets []string) {
	for _, pair := range e {
		if name, value, _ := strings.Cut(pair, "="); NamesSecret(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// NamesSecret reports whether the name of a variable or a setting says that its value is secret.
func NamesSecret(name string) bool {
	name = strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	return slices.ContainsFunc([]string{
		"TOKEN", "SECRET", "PASSWORD", "PASSPHRASE", "APIKEY", "API_KEY", "ACCESS_KEY", "PRIVATE_KEY", "SECRET_KEY", "_PAT", "WEBHOOK_URL",
	}, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// Find returns the folders that the environment names. It creates nothing.
func Find(env Env) (Home, error) { return Locate(env.Get) }

// Locate is Find for one who can only look variables up.
func Locate(getenv func(string) string) (Home, error) {
	if dir := getenv("REVIEWLOOP_HOME"); dir != "" {
		dir, err := filepath.Abs(dir)
		return Home{dir, dir, dir}, err
	}
	var missing bool
	xdg := func(name, fallback string) string {
		dir := getenv(name)
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(getenv("HOME"), fallback)
		}
		missing = missing || !filepath.IsAbs(dir)
		return filepath.Join(dir, "reviewloop")
	}
	home := Home{xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_STATE_HOME", ".local/state"), xdg("XDG_DATA_HOME", ".local/share")}
	if missing {
		return Home{}, errors.New("cannot tell where to keep files: set HOME, or REVIEWLOOP_HOME to a folder")
	}
	return home, nil
}

// Create makes the folders that hold state, private to the user.
func (h Home) Create() error {
	for _, dir := range []string{h.Locks(), h.Jobs(), h.Git()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("cannot create reviewloop's folder: %w; make it writable, or set REVIEWLOOP_HOME to another", err)
		}
	}
	return nil
}

// Policy is the policy file.
func (h Home) Policy() string { return filepath.Join(h.Config, "policy.yaml") }

// Database is the SQLite file.
func (h Home) Database() string { return filepath.Join(h.State, "reviewloop.db") }

// Weights is the built-in classifier's weights, if the user has trained any.
func (h Home) Weights() string { return filepath.Join(h.State, "weights.json") }

// Jobs holds a folder for each job.
func (h Home) Jobs() string { return filepath.Join(h.State, "jobs") }

// Git holds the clones and worktrees.
func (h Home) Git() string { return filepath.Join(h.Data, "git") }

// Worker is the home of one of the workers on this machine.
func (h Home) Worker(number int) Home {
	dir := filepath.Join(h.Data, "workers", strconv.Itoa(number))
	return Home{dir, dir, dir}
}

// Locks holds the lock files.
func (h Home) Locks() string { return filepath.Join(h.State, "locks") }

// Lock is the lock file with the given name.
func (h Home) Lock(name string) string { return filepath.Join(h.Locks(), name+".lock") }

// OperatorLock is held by the operator for as long as it runs.
func (h Home) OperatorLock() string { return h.Lock("operator") }

// RunLock is held by whoever starts or settles a dispatch of the run.
func (h Home) RunLock(run int64) string { return h.Lock("run-" + strconv.FormatInt(run, 10)) }

// Socket is where the operator takes questions and answers. Where this path is too long for a socket, it is a link to one.
func (h Home) Socket() string { return filepath.Join(h.State, "socket", "operator.sock") }
