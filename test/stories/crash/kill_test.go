package crash_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// aim is whom to kill and when: as soon as the sign changes, or at a random moment if there is none.
type aim struct {
	supervisor bool
	moment     string
	sign       func() string
	// manner is that of a task that brings the moment about, if most do not.
	manner string
}

const atRandom = "at a random moment"

func (s *storm) allAims() []aim {
	return append(s.pushAndReplyAims(), []aim{
		{moment: atRandom},
		{moment: "after a claim", sign: s.lastClaim},
		{moment: "after an agent's exit", sign: s.mark("exited")},
		{moment: "during verify", sign: s.mark("verifying")},
		{moment: "during a repair round", sign: s.mark("repairing"), manner: "tricky"},
		{moment: "during inspection", sign: s.mark("inspecting")},
		{supervisor: true, moment: atRandom},
		{supervisor: true, moment: "while its agent works", sign: s.mark("started")},
		{supervisor: true, moment: "after its agent's exit", sign: s.mark("exited")},
		{supervisor: true, moment: "during verify", sign: s.mark("verifying")},
		{supervisor: true, moment: "during a repair round", sign: s.mark("repairing"), manner: "tricky"},
	}...)
}

func (s *storm) pushAndReplyAims() []aim {
	return []aim{
		{moment: "with a push on its way", sign: func() string { return fmt.Sprint(s.git.pushesSent.Load()) }},
		{moment: "after a push landed", sign: func() string { return fmt.Sprint(s.git.pushesLanded.Load()) }},
		{moment: "after a reply landed", sign: s.replyCount},
	}
}

// markInspections puts a git on the product's PATH that leaves a mark when it reads through the sealed repository.
func (s *storm) markInspections() {
	git, err := exec.LookPath("git")
	wrapper := s.WriteFile("wrapped/git", fmt.Sprintf(`#!/bin/sh
case "$GIT_DIR $*" in */sealed/*) echo $$ >%q ;; esac
exec %q "$@"
`, filepath.Join(s.records, "inspecting"), git))
	s.Check(errors.Join(err, os.Chmod(wrapper, 0o700)))
	s.Env = append(s.Env, "PATH="+filepath.Dir(wrapper)+":"+os.Getenv("PATH"))
}

func (s *storm) lastClaim() string {
	info, err := os.Stat(filepath.Join(s.Home, "jobs"))
	if err != nil {
		return ""
	}
	return info.ModTime().String()
}

// mark reads what the last agent or verify line to get there wrote: its supervisor's pid, and its own.
func (s *storm) mark(name string) func() string {
	return func() string {
		text, _ := os.ReadFile(filepath.Join(s.records, name)) // Absent at first.
		return string(text)
	}
}

func (s *storm) replyCount() string {
	count := 0
	for _, pr := range s.prs {
		count += len(pr.Posted())
	}
	return strconv.Itoa(count)
}

// rage goes through the aims in a shuffled order, again and again, until so many kills have hit.
// An aim that misses goes to the back of the line. The operator is left dead.
func (s *storm) rage(kills int) {
	s.operator = s.Start("operator")
	s.Until("the first dispatch", func() bool { return s.mark("started")() != "" })
	defer s.killOperator()
	defer s.user.join()()
	var aims []aim
	for misses := 0; kills > 0; aims = aims[1:] {
		if len(aims) == 0 {
			aims = s.allAims()
			s.aims.Shuffle(len(aims), func(i, j int) { aims[i], aims[j] = aims[j], aims[i] })
		}
		s.stir()
		if s.strike(aims[0]) {
			kills, misses = kills-1, 0
		} else if aims, misses = append(aims, aims[0]), misses+1; misses == maxMisses {
			s.T.Errorf("no kill hit in %d tries, the last of them %s", misses, aims[0].moment)
			return
		}
	}
	s.meetEveryKind()
}

const maxMisses = 20

// strike reports whether it killed.
func (s *storm) strike(a aim) bool {
	delay := pick(s.aims, 0, 0, time.Duration(s.aims.IntN(20)), time.Duration(s.aims.IntN(150))) * time.Millisecond
	anyTime := time.Duration(s.aims.IntN(1000)) * time.Millisecond
	downtime := pick(s.aims, 0, 0, 0, time.Duration(s.aims.IntN(500))) * time.Millisecond
	var sign string
	if a.sign == nil {
		delay = anyTime
	} else if sign = s.await(a); sign == "" {
		return false
	}
	time.Sleep(delay)

	victim := "the operator"
	if a.supervisor {
		victim = "a supervisor"
		if pid, _, _ := strings.Cut(sign, " "); !s.killSupervisor(pid) {
			return false
		}
	} else {
		s.killOperator()
		time.Sleep(downtime)
		s.operator = s.Start("operator")
	}
	s.counts.kill(victim, a.moment)
	return true
}

// await returns the sign's next value, or "" if none comes soon.
func (s *storm) await(a aim) string {
	before := a.sign()
	if a.manner != "" {
		s.openBotThread(pick(s.events, s.prs...), a.manner)
	}
	idle, giveUp := time.After(2*time.Second), time.After(6*time.Second)
	for {
		select {
		case <-idle:
			s.comment() // The operator may have run out of work.
		case <-giveUp:
			return ""
		case <-time.After(2 * time.Millisecond):
		}
		if now := a.sign(); now != before && now != "" {
			return now
		}
	}
}

func (s *storm) killOperator() {
	if s.operator.Ended() {
		s.T.Errorf("the operator ended by itself (%s):\n%s", s.operator.ProcessState, s.operator.Err())
	}
	s.operator.Kill()
}

// killSupervisor kills the supervisor with this pid, or any for "". It reports whether there was one.
func (s *storm) killSupervisor(pid string) bool {
	jobs, _ := os.ReadDir(filepath.Join(s.Home, "jobs")) // Absent at first.
	for _, job := range slices.Backward(jobs) {
		folder := filepath.Join(s.Home, "jobs", job.Name())
		if _, err := os.Stat(filepath.Join(folder, "result.json")); err == nil {
			continue
		}
		var state struct{ Data struct{ PID int } }
		text, err := os.ReadFile(filepath.Join(folder, "state.json"))
		if err != nil || json.Unmarshal(text, &state) != nil || pid != "" && pid != strconv.Itoa(state.Data.PID) {
			continue
		}
		if killIfSupervising(state.Data.PID, folder) {
			return true
		}
	}
	return false
}

func killIfSupervising(pid int, folder string) bool {
	// Taken before the look: on Linux the handle cannot pass to another process with the same pid.
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	return strings.HasSuffix(commandLine(pid), " supervise "+folder) && process.Kill() == nil
}

// commandLine is empty for a process that has gone.
func commandLine(pid int) string {
	line, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		line, _ = exec.Command("ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
	}
	return strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))
}
