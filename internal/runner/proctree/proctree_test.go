package proctree

import (
	"crypto/rand"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestMembers(t *testing.T) {
	const self = 50
	table := []process{
		{pid: 1, session: 1},
		{pid: 10, parent: 1, session: 10},  // a person's shell
		{pid: 11, parent: 10, session: 10}, // their editor
		{pid: 12, parent: 10, session: 10}, // a marked process in their terminal
		{pid: 21, parent: 1, session: 20},  // marked, in the session of a dead supervisor
		{pid: 22, parent: 1, session: 20},  // an orphan in that session
		{pid: 23, parent: 22, session: 23}, // its child, in a session of its own
		{pid: 24, parent: 1, session: 23},  // an orphan of that child
		{pid: 25, parent: 21, session: 20, zombie: true},
		{pid: 31, parent: 1, session: 30}, // someone else's daemon
		{pid: self, parent: 1, session: self},
		{pid: 51, parent: self, session: self},
		{pid: 52, parent: self, session: 52},
	}
	for _, c := range []struct {
		tree         Tree
		marked, want []int
	}{
		{},
		{marked: []int{21}, want: []int{21, 22, 23, 24}},
		{marked: []int{12}, want: []int{12}},
		{tree: Tree{Ours: true}, want: []int{51, 52}},
		{tree: Tree{Ours: true, Spare: 51}, want: []int{52}},
	} {
		var got []int
		for _, p := range c.tree.members(table, self, func(p process) bool { return slices.Contains(c.marked, p.pid) }) {
			got = append(got, p.pid)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v with %v marked: got %v, want %v", c.tree, c.marked, got, c.want)
		}
	}
}

// sleeper returns once the process runs with the marker.
func sleeper(t *testing.T, marker string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("sleep", "100")
	cmd.Env, cmd.SysProcAttr = []string{marker}, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	for range 1000 {
		if slices.Contains(environment(cmd.Process.Pid), marker) {
			break
		}
		time.Sleep(pollInterval)
	}
	return cmd
}

func endedBy(cmd *exec.Cmd) syscall.Signal {
	_, _ = cmd.Process.Signal(syscall.SIGKILL), cmd.Wait()
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal()
}

func TestEndAsksFirstAndMatchesTheWholeMarker(t *testing.T) {
	marker := "JOB=" + rand.Text()
	ours, theirs := sleeper(t, marker), sleeper(t, marker+"2")
	if err := (Tree{Marker: marker}).End(time.Minute); err != nil {
		t.Fatal(err)
	}
	if ours, theirs := endedBy(ours), endedBy(theirs); ours != syscall.SIGTERM || theirs != syscall.SIGKILL {
		t.Errorf("ours was %v, theirs %v", ours, theirs)
	}
}

func TestAReusedPIDIsNotSignalled(t *testing.T) {
	cmd := sleeper(t, "JOB=other")
	earlier, ok := lookup(cmd.Process.Pid)
	earlier.started--
	earlier.signal(syscall.SIGTERM)
	if got := endedBy(cmd); !ok || got != syscall.SIGKILL {
		t.Errorf("found %v, %v", ok, got)
	}
}
