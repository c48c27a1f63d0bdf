package workers

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestALargeFixTravelsInPieces(t *testing.T) {
	s := begin(t, keys{"feedback.publish": "ask"})
	s.worker("one", nil)
	s.Comment("Add the data.")
	s.Agent.Script(script{Shell: "head -c 8000000 /dev/urandom > data.bin"})
	s.Tick()
	s.Do("publish", world.Run)
	s.fixedOnce(s.atWork(1))
	s.Equal(s.PR.Git("cat-file", "-s", s.PR.Head()+":data.bin"), "8000000")
}

func TestWorkThatCannotTravelIsHeldAfterOneRun(t *testing.T) {
	s := begin(t, keys{"feedback.max_attempts": 3})
	s.Env = append(s.Env, "REGISTRY_TOKEN=dummy-registry-token")
	s.worker("one", nil)
	for i, c := range []struct{ shell, reason string }{
		{"head -c 8400000 /dev/urandom > data.bin", "larger than the limit of 8 MiB"},
		{"printf 'version https://git-lfs.github.com/spec/v1\\nsize 1\\n' > a.bin", "Git LFS"},
		{"echo $REGISTRY_TOKEN > debug.txt", "the worker's secrets"},
	} {
		comment := s.Comment("Add the data.")
		s.Agent.Script(script{Shell: c.shell})
		s.Tick()
		item := s.Item(comment)
		s.Equal([]any{string(item.Status), len(s.Agent.Calls()), s.PR.Head()}, []any{"held", i + 1, s.head})
		s.Contains(item.Reason, c.reason, "kept on the worker", "refs/reviewloop/backup/")
	}
}

func TestAWorkersAgentThatLosesItsProviderCostsNoAttempt(t *testing.T) {
	s := begin(t, nil)
	claude := filepath.Join(s.Dir, "claude")
	play := func(lines string) { s.Check(os.WriteFile(claude, []byte("#!/bin/sh\n"+lines), 0o700)) }
	play("echo half > fix.txt\n" + `echo '{"type":"assistant","error":"server_error"}'` + "\nexit 1\n")
	s.worker("one", keys{"agent.kind": "claude", "agent.command": []string{claude}})
	s.Comment("Rename this.")
	s.Equal(s.Tick(), []string{})
	status := s.Status()
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"new", s.head})
	s.Contains(status.Pause.Reason, "overloaded")
	s.Contains(status.Runs[0].LastDispatch, "the work is kept as refs/reviewloop/backup/")

	play("echo \"error: unknown option '--restricted'\" >&2\nexit 1\n")
	s.Do("resume")
	s.Equal(s.Tick(), []string{"escalate_blocked"})
	s.Contains(s.Status().Pause.Reason, "too old", "--restricted", "npm install")

	play("echo whole > fix.txt\n" + `echo '{"type":"result","structured_output":{"items":[{"id":1,"outcome":"fixed","reply":"Done."}]}}'` + "\n")
	s.Do("resume")
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
}
