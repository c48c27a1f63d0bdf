package runner_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
)

// failAfter puts a gateway before the model, which passes so many requests on and lets fail answer the rest.
func (c *cli) failAfter(requests int64, fail http.HandlerFunc) (undo func()) {
	address := regexp.MustCompile(`HTTPS_PROXY=(\S+)`).FindStringSubmatch(strings.Join(c.env, " "))[1]
	model, err := url.Parse(address)
	c.must(err)
	var seen atomic.Int64
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || seen.Add(1) <= requests {
			httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		fail(w, r)
	}))
	point := func(from, to string) {
		for _, name := range []string{".claude/settings.json", ".codex/config.toml"} {
			c.editSettings(name, func(s string) string { return strings.ReplaceAll(s, from, to) })
		}
	}
	point(address, gateway.URL)
	return func() {
		gateway.Close()
		point(gateway.URL, address)
	}
}

func refusing(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"type":"error","error":{"message":"not now"}}`, status)
	}
}

func TestARealAgentThatLosesItsProviderKeepsItsWork(t *testing.T) {
	const down, plan = "overloaded or cannot be reached", "does not include"
	cutOff := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: message_start\n", `data: {"type":"message_start","message":{"id":"m","role":"assistant","content":[],"usage":{}}}`, "\n\n")
	}
	eachCLI(t, nil, func(c *cli) {
		for name, failure := range map[string]struct {
			answer http.HandlerFunc
			reason string
		}{
			"500": {refusing(500), down}, "502": {refusing(502), down}, "529": {refusing(529), down}, "cut off": {cutOff, down},
			"dropped": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, down},
			"403":     {refusing(403), plan}, "404": {refusing(404), plan},
		} {
			undo := c.failAfter(1, failure.answer)
			job := c.job(c.edit(c.tree.Dir() + "/fix.txt"))
			got := c.run(job)
			undo()
			if got.Limit == nil || got.Limit.Backoff == 0 {
				c.Fatalf("%s: %+v\n%s", name, got, c.log(job))
			}
			c.contains(got.Limit.Reason, failure.reason)
			c.keptTheWork(got)
		}
	})
}

func TestARealAgentJudgesItsFlagsWithoutAModel(t *testing.T) {
	eachCLI(t, nil, func(c *cli) {
		check := func(args ...string) error {
			task := feedback.AgentTask{Kind: c.kind, Args: args, Model: "m", Questions: []string{"true"}, AskPermission: true, SelfReview: true, BudgetUSD: 1}
			return agent.CheckFlags(task, c.env, func(argv []string) (string, string, error) {
				command := exec.Command(argv[0], argv[1:]...)
				command.Dir, command.Env = c.home, c.env
				out, err := command.CombinedOutput()
				return "", string(out), err
			})
		}
		c.must(check())
		c.must(check("--", "a prompt"))
		c.contains(fmt.Sprint(check("--from-the-future")), "too old", "'--from-the-future'", "npm install")

		job := c.job()
		job.Agent.Args = []string{"--from-the-future"}
		if got := c.run(job); got.Limit == nil || !strings.Contains(got.Limit.Reason, "--from-the-future") || len(c.model.Requests()) > 0 {
			c.Errorf("%+v after %d requests", got, len(c.model.Requests()))
		}
	})
}
