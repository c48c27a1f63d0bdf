package page_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestAScriptUsesTheRoutes(t *testing.T) {
	w := world.New(t)
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Rename it."})
	s := serve(w, world.Keys{"feedback.publish": "ask"})
	const run = " /api/runs/acme/api/1"
	s.untilAnswers("GET /api/overview", `"held":[{"id":1,`)
	for _, refused := range []struct {
		route, body string
		status      int
		says        string
	}{
		{"GET /api/runs/acme/api/9", "", 404, "there is no run"},
		{"GET /runs/acme/api/9", "", 404, "there is no run"},
		{"GET /api/runs/acme/api/one", "", 400, "does not name"},
		{"GET" + run + "/log", "", 404, "no such log"},
		{"GET" + run + "/diff", "", 409, "no dispatch yet"},
		{"GET" + run + "/stop", "", 405, ""},
		{"POST /api/items/1/approve", "", 400, "version"},
		{"POST /api/items/1/approve", `{"version": 2}`, 409, "edited after you read it"},
		{"POST /api/items/1/approve", `{"version": 1, "notes": "x"}`, 400, "notes"},
		{"POST /api/items/1/approve", `{"version": 1}}`, 400, "not a JSON object"},
		{"POST /api/items/7/ignore", `{"version": 1}`, 404, "no item 7"},
		{"POST /api/pause", `{"for": "5"}`, 400, "such as 30m"},
		{"POST" + run + "/iterate", `{"text": " "}`, 400, "what the agent should do"},
		{"POST" + run + "/publish", "", 400, "that you looked at"},
		{"POST /api/questions/gone/answer", `{"text": "My words"}`, 409, `"text":"My words"`},
	} {
		if status, answer := s.call(refused.route, refused.body); status != refused.status || !strings.Contains(answer, refused.says) {
			t.Errorf("%s %s: %d %s", refused.route, refused.body, status, answer)
		}
	}
	// An order's failure is in its answer or, if it comes later than that, in the list of orders.
	fails := func(route, body, says string) {
		if status, answer := s.call(route, body); status == http.StatusAccepted {
			s.untilAnswers("GET"+run, says)
		} else {
			w.Contains(fmt.Sprint(status, answer), "409", says)
		}
	}
	fails("POST"+run+"/dispatch", "", "no new feedback")
	w.Equal(w.Statuses(), "held")

	s.call("POST /api/items/1/approve", "\uFEFF"+`{"version": 1}`)
	s.call("POST"+run+"/dispatch", "")
	s.untilAnswers("GET"+run, `"need":"publish"`)
	work := world.Decode[struct{ Dispatch, Diff string }](w, s.untilAnswers("GET"+run+"/diff", "fix.txt"))
	s.untilAnswers("GET"+run+"/log?dispatch="+work.Dispatch, "scripted agent")
	before := w.PR.Head()
	fails("POST"+run+"/publish", `{"dispatch": "another"}`, "other work waits")
	s.call("POST"+run+"/discard", fmt.Sprintf(`{"dispatch": %q}`, work.Dispatch))
	s.untilAnswers("GET"+run, `"outcome":"discarded"`)
	w.Equal([]string{w.Statuses(), w.PR.Head()}, []string{"held", before})
}
