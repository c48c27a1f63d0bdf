package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	defaultCommandTimeout = 30 * time.Second
	// A child left running may hold stderr open for ever.
	pipeGrace = 500 * time.Millisecond
	maxStderr = 8 << 10
)

// Command is a program that receives each alert. No shell reads Argv.
type Command struct {
	Argv []string
	// Env is the program's whole environment. Nil means that of this process.
	Env []string
	// Secrets are redacted from what the program says.
	Secrets []string
	// Timeout ends the program's process group. Zero means 30 seconds.
	Timeout time.Duration
}

// Send runs the program with the alert on its stdin, as one line of JSON. Every
// error is a *Failure.
func (c Command) Send(ctx context.Context, a feedback.Alert) error {
	if len(c.Argv) == 0 {
		return &Failure{SinkBroken: true, Message: "alerts.command is empty: list a program and its arguments"}
	}
	event, err := json.Marshal(struct {
		Event string `json:"event"`
		feedback.Alert
	}{"alert", a})
	if err != nil {
		return &Failure{Permanent: true, Message: "the alert cannot be encoded for alerts.command: " + err.Error()}
	}
	if c.Timeout <= 0 {
		c.Timeout = defaultCommandTimeout
	}
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()

	var stderr headBuffer
	cmd := exec.CommandContext(limited, c.Argv[0], c.Argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stderr = c.Env, bytes.NewReader(append(event, '\n')), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = pipeGrace
	err = cmd.Run()

	name := fmt.Sprintf("the alert command %q", c.Argv[0])
	switch {
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil
	case ctx.Err() != nil:
		return &Failure{Message: name + " was interrupted"}
	case limited.Err() != nil:
		return &Failure{Message: fmt.Sprintf("%s did not end within %s%s: make it return sooner, or change alerts.command", name, c.Timeout, stderr.quoted(c.Secrets))}
	case cmd.Process == nil:
		return &Failure{SinkBroken: cannotRun(err), Message: fmt.Sprintf("%s did not start (%v): install it, or correct alerts.command, which is a list of arguments and no shell line", name, err)}
	}
	return &Failure{Message: fmt.Sprintf("%s failed (%v)%s: mend it, or change alerts.command", name, err, stderr.quoted(c.Secrets))}
}

func cannotRun(err error) bool {
	_, notFound := errors.AsType[*exec.Error](err)
	return notFound || errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.ENOEXEC)
}

// headBuffer keeps the start of a stream and discards the rest.
type headBuffer []byte

func (b *headBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxStderr-len(*b))]...)
	return len(p), nil
}

func (b *headBuffer) quoted(secrets []string) string {
	text := safetext.RedactedLine(string(*b), 500, secrets...)
	if text == "" {
		return ""
	}
	return ", saying “" + text + "”"
}
