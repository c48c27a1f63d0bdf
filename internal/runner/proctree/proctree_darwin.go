package proctree

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Adopt does nothing: macOS has no subreaper, so orphans are found by marker and session alone.
func Adopt() error { return nil }

// ChildAttributes gives a child a process group of its own.
func ChildAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

func list() ([]process, error) {
	rows, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	table := make([]process, len(rows))
	for i := range rows {
		table[i] = fromKernel(&rows[i])
	}
	return table, nil
}

func lookup(pid int) (process, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	return fromKernel(row), true
}

func fromKernel(row *unix.KinfoProc) process {
	const zombie = 5 // SZOMB
	p := process{
		pid:     int(row.Proc.P_pid),
		parent:  int(row.Eproc.Ppid),
		started: row.Proc.P_starttime.Nano(),
		zombie:  row.Proc.P_stat == zombie,
	}
	// A terminal's session is led by root's login, which the table leaves out. It must not look leaderless.
	if session, err := unix.Getsid(p.pid); err == nil && unix.Kill(session, 0) != unix.EPERM {
		p.session = session
	}
	return p
}

func environment(pid int) []string {
	data, _ := unix.SysctlRaw("kern.procargs2", pid) // Unreadable means not ours.
	return strings.Split(string(data), "\x00")
}
