// Package workers tells the stories of dispatches that run on other machines, through a real Temporal server.
package workers

import (
	"encoding/base64"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/devserver"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type (
	keys   = world.Keys
	script = fixtures.AgentScript
)

// story is a world in auto mode whose operator has no agent of its own.
type story struct {
	*world.World
	server *devserver.Server
	// head is where the first pull request's branch began.
	head string
}

// prepare leaves the server for the story to start.
func prepare(t *testing.T, policy keys) story {
	t.Helper()
	w := world.New(t)
	s := story{w, devserver.New(t), w.PR.Head()}
	s.operatorPolicy(policy)
	return s
}

func begin(t *testing.T, policy keys) story {
	t.Helper()
	s := prepare(t, policy)
	s.server.Start()
	return s
}

func (s story) operatorPolicy(policy keys) {
	// One attempt, so that an attempt that is counted shows as a held item.
	all := world.Temporal(s.server.Address, keys{"agent.command": []string{"no-such-agent"}, "feedback.max_attempts": 1})
	maps.Copy(all, policy)
	s.Auto(all)
}

func (s story) worker(machine string, policy keys) *world.Process {
	s.T.Helper()
	return s.StartWorker(machine, world.Temporal(s.server.Address, policy))
}

// atWork returns the agent's start of that number, from 1, once it has made its edit.
func (s story) atWork(number int) fixtures.AgentCall {
	s.T.Helper()
	s.Until("the agent's edit", func() bool {
		calls := s.Agent.Calls()
		return len(calls) >= number && read(calls[number-1].Dir, "fix.txt") != ""
	})
	return s.Agent.Calls()[number-1]
}

// fixedOnce waits for the reply, and ends the story unless the one commit that was pushed is that agent's.
func (s story) fixedOnce(by fixtures.AgentCall) {
	s.T.Helper()
	s.Until("the reply", func() bool { return len(s.PR.Posted()) > 0 })
	s.Equal(s.Statuses(), "addressed")
	s.Equal(s.PR.Git("rev-list", s.head+".."+s.PR.Head()), s.PR.Head())
	s.Contains(s.PR.Git("show", s.PR.Head()+":fix.txt")+"\n", "-"+strconv.Itoa(by.PIDs[0])+"\n")
	s.Equal(len(s.PR.Posted()), 1)
	s.Contains(s.PR.Posted()[0].Body, s.PR.Head())
}

func (s story) untilEnded(call fixtures.AgentCall) {
	s.T.Helper()
	s.Until("the agent to end", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(call.PIDs[0])).Output()
		return len(state) == 0 || strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
	})
}

func (s story) dispatchID() string {
	return regexp.MustCompile(`Dispatch ([\w-]+)`).FindStringSubmatch(s.Do("logs", world.Run))[1]
}

// payloads returns all that the server has stored of a workflow, decoded.
func (s story) payloads(id string) (all string) {
	s.T.Helper()
	history, err := s.server.Ask("workflow", "show", "--workflow-id", id, "--output", "json", "--no-json-shorthand-payloads")
	s.Check(err)
	for _, match := range regexp.MustCompile(`"data": ?"([^"]+)"`).FindAllStringSubmatch(history, -1) {
		data, err := base64.StdEncoding.DecodeString(match[1])
		s.Check(err)
		all += string(data) + "\n"
	}
	return all
}

// read returns a file's text, or "" if it is missing.
func read(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return string(data)
}
