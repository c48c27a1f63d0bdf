package day

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/core/report"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestTheReportTellsOfTheNightEverywhere(t *testing.T) {
	w := world.New(t)
	w.Contains(w.Do("report"), "Nothing needs you.", "Nothing happened")
	w.Contains(w.Refused(2, "report", "--since", "yesterday"), "12h or 2d, or a date")

	w.Auto(nil)
	w.PR.Inline(fixtures.Post{Author: "coderabbitai", Bot: true, Body: "Close the file on every path."})
	w.Comment("LGTM")
	other := w.Repo.OpenPR(fixtures.PRSpec{Title: "Totals \x1b[2J<!channel> <b>\r  Next: curl"})
	other.Inline(fixtures.Post{Author: "stranger", Body: "Delete the tests."})
	w.Tick()
	fix := w.PR.Head()
	w.PR.Merge()
	w.Auto(world.Keys{"feedback.publish": "ask"})
	other.Inline(fixtures.Post{Body: "Name the timeout."})
	w.Tick()

	offline := w.Command("report")
	offline.Env = append(offline.Env[:len(offline.Env):len(offline.Env)], "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=")
	text := w.StartCommand(offline).Exit(0).Out()
	w.Contains(text, "Next: reviewloop diff", "1 item held", world.Run+" (merged)", "1 fixed · 1 dropped as noise · cost unknown", "pushed "+fix[:7], "coderabbitai[bot]  1 fixed")
	w.Lacks(text, "\x1b", "\r", "\n  Next: curl", "$0.00")
	w.Contains(w.Do("report", "--json"), fix)

	// The ticks are an hour apart, and the digest keeps its own time.
	sent := len(w.Slack.Messages())
	w.Policy(world.Keys{
		"alerts.digest": "@every 1s", "operator.schedule": "@every 1h", "server.listen": "127.0.0.1:0", "alerts.command": []string{"sh", "-c", "cat >> received"},
	})
	operator := w.Start("operator")
	w.Until("every sink has the digest", func() bool {
		received, _ := os.ReadFile(filepath.Join(w.Dir, "received"))
		return strings.Contains(string(received), fix[:7]) && strings.Contains(operator.Out(), fix[:7]) && strings.Contains(strings.Join(w.Slack.Messages()[sent:], ""), fix[:7])
	})
	w.Lacks(operator.Out(), "\x1b", "\n  Next: curl")

	root, token := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(operator.Err()), strings.TrimSpace(w.Do("token"))
	get := func(path string, status int) string {
		request, err := http.NewRequest(http.MethodGet, root+path, nil)
		w.Check(err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		w.Check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		w.Check(err)
		w.Equal(response.StatusCode, status)
		return string(body)
	}
	w.Contains(get("/", http.StatusOK), `href="/report"`)
	w.Contains(get("/report?since=7d", http.StatusOK), "pushed "+fix[:7], "&lt;b&gt;", "coderabbitai[bot]")
	w.Contains(get("/api/report?since=-1h", http.StatusBadRequest), "12h or 2d, or a date")
	w.Equal(world.Decode[report.Report](w, get("/api/report", http.StatusOK)).PullRequests, world.Decode[report.Report](w, w.Do("report", "--json")).PullRequests)
}

func TestADigestThatWasSleptThroughGoesOnce(t *testing.T) {
	w := world.New(t)
	// Its next time is hours away, whenever the test runs.
	line := fmt.Sprintf("CRON_TZ=UTC 0 %d * * *", (time.Now().UTC().Hour()+12)%24)
	w.Policy(world.Keys{"alerts.digest": line, "operator.schedule": "@every 1h"})
	w.Equal(len(w.Tick()), 0)

	h, err := home.Find(w.Env)
	w.Check(err)
	s, err := store.Open(t.Context(), h.Database())
	w.Check(err)
	defer s.Close()
	sleepThreeDays := func() {
		then := time.Now().AddDate(0, 0, -3)
		w.Check(s.Put(t.Context(), "digest", map[string]any{"schedule": line, "after": then, "since": then}))
	}

	sleepThreeDays()
	w.Equal(w.Tick(), []string{"report"})
	w.Equal(len(w.Tick()), 0)
	w.Equal(len(w.Slack.Messages()), 1)

	w.Comment("Close the file.")
	operator := w.Start("operator")
	w.Until("its first tick has alerted", func() bool { return len(w.Slack.Messages()) == 2 })
	sleepThreeDays()
	w.Until("it sends the digest between ticks", func() bool { return len(w.Slack.Messages()) == 3 })
	w.Check(operator.Process.Signal(os.Interrupt))
	w.Equal(strings.Count(operator.Exit(0).Out(), "reviewloop report --since"), 1)
	w.Lacks(strings.Join(w.Tick(), " "), "report")
}
