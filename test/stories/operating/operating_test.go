// Package operating tells the stories of looking after a running operator: metrics, logs, backups and a bad disk.
package operating

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/web"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func get(w *world.World, path, host string) (status int, body string) {
	w.T.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+web.Address(home.Home{State: w.Home})+path, nil)
	w.Check(err)
	request.Host = host
	response, err := new(http.Transport).RoundTrip(request)
	w.Check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.Check(err)
	return response.StatusCode, string(text)
}

func TestARunningOperatorIsWatchedAndBackedUp(t *testing.T) {
	w := world.New(t)
	model, err := fixtures.NewModel(func(string) (string, float64) { return "review_feedback_ready", 1 })
	w.Check(err)
	defer model.Close()
	w.Auto(world.Keys{"server.listen": "127.0.0.1:0", "operator.llm": world.Keys{"mode": "auto", "base_url": model.URL, "model": "scripted"}})
	w.Comment("Check the error.")
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Add my key."})
	w.Slack.FailNext(1, http.StatusInternalServerError)
	operator := w.Start("operator", "--log-level", "DEBUG", "--log-format", "json")
	w.Until("the reply", func() bool { return len(w.PR.Posted()) == 1 })

	status, health := get(w, "/healthz", "")
	w.Equal([]any{status, health}, []any{http.StatusOK, "ok\n"})
	status, _ = get(w, "/metrics", "elsewhere.example")
	w.Equal(status, http.StatusForbidden)
	_, metrics := get(w, "/metrics", "")
	w.Contains(metrics, `reviewloop_ticks_total{result="failed"} 0`, `reviewloop_model_calls_total{result="ok"} 1`, "reviewloop_sync_age_seconds ",
		`reviewloop_items{status="held"} 1`, `reviewloop_items{status="addressed"} 1`, `reviewloop_dispatches_total{outcome="completed"} 1`,
		`reviewloop_github_quota_limit{api="graphql"} 5000`, "reviewloop_comment_to_fix_seconds_count 1", "reviewloop_agent_cost_usd_total 0",
		`reviewloop_agent_paused{agent="default"} 0`, `reviewloop_cost_usd_by_agent_total{agent="default"} 0`)
	w.Lacks(metrics, "acme", "stranger", `reviewloop_ticks_total{result="ok"} 0`)

	w.Contains(operator.Err(), `"level":"WARN"`)
	w.Lacks(operator.Err(), fixtures.Token, w.Slack.URL, world.ModelKey)
	for line := range strings.Lines(operator.Err()) {
		w.Equal(world.Decode[map[string]any](w, line)["msg"] != nil, true)
	}

	restored := filepath.Join(w.Dir, "restored")
	w.Check(os.Mkdir(restored, 0o700))
	w.Do("backup", restored+"/reviewloop.db")
	w.Contains(w.Refused(1, "backup", restored+"/reviewloop.db"), "exists already")
	w.Env = append(w.Env, "REVIEWLOOP_HOME="+restored)
	w.Equal(w.Statuses(), "addressed held")

	t.Run("promtool", func(t *testing.T) {
		if _, err := exec.LookPath("promtool"); err != nil {
			t.Skip("promtool is not on PATH; .ci/run installs it")
		}
		check := exec.Command("promtool", "check", "metrics")
		check.Stdin = strings.NewReader(metrics)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	})
}

func TestAnOperatorThatNeverSyncedHasASyncAge(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"server.listen": "127.0.0.1:0"})
	w.GitHub.RevokeToken(true)
	w.Start("operator")
	w.Until("the port", func() bool { return web.Address(home.Home{State: w.Home}) != "" })
	_, metrics := get(w, "/metrics", "")
	w.Contains(metrics, "\nreviewloop_sync_age_seconds ")
}

func TestSuggestedCommandsKeepThePolicyThatWasNamed(t *testing.T) {
	w := world.New(t)
	trial := w.WriteFile("trial.yaml", "{}")
	w.Contains(w.Do("status", "--policy", trial), "reviewloop review sync --policy "+trial, "reviewloop operator --policy "+trial)
}

func TestStatusShowsTheModeOfTheOperatorThatRuns(t *testing.T) {
	w := world.New(t)
	trial := w.WriteFile("trial.yaml", "{}")
	w.Auto(nil)
	w.Start("operator")
	w.Until("the operator's mode", func() bool {
		return strings.Contains(w.Do("status", "--json", "--policy", trial), `"operator_policy"`)
	})
	w.Equal(world.Decode[map[string]any](w, w.Do("status", "--json", "--policy", trial))["mode"], "auto")
	w.Equal(w.Status().OperatorPolicy, "")
}

func TestTheShellCompletesRunsAndItems(t *testing.T) {
	w := world.New(t)
	w.Lacks(w.Do("__complete", "logs", ""), "acme")
	if _, err := os.Stat(filepath.Join(w.Home, "reviewloop.db")); err == nil {
		t.Error("a key press made a database")
	}
	w.Repo.OpenPR(fixtures.PRSpec{Title: "PAY-7 $(reboot)\x1b[2J\nacme/evil#1"})
	w.Comment("Check the error.")
	w.Do("review", "sync")

	runs := w.Do("__complete", "logs", "acme/")
	w.Contains(runs, "acme/api#1\t", "acme/api#2\tPAY-7")
	w.Lacks(runs, "$", "\x1b", "\nacme/evil")
	w.Contains(w.Do("__complete", "iterate", "--run-id", ""), "acme/api#1")
	w.Contains(w.Do("__complete", "review", "sync", "--ticket", ""), "PAY-7\n")
	w.Contains(w.Do("__complete", "review", "approve", ""), "1\tnew, reviewer: Check the error.")
}

func TestADiskThatTakesNoMoreLosesNothing(t *testing.T) {
	w := world.New(t)
	w.Comment("Check the error.")
	w.Tick()
	w.Comment(strings.Repeat("Add a test. ", 5000))

	// A limit on the size of files fails a write as a full disk does.
	full := w.Command("operator", "--once")
	full.Path, full.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' XFSZ; ulimit -f 80; exec "$@"`, "sh"}, full.Args...)
	w.Contains(w.StartCommand(full).Exit(1).Err(), "reviewloop.db", "is the disk full?")
	w.Equal(w.Statuses(), "new")
	w.Tick()
	w.Equal(w.Statuses(), "new new")
}

func TestADamagedDatabaseIsLeftAsItIs(t *testing.T) {
	w := world.New(t)
	junk := strings.Repeat("This is no database. ", 500)
	path := w.WriteFile("home/reviewloop.db", junk)
	for _, command := range [][]string{{"status"}, {"operator", "--once"}, {"backup", "copy.db"}} {
		w.Contains(w.Refused(1, command...), path, "is damaged; restore a copy")
	}
	content, err := os.ReadFile(path)
	w.Check(err)
	w.Equal(string(content), junk)
}
