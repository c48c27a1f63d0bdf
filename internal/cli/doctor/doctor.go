// Package doctor checks what the operator needs, and names the remedy for what is missing.
// It changes nothing, at home or on GitHub.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
	"github.com/reviewloop/reviewloop/policy"
)

// Status is how a check came out. Only Failed makes the whole fail.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Skipped Status = "skip"
	Warning Status = "warn"
	Failed  Status = "fail"
)

// Result is one finding. The message of a warning or failure includes the remedy.
type Result struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
}

// Report is all findings. The JSON names are those of `doctor --json`.
type Report struct {
	OK bool `json:"ok"`
	// Shell is what the command itself sees, and Operator what the running operator does, if there is one.
	Shell    []Result `json:"shell"`
	Operator []Result `json:"operator"`
}

// Failures counts the checks that failed.
func (r Report) Failures() int {
	return len(slices.DeleteFunc(slices.Concat(r.Shell, r.Operator), func(r Result) bool { return r.Status != Failed }))
}

// Request is what the user asked for.
type Request struct {
	SendTest bool
	// Timeout bounds each check.
	Timeout time.Duration
	// HasSlack says that the asking shell has a webhook, so that an operator without one is worth a warning.
	HasSlack bool
}

// Doctor examines one home, with one process's environment.
type Doctor struct {
	Home       home.Home
	Env        home.Env
	PolicyFile string
	Now        func() time.Time
}

// exam is one round of checks.
type exam struct {
	Doctor
	Request
	// policy is nil if it is broken.
	policy *policy.Policy
	// operated says that an operator runs, and is asked to make the requests that cost or disturb.
	operated bool
	// token is known once the GitHub checks have ended.
	token string
}

type check func(context.Context) []Result

// Examine runs every check side by side, and has the running operator check its own surroundings.
func (d Doctor) Examine(ctx context.Context, request Request) Report {
	e := &exam{Doctor: d, Request: request, operated: d.operatorRunning()}
	loaded := e.loadPolicy()
	report := Report{Operator: []Result{}}
	var asking sync.WaitGroup
	if e.operated {
		request.HasSlack = e.policy != nil && e.webhook() != ""
		asking.Go(func() { report.Operator = d.ask(ctx, request) })
	}
	report.Shell = e.run(ctx, loaded, e.timed("port", e.port), e.timed("disk", e.disk), e.timed("service", e.service))
	asking.Wait()
	report.OK = report.Failures() == 0
	return report
}

func (d Doctor) operatorRunning() bool { return (&core.Core{Home: d.Home}).OperatorRunning() }

// examineSelf is the operator's part.
func (d Doctor) examineSelf(ctx context.Context, request Request) []Result {
	e := &exam{Doctor: d, Request: request}
	if info, err := os.Stat(d.PolicyFile); err == nil && !info.Mode().IsRegular() {
		return one("policy", Skipped, "the operator read its policy from a pipe, which cannot be read again")
	}
	// The database is the same from anywhere, and a second count of ample quota says nothing.
	return slices.DeleteFunc(e.run(ctx, e.loadPolicy()), func(r Result) bool {
		return r.Check == "database" || r.Check == "layouts" || r.Check == "quota" && r.Status == OK
	})
}

func (e *exam) run(ctx context.Context, loaded []Result, more ...check) []Result {
	checks := []check{
		e.databaseAndGitHub, e.timed("git", e.git), e.timed("ssh agent", e.sshAgent), e.timed("PATH", e.path),
		e.timed("agent", e.agents), e.timed("sandbox", e.sandbox), e.timed("workers", e.workers), e.timed("model", e.model), e.timed("slack", e.slack),
	}
	results := append(loaded, sideBySide(ctx, len(checks)+len(more), append(checks, more...))...)
	secrets := slices.Concat(agent.Credentials(e.Env), e.Env.Secrets(), []string{e.token})
	if e.policy != nil {
		secrets = append(secrets, e.Env.Values(e.policy.SecretEnv())...)
	}
	for i := range results {
		results[i].Check = safetext.Line(results[i].Check, 200)
		results[i].Message = safetext.Terminal(safetext.Redact(results[i].Message, secrets...))
	}
	return results
}

// sideBySide runs so many checks at once, and keeps their order.
func sideBySide(ctx context.Context, atOnce int, checks []check) []Result {
	results, places := make([][]Result, len(checks)), make(chan struct{}, atOnce)
	var running sync.WaitGroup
	for i, run := range checks {
		places <- struct{}{}
		running.Go(func() {
			results[i] = run(ctx)
			<-places
		})
	}
	running.Wait()
	return slices.Concat(results...)
}

// timed bounds a check, and gives its name to the results that have none.
func (e *exam) timed(name string, run check) check {
	return func(ctx context.Context) []Result {
		ctx, cancel := context.WithTimeout(ctx, e.Timeout)
		defer cancel()
		results := run(ctx)
		for i, result := range results {
			results[i].Check = cmp.Or(result.Check, name)
			if ctx.Err() != nil && (result.Status == Failed || result.Status == Warning) {
				results[i].Message = fmt.Sprintf("no answer within %s: check the network and that nothing waits for a password, or raise --timeout", e.Timeout)
			}
		}
		return results
	}
}

func one(name string, status Status, format string, args ...any) []Result {
	return []Result{{name, status, fmt.Sprintf(format, args...)}}
}

func found(status Status, format string, args ...any) []Result {
	return one("", status, format, args...)
}

// needsPolicy stands in for a check that the defaults would aim at the wrong server or agent.
func needsPolicy() []Result { return found(Skipped, "needs a valid policy") }

func (e *exam) loadPolicy() []Result {
	watcher, err := core.WatchPolicy(e.Home, e.PolicyFile, e.Env)
	if err != nil {
		return one("policy", Failed, "%v\nCorrect it, or move it away and run `reviewloop init`.", err)
	}
	e.policy = watcher.Current()
	if err := core.CheckTemplates(e.policy); err != nil {
		return one("policy", Failed, "%v", err)
	}
	file := cmp.Or(e.PolicyFile, e.Home.Policy())
	results := one("policy", OK, "%s, in %s mode", file, e.policy.GitPR.ReviewFeedback.Mode)
	if _, err := os.Stat(file); err != nil {
		results = one("policy", OK, "the defaults, in %s mode; `reviewloop init` writes %s", e.policy.GitPR.ReviewFeedback.Mode, file)
	}
	if !e.policy.GitPR.ReviewFeedback.Enabled {
		results = append(results, one("policy", Warning, "%v", ingest.ErrSwitchedOff)...)
	}
	for _, warning := range e.policy.Warnings() {
		results = append(results, one("policy", Warning, "%s", strings.TrimPrefix(warning, file+": "))...)
	}
	return results
}

// forDispatch is the status of a lack that only a dispatch would feel.
func (e *exam) forDispatch() Status {
	if e.policy != nil && e.policy.GitPR.ReviewFeedback.Mode == policy.Auto {
		return Failed
	}
	return Warning
}
