package doctor

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

// sshAgent only warns: whether git needs the agent shows in the checks of git and the repositories.
func (e *exam) sshAgent(ctx context.Context) []Result {
	socket := e.Env.Get("SSH_AUTH_SOCK")
	if socket == "" {
		return found(Skipped, "SSH_AUTH_SOCK is not set")
	}
	switch keys, err := countKeys(ctx, socket); {
	case err != nil:
		return found(Warning, "nothing answers at %s: if git uses SSH, start your agent and point SSH_AUTH_SOCK at it", socket)
	case keys == 0:
		return found(Warning, "%s holds no key: if git uses SSH, run `ssh-add`", socket)
	default:
		return found(OK, "%s holds %s", socket, feedback.Count(int(keys), "key"))
	}
}

func countKeys(ctx context.Context, socket string) (uint32, error) {
	const requestIdentities, identitiesAnswer = 11, 12
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write([]byte{0, 0, 0, 1, requestIdentities}); err != nil {
		return 0, err
	}
	var answer [9]byte // The length, the type and the count.
	if _, err := io.ReadFull(conn, answer[:]); err != nil || answer[4] != identitiesAnswer {
		return 0, errors.New("no SSH agent's answer")
	}
	return binary.BigEndian.Uint32(answer[5:]), nil
}

// allSettings returns the main settings, and those of each override.
func (e *exam) allSettings() []policy.Settings {
	all := []policy.Settings{{Agent: e.policy.Agent, Runner: e.policy.Runner}}
	for _, override := range e.policy.Repos {
		all = append(all, e.policy.For(override.Repo))
	}
	return all
}

// placedAgent is an agent as it is in force in the repositories of one entry under repos, or with no repo in all others.
type placedAgent struct {
	policy.NamedAgent
	repo   string
	remote bool
}

// placeOf words where in the policy an agent is.
func placeOf(name, repo string) string {
	switch {
	case name == policy.DefaultAgent && repo == "":
		return "by default"
	case name == policy.DefaultAgent:
		return "for " + repo
	case repo == "":
		return "for the agent " + name
	}
	return "for the agent " + name + " in " + repo
}

// placedAgents returns every agent of every repository, the main default one first.
func (e *exam) placedAgents() (agents []placedAgent) {
	repos := []string{""} // No entry matches this name.
	for _, override := range e.policy.Repos {
		repos = append(repos, override.Repo)
	}
	for _, repo := range repos {
		for _, named := range e.policy.AgentsFor(repo) {
			agents = append(agents, placedAgent{named, repo, e.policy.For(repo).Runner.Remote()})
		}
	}
	return agents
}

// allAgents returns the agents that run on this machine.
func (e *exam) allAgents() (agents []policy.NamedAgent) {
	for _, placed := range e.placedAgents() {
		if !placed.remote {
			agents = append(agents, placed.NamedAgent)
		}
	}
	return agents
}

// path looks for the programs that the policy's shell lines and alert command start with.
func (e *exam) path(ctx context.Context) (results []Result) {
	if e.policy == nil {
		return needsPolicy()
	}
	var programs []string
	for _, settings := range e.allAgents() {
		for _, line := range slices.Concat(settings.Setup, settings.Verify) {
			// Anything but a bare name is the shell's to work out, or lies in the worktree.
			if words := strings.Fields(line); len(words) > 0 && !strings.ContainsAny(words[0], "/=$`'\"\\(){}<>|&;#*?~") {
				programs = append(programs, words[0])
			}
		}
	}
	if command := e.policy.Alerts.Command; len(command) > 0 && !strings.HasPrefix(command[0], ".") {
		programs = append(programs, command[0])
	}
	slices.Sort(programs)
	for _, program := range slices.Compact(programs) {
		if _, _, err := execute(ctx, e.Env, []string{"/bin/sh", "-c", `command -v -- "$0"`, program}); err != nil {
			results = append(results, found(Warning, "the policy runs %s, which is not on %s: install it, or add its folder to PATH", program, e.Env.Get("PATH"))...)
		}
	}
	if results == nil {
		return found(OK, "%s", e.Env.Get("PATH"))
	}
	return results
}

// execute runs a command with no terminal, in an empty folder, so that no project's settings apply.
func execute(ctx context.Context, env, argv []string) (stdout, stderr string, err error) {
	dir, err := os.MkdirTemp("", "reviewloop-doctor-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(dir)
	var out, complaints bytes.Buffer
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = dir, env, &out, &complaints
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err = command.Run()
	return out.String(), complaints.String(), err
}

const leftToOperator = "left to the running operator"

func (e *exam) webhook() string {
	return strings.TrimSpace(e.Env.Get(e.policy.Alerts.Slack.WebhookURLEnv))
}

func (e *exam) slack(ctx context.Context) []Result {
	if e.policy == nil {
		return needsPolicy()
	}
	variable, webhook := e.policy.Alerts.Slack.WebhookURLEnv, e.webhook()
	switch {
	case e.operated && e.SendTest:
		return found(Skipped, leftToOperator)
	case webhook == "" && e.SendTest:
		return found(Failed, "%s is not set: set it to the URL of an incoming webhook", variable)
	case webhook == "" && e.HasSlack:
		return found(Warning, "%s is set in your shell but not here, so no alert reaches Slack: set it", variable)
	case webhook == "":
		return found(Skipped, "%s is not set", variable)
	case !strings.HasPrefix(webhook, "https://") && !strings.HasPrefix(webhook, "http://"):
		return found(Failed, "%s is not a URL: set it to that of an incoming webhook", variable)
	case !e.SendTest:
		return found(OK, "%s is set; --send-test tries it", variable)
	}
	test := feedback.Alert{Time: e.Now(), Intent: string(intents.Noop), Message: "This is a test from reviewloop doctor. Alerts will arrive here."}
	if err := (alert.Slack{URL: webhook}).Send(ctx, []feedback.Alert{test}); err != nil {
		return found(Failed, "%v", err)
	}
	return found(OK, "a test message was delivered")
}
