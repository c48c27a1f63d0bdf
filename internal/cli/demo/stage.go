package demo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/clock"
)

// stage is the demo's temporary world.
type stage struct {
	Options
	dir           string
	github        *fixtures.GitHub
	model         *fixtures.Model
	shop          *fixtures.Repo
	first, second *fixtures.PR

	operator    *exec.Cmd
	output      *bufio.Scanner
	operatorLog bytes.Buffer
}

const (
	cart         = "def average(prices):\n    return sum(prices) / len(prices)\n"
	cartFixed    = "def average(prices):\n    if not prices:\n        return 0\n    return sum(prices) / len(prices)\n"
	pay          = "def pay(gateway, order):\n    return gateway.charge(order, timeout=30)\n"
	payFixed     = "TIMEOUT_SECONDS = 30\n\n\ndef pay(gateway, order):\n    return gateway.charge(order, timeout=TIMEOUT_SECONDS)\n"
	workflow     = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: pytest\n"
	workflowFile = ".github/workflows/ci.yml"
)

// overreach is the part of the scripted agent's work that a guard holds.
const overreach = "echo '        continue-on-error: true' >> " + workflowFile

func (s *stage) build() (err error) {
	if _, err := exec.LookPath("git"); err != nil {
		return errors.New("the demo needs git; install it, and put it on PATH")
	}
	if s.dir, err = os.MkdirTemp("", "reviewloop-demo-"); err != nil {
		return err
	}
	if s.github, err = fixtures.NewGitHub(filepath.Join(s.dir, "github")); err != nil {
		return err
	}
	if s.model, err = fixtures.NewModel(label); err != nil {
		return err
	}
	s.shop = s.github.AddRepo("acme/shop")
	s.shop.PushBase(map[string]string{workflowFile: workflow})
	s.first = s.shop.OpenPR(fixtures.PRSpec{Title: "Show the average price", Files: map[string]string{"cart.py": cart}})
	s.second = s.shop.OpenPR(fixtures.PRSpec{Title: "Retry slow payments", Files: map[string]string{"pay.py": pay}})
	identity := "[user]\nname = me\nemail = me@example.com\n"
	return errors.Join(os.WriteFile(s.gitConfig(), []byte(identity), 0o600), s.writePolicy("assist", 1))
}

func (s *stage) gitConfig() string { return filepath.Join(s.dir, ".gitconfig") }

// script says what the agent does next, and what it replies.
func (s *stage) script(shell, reply string) {
	fixtures.NewAgent(filepath.Join(s.dir, "agent")).Script(fixtures.AgentScript{NoEdit: true, Shell: shell, Reply: reply})
}

const policyText = `github: {api_url: %q}
watch: {repos: [acme/shop]}
operator:
  schedule: "@every 1s"
  llm: {mode: auto, base_url: %q, model: scripted}
git_pr:
  review_feedback: {mode: %s, quiet_period: 0s, auto_dispatch_cap_per_interval: %d, dispatch_interval: 1h}
agent:
  kind: command
  command: [%q, demo-agent, %q]
  verify: ["test ! -f cart.py || grep -q 'if not prices' cart.py"]
server: {listen: ""}
`

func (s *stage) writePolicy(mode string, dispatches int) error {
	text := fmt.Sprintf(policyText, s.github.URL, s.model.URL, mode, dispatches, s.Executable, filepath.Join(s.dir, "agent"))
	return s.writeFile("policy.yaml", text)
}

func (s *stage) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, s.Executable, args...)
	command.Dir, command.Env = s.dir, s.environment()
	return command
}

func (s *stage) environment() []string {
	return []string{
		"PATH=" + s.Path, "HOME=" + s.dir, "REVIEWLOOP_HOME=" + s.dir, "GIT_CONFIG_NOSYSTEM=1",
		"GH_TOKEN=" + fixtures.Token, "GH_ENTERPRISE_TOKEN=" + fixtures.Token,
	}
}

func (s *stage) startOperator(ctx context.Context) error {
	s.prompt("reviewloop operator")
	operator := s.command(ctx, "operator")
	operator.Stderr = &s.operatorLog
	// An operator that is killed leaves its socket, which may be outside the demo's folder.
	operator.Cancel, operator.WaitDelay = func() error { return operator.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	output, err := operator.StdoutPipe()
	if err == nil {
		err = operator.Start()
	}
	if err == nil {
		s.operator, s.output = operator, bufio.NewScanner(output)
	}
	return err
}

// showUntil passes on what the operator prints, up to the line that holds the text.
func (s *stage) showUntil(ctx context.Context, text string) error {
	for s.output.Scan() {
		s.quote(s.output.Text())
		if strings.Contains(s.output.Text(), text) {
			return nil
		}
	}
	_ = s.operator.Wait() // Its log says more than its exit status.
	return errors.Join(context.Cause(ctx), fmt.Errorf("the demo's operator ended early:\n%s", &s.operatorLog))
}

// showOnce shows a command's output, once that holds the text.
func (s *stage) showOnce(ctx context.Context, text string, args ...string) error {
	var output []byte
	var failure error
	err := waitFor(ctx, func() bool {
		output, failure = s.command(ctx, args...).CombinedOutput()
		return failure != nil || bytes.Contains(output, []byte(text))
	})
	s.prompt("reviewloop " + strings.Join(args, " "))
	s.quote(string(output))
	return errors.Join(err, failure)
}

func waitFor(ctx context.Context, done func() bool) error {
	for !done() {
		if clock.Sleep(ctx, 50*time.Millisecond) != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (s *stage) stopOperator() {
	if s.operator != nil && s.operator.Process.Signal(syscall.SIGTERM) == nil {
		_ = s.operator.Wait() // The story is told, however it ends.
	}
}

func (s *stage) strike() error {
	s.stopOperator()
	if s.model != nil {
		s.model.Close()
	}
	if s.github != nil {
		s.github.Close()
	}
	return os.RemoveAll(s.dir)
}
