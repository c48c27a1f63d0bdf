package benchmarks

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkNotify times a notice on a review task in assist mode, from sending
// the request until the answer and until the agent runs. The first notice, which clones, is reported apart.
func BenchmarkNotify(b *testing.B) {
	w := releaseWorld(b)
	w.Policy(world.Keys{"server.listen": "127.0.0.1:0", "operator.schedule": "@every 1h"})
	w.Do("track", world.Run, "--task-type", "review")
	operator := w.Start("operator")
	w.Until("the server", func() bool { return strings.Contains(operator.Err(), "serving the page") })
	origin, _, _ := strings.Cut(w.Do("open", "--print"), "/sign-in")
	token := strings.TrimSpace(w.Do("token"))
	_, first := timeNotice(w, origin, token)

	var answers, starts []time.Duration
	for b.Loop() {
		answer, start := timeNotice(w, origin, token)
		answers, starts = append(answers, answer), append(starts, start)
	}
	operator.Kill()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(milliseconds(first), "first-notify-to-agent-ms")
	for name, times := range map[string][]time.Duration{"notify-to-answer": answers, "notify-to-agent": starts} {
		slices.Sort(times)
		b.ReportMetric(milliseconds(times[len(times)/2]), name+"-median-ms")
		b.ReportMetric(milliseconds(times[len(times)-1]), name+"-worst-ms")
	}
}

func timeNotice(w *world.World, origin, token string) (toAnswer, toAgent time.Duration) {
	calls := len(w.Agent.Calls())
	request, err := http.NewRequest(http.MethodPost, origin+"/task/notify-agent", strings.NewReader(`{"task": "`+world.Run+`"}`))
	w.Check(err)
	request.Header.Set("Authorization", "Bearer "+token)
	w.Comment(fmt.Sprint("Please rename variable ", calls))

	sent := time.Now()
	response, err := http.DefaultClient.Do(request)
	toAnswer = time.Since(sent)
	w.Check(err)
	w.Check(response.Body.Close())
	w.Equal(response.StatusCode, http.StatusOK)
	w.Until("the reply", func() bool { return len(w.PR.Posted()) > calls })
	return toAnswer, w.Agent.Calls()[calls].Started.Sub(sent)
}
