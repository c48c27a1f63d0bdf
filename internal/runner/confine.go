package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox/egress"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// The steps that run the branch's code.
const (
	stepSetup  = "setup"
	stepAgent  = "agent"
	stepVerify = "verify"
)

// lastJobFile, in a run's sandbox folder, names the job that it is removed with.
const lastJobFile = "last-job"

// confinement is a job's sandbox.
type confinement struct {
	*sandbox.Sandbox
	mu sync.Mutex
	// denials are those of the latest command.
	denials []sandbox.Denial
}

func shortHash(text string) string { return fmt.Sprintf("%.10x", sha256.Sum256([]byte(text))) }

func sandboxesBeside(jobs string) string { return filepath.Join(filepath.Dir(jobs), "sandboxes") }

// sandboxName tells apart the runs that share a checkout of the user's.
func (o order) sandboxName() string { return shortHash(o.Job.Worktree + "\n" + o.Job.Run) }

// temp is in /tmp since the job's folder, and TMPDIR, may be too long for a socket. Nobody can guess its name.
func (o order) temp() string { return "/tmp/reviewloop-job-" + shortHash(o.Marker) }

// openSandbox does nothing for a job without one.
func (w *work) openSandbox(ctx context.Context) error {
	settings := w.Job.Sandbox
	if settings == nil {
		return nil
	}
	jobs := filepath.Dir(string(w.folder))
	config := sandbox.Config{
		Executable: w.Supervisor[0], Env: w.env, Worktree: w.Job.Worktree,
		Dir: filepath.Join(sandboxesBeside(jobs), w.sandboxName()), Temp: w.temp(),
		Read: settings.Read, Write: settings.Write, Private: append([]string{jobs, sandboxesBeside(jobs)}, settings.Private...),
		Logins: agent.SettingsDirs(w.env),
	}
	if err := errors.Join(os.Mkdir(config.Temp, 0o700), home.WriteFile(filepath.Join(config.Dir, lastJobFile), []byte(w.Job.ID), 0o600)); err != nil {
		return fmt.Errorf("open the sandbox: %w", err)
	}
	box, err := sandbox.Open(ctx, config)
	if err != nil {
		return fmt.Errorf("open the sandbox: %w", err)
	}
	w.confinement = &confinement{Sandbox: box}
	return nil
}

// removeTemp is for when none of the job's processes is left.
func (o order) removeTemp() {
	if o.Job.Sandbox != nil {
		_ = sandbox.Remove(o.temp()) // What is left there is in nobody's way.
	}
}

// removeSandbox deletes the run's home and caches along with the last job that used them.
func (f folder) removeSandbox() error {
	var o order
	if readable := f.read(orderFile, &o) == nil; !readable || o.Job.Sandbox == nil {
		return nil
	}
	dir := filepath.Join(sandboxesBeside(filepath.Dir(string(f))), o.sandboxName())
	if last, _ := os.ReadFile(filepath.Join(dir, lastJobFile)); len(last) > 0 && string(last) != f.id() {
		return nil
	}
	return sandbox.Remove(dir)
}

// execute runs a process of a step, in the sandbox if the job has one. Its error completes a sentence that starts with the step's name.
func (w *work) execute(ctx context.Context, name string, p agent.Process) error {
	if w.Job.Sandbox == nil {
		return w.executor.run(ctx, p)
	}
	step, err := w.confinedStep(context.WithoutCancel(ctx), name, p)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	if name == stepAgent {
		forwarder, err := w.forwardQuestions()
		if err != nil {
			return fmt.Errorf("could not start: %w", err)
		}
		defer forwarder.Close()
	}
	w.confinement.denials = nil
	command, err := w.confinement.Confine(step)
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	p.Argv, p.Env = command.Argv, command.Env
	err = w.executor.run(ctx, p)
	_ = command.Close() // Nobody is connected any more.
	for _, denial := range w.confinement.Denials(w.log.output()) {
		w.noteDenial(denial)
	}
	return err
}

func (w *work) confinedStep(ctx context.Context, name string, p agent.Process) (step sandbox.Step, err error) {
	step = sandbox.Step{
		Argv: p.Argv, Env: p.Env, ProxyEnv: w.env, Network: egress.Rules{Hosts: w.Job.Sandbox.Hosts, Internet: name == stepSetup},
		Blocked: func(hostPort string) { w.noteDenial(sandbox.Denial{Key: "hosts", Entry: hostPort}) },
	}
	if task := w.Job.Agent; name == stepAgent {
		step.Programs, step.Write = slices.Concat(p.Argv, task.Questions), []string{w.folder.path(scratchDir)}
		step.Network.Hosts = slices.Concat(step.Network.Hosts, egress.ProviderHosts(agent.KindOf(*task), w.env, task.Args...))
		step.ProxyEnv = agent.ProxyEnv(agent.KindOf(*task), w.env)
	} else {
		step.Env = agent.WithoutModelKeys(p.Env)
	}
	step.GitRead, step.GitWrite, err = w.tree().Mounts(ctx)
	return step, err
}

func (w *work) forwardQuestions() (io.Closer, error) {
	operator, err := home.Find(w.env)
	if err != nil {
		return nil, err
	}
	return questions.Forward(home.Home{State: w.temp()}, questions.Client{Home: operator}, w.Job.Run)
}

func (w *work) noteDenial(denial sandbox.Denial) {
	c := w.confinement
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.denials, denial) {
		return
	}
	c.denials = append(c.denials, denial)
	w.log.note("reviewloop: " + sandbox.Describe(denial))
}

// withDenials adds to a reason what the latest command was denied, and shortens the reason to make room.
func (w *work) withDenials(reason string) string {
	const shown, kept = 3, 200
	if w.confinement == nil || len(w.confinement.denials) == 0 {
		return reason
	}
	denials := w.confinement.denials
	advice := w.log.clean(sandbox.Describe(denials[:min(len(denials), shown)]...))
	return oneLine(safetext.Line(reason, max(kept, maxLineRunes-len(advice)-len("; "))) + "; " + advice)
}
