// Package proctree finds and ends every process that a job started, and no other.
package proctree

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	// killPatience bounds the wait for a process that SIGKILL does not end, such as another user's.
	killPatience = 10 * time.Second
)

// process is one row of the process table. Its pid and start time together identify it.
type process struct {
	pid, parent, session int
	started              int64
	zombie               bool
}

// Tree describes the processes of one job.
type Tree struct {
	// Marker is a NAME=VALUE entry, unique to the job, that its processes inherit.
	Marker string
	// Ours says that everything below the calling process belongs to the job.
	Ours bool
	// Spare is a pid to leave alone. The calling process is always spared.
	Spare int
}

// End asks the processes to exit, kills those that remain after grace, and returns when none is left.
func (t Tree) End(grace time.Duration) error {
	type identity struct{ pid, started int64 }
	asked := map[identity]bool{}
	// A process stays known after the parent that tied it to the job has exited.
	known := func(p process) bool { return asked[identity{int64(p.pid), p.started}] }
	for begun := time.Now(); ; time.Sleep(pollInterval) {
		table, err := list()
		if err != nil {
			return fmt.Errorf("list processes: %w", err)
		}
		left := t.members(table, os.Getpid(), func(p process) bool { return known(p) || t.marks(p) })
		waited := time.Since(begun)
		if len(left) == 0 {
			return nil
		}
		if waited > grace+killPatience {
			return fmt.Errorf("process %d cannot be ended", left[0].pid)
		}
		for _, p := range left {
			if waited >= grace {
				p.signal(syscall.SIGKILL)
			} else if !known(p) {
				p.signal(syscall.SIGTERM)
				p.signal(syscall.SIGCONT)
			}
			asked[identity{int64(p.pid), p.started}] = true
		}
	}
}

func (t Tree) marks(p process) bool {
	return t.Marker != "" && slices.Contains(environment(p.pid), t.Marker)
}

// members picks the marked processes, their descendants and the rest of their sessions.
// A session counts only when its leader is a member or gone, so nobody's terminal is taken for one.
func (t Tree) members(table []process, self int, marked func(process) bool) []process {
	alive, in := map[int]bool{}, map[int]bool{}
	for _, p := range table {
		alive[p.pid] = !p.zombie
		in[p.pid] = !p.zombie && marked(p) || t.Ours && p.pid == self
	}
	sessions := map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range table {
			if !in[p.pid] && (in[p.parent] || sessions[p.session]) {
				in[p.pid], grown = true, true
			}
			if in[p.pid] && p.session > 1 && !sessions[p.session] && (in[p.session] || !alive[p.session]) {
				sessions[p.session], grown = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(table), func(p process) bool {
		return !in[p.pid] || p.zombie || p.pid == self || p.pid == t.Spare
	})
}

// signal checks the start time after taking a handle, so a reused pid is not hit.
func (p process) signal(sig syscall.Signal) {
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := lookup(p.pid); ok && now.started == p.started {
		_ = handle.Signal(sig) // End looks again, and reports a survivor.
	}
}

// Reap collects adopted children that have exited, except those that someone else waits for.
func Reap(except ...int) {
	table, _ := list() // A zombie that is missed now is collected by the next call.
	for _, p := range table {
		if p.zombie && p.parent == os.Getpid() && !slices.Contains(except, p.pid) {
			_, _ = syscall.Wait4(p.pid, nil, syscall.WNOHANG, nil)
		}
	}
}
