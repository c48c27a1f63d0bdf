package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// formatVersion changes only when an older binary would misread the files. New fields do not change it.
const formatVersion = 1

// sandboxVersion is that of an order with a sandbox, which an older supervisor would run without one.
const sandboxVersion = 2

// The files of a job. A supervisor and an operator of different releases meet here.
const (
	orderFile    = "job.json"     // written by Start
	lockFile     = "lock"         // held from before the supervisor is spawned until it exits
	stateFile    = "state.json"   // exists once the supervisor has got going
	resultFile   = "result.json"  // counts once the lock is free
	stopFile     = "stop"         // asks the supervisor to stop
	recoveryFile = "recover.lock" // held by whoever clears up after a dead supervisor
	logFile      = "log"
	crashFile    = "supervisor.err"
	scratchDir   = "agent"
)

// A remote job has these in place of the order and the state. Its lock is held by whoever awaits it,
// and its recovery lock for the length of each look.
const (
	requestFile = "shipment.json"
	mirrorFile  = "mirror.json"
)

// order is what a supervisor is told.
type order struct {
	Job feedback.Job `json:"job"`
	// Marker is the environment entry by which the job's processes are known.
	Marker     string   `json:"marker"`
	Supervisor []string `json:"supervisor"`
	// SigningEnv is added for the supervisor's own commit only.
	SigningEnv []string `json:"signing_env,omitempty"`
	// Parent is the process that a tethered job ends with.
	Parent int `json:"parent,omitempty"`
}

// state is what someone else needs in order to finish for a dead supervisor.
type state struct {
	// PID is for people. Nothing is ever signalled by it.
	PID int `json:"pid"`
	// Uncommitted is set while the worktree may hold work that no commit has.
	Uncommitted bool   `json:"uncommitted,omitempty"`
	TicketDoc   string `json:"ticket_doc,omitempty"`
	// CommitMessage is the latest that the agent has reported.
	CommitMessage string `json:"commit_message,omitempty"`
	// Leftovers are the files that verify made before a repair round.
	Leftovers []string        `json:"leftovers,omitempty"`
	Result    feedback.Result `json:"result"`
}

type envelope struct {
	Version int `json:"version"`
	Data    any `json:"data"`
}

var errNewerFormat = errors.New("was written by a newer reviewloop: upgrade this one")

// folder is the path of one job's files.
type folder string

func folderOf(dir, id string) (folder, error) {
	if id == "" || id == "." || id == ".." || strings.ContainsAny(id, "/\x00") {
		return "", fmt.Errorf("job id %q is not a file name", id)
	}
	return folder(filepath.Join(dir, id)), nil
}

func (f folder) id() string { return filepath.Base(string(f)) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) has(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// claimed reports whether the job must never be started, or started again.
func (f folder) claimed() bool { return f.has(stateFile) || f.has(resultFile) || f.has(stopFile) }

func (f folder) askToStop() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return os.WriteFile(f.path(stopFile), nil, 0o600)
}

func (f folder) read(name string, into any) error {
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		return err
	}
	file, newest := envelope{Data: into}, formatVersion
	if name == orderFile {
		newest = sandboxVersion
	}
	err = json.Unmarshal(data, &file)
	switch {
	case file.Version > newest:
		return fmt.Errorf("%s %w", f.path(name), errNewerFormat)
	case err != nil:
		return fmt.Errorf("%s is damaged: %w", f.path(name), err)
	case file.Version == 0:
		return fmt.Errorf("%s is damaged: it has no version", f.path(name))
	}
	return nil
}

// write replaces a file atomically and durably. It does not bring back a folder that was removed.
func (f folder) write(name string, value any) error {
	draft, err := renameio.TempFile(string(f), f.path(name))
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	encoder := json.NewEncoder(draft)
	encoder.SetEscapeHTML(false)
	file := envelope{formatVersion, value}
	if o, ok := value.(order); ok && o.Job.Sandbox != nil {
		file.Version = sandboxVersion
	}
	if err := encoder.Encode(file); err != nil {
		return err
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return err
	}
	if dir, err := os.Open(string(f)); err == nil {
		_ = dir.Sync() // Not every file system can.
		_ = dir.Close()
	}
	return nil
}

// tryLock returns nil when someone else holds the lock. The lock lasts while any copy of the descriptor is open.
func (f folder) tryLock(name string, how int) (*os.File, error) {
	file, err := os.OpenFile(f.path(name), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err == nil {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, nil
	}
	return nil, &fs.PathError{Op: "lock", Path: f.path(name), Err: err}
}

// unlock does not rely on Close, since a child between fork and exec shares the descriptor.
func unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	_ = file.Close()
}

// supervised reports whether a supervisor runs, or is about to.
func (f folder) supervised() (bool, error) {
	lock, err := f.tryLock(lockFile, syscall.LOCK_SH)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case lock == nil:
		return true, nil
	}
	unlock(lock)
	return false, nil
}
