package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestEachAgentHasItsOwnSeries(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		emitter(out).status(view.Status{Agents: []view.AgentStatus{{Name: "default", Pause: &feedback.Pause{Reason: "limit"}}, {Name: "quick"}}})
		emitter(out).totals(feedback.Totals{CostUSD: 3.5, Agents: map[string]feedback.Cost{"default": {USD: 3, Tokens: 30}, "quick": {USD: 0.5, Tokens: 7}}})
	}))
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`agent_paused{agent="default"} 1`, `agent_paused{agent="quick"} 0`, "agent_cost_usd_total 3.5",
		`cost_usd_by_agent_total{agent="default"} 3`, `cost_usd_by_agent_total{agent="quick"} 0.5`, `tokens_by_agent_total{agent="quick"} 7`,
	} {
		if !strings.Contains(page.Body.String(), "\nreviewloop_"+line+"\n") {
			t.Errorf("no %s in\n%s", line, page.Body)
		}
	}
}
