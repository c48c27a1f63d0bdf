// Package metrics serves /metrics and /healthz. Neither names a repository or holds anybody's words.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/operator"
)

// Routes returns the handlers by path, for a home and the operator whose stats they are given.
func Routes(c *core.Core, stats func() operator.Stats) map[string]http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{c, stats, c.Now()}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return map[string]http.Handler{"/metrics": promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2}), "/healthz": health(c, stats)}
}

// collector reads the store on each scrape, so it also counts what commands did.
type collector struct {
	core    *core.Core
	stats   func() operator.Stats
	started time.Time
}

// Describe sends nothing: the metrics are fixed, and describing them by collecting would read the store at start.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	status, statusErr := view.ReadStatus(ctx, c.core)
	totals, totalsErr := c.core.Store.Totals(ctx)
	if err := cmp.Or(statusErr, totalsErr); err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	e := emitter(out)
	e.loop(c.stats())
	synced := status.LastSync
	if synced.IsZero() {
		synced = c.started
	}
	// An operator that has never synced must trip an alert on this age too, so the series is always there.
	e.emit(gauge, "sync_age_seconds", "Time since the last sync with no failure, or since the start if there was none.", c.core.Now().Sub(synced).Seconds())
	e.status(status)
	e.totals(totals)
}

type emitter chan<- prometheus.Metric

// emit sends one sample. Its label is absent, or a name and a value.
func (e emitter) emit(kind prometheus.ValueType, name, help string, value float64, label ...string) {
	half := len(label) / 2
	e <- prometheus.MustNewConstMetric(prometheus.NewDesc("reviewloop_"+name, help, label[:half], nil), kind, value, label[half:]...)
}

const (
	counter = prometheus.CounterValue
	gauge   = prometheus.GaugeValue
)

func (e emitter) loop(stats operator.Stats) {
	const ticks, calls = "Ticks since the operator started.", "Times that the classifier was asked about a run's new items, since the operator started."
	e.emit(counter, "ticks_total", ticks, float64(stats.Ticks-stats.FailedTicks), "result", "ok")
	e.emit(counter, "ticks_total", ticks, float64(stats.FailedTicks), "result", "failed")
	e.emit(counter, "model_calls_total", calls, float64(stats.ModelCalls-stats.FailedModelCalls), "result", "ok")
	e.emit(counter, "model_calls_total", calls, float64(stats.FailedModelCalls), "result", "failed")
}

func (e emitter) status(status view.Status) {
	for api, quota := range map[string]github.Allowance{"rest": status.Quota.REST, "graphql": status.Quota.GraphQL} {
		if quota.Limit > 0 {
			e.emit(gauge, "github_quota_remaining", "What is left of GitHub's hourly quota.", float64(quota.Remaining), "api", api)
			e.emit(gauge, "github_quota_limit", "GitHub's hourly quota.", float64(quota.Limit), "api", api)
		}
	}
	items, needing := map[feedback.Status]int{}, 0
	for _, run := range status.Runs {
		for name, count := range run.Feedback {
			items[name] += count
		}
		if run.NeedsYou {
			needing++
		}
	}
	for _, name := range feedback.Statuses {
		e.emit(gauge, "items", "Items of the watched runs.", float64(items[name]), "status", string(name))
	}
	e.emit(gauge, "runs", "Watched runs.", float64(len(status.Runs)))
	e.emit(gauge, "runs_needing_a_person", "Runs that wait for a person.", float64(needing))
	e.emit(gauge, "problems", "Problems of the whole operator, as status lists them.", float64(len(status.Problems)))
	e.emit(gauge, "agents_working", "Dispatches that take up an agent's place.", float64(status.Limits.Working))
	for _, agent := range status.Agents {
		paused := 0.0
		if agent.Pause != nil {
			paused = 1
		}
		e.emit(gauge, "agent_paused", "1 while a usage limit, an expired login or an outage pauses the agent.", paused, "agent", agent.Name)
	}
}

func (e emitter) totals(totals feedback.Totals) {
	for _, outcome := range feedback.Outcomes {
		e.emit(counter, "dispatches_total", "Settled dispatches.", float64(totals.Dispatches[outcome]), "outcome", string(outcome))
	}
	e.emit(counter, "agent_cost_usd_total", "What the agents have reported as their cost.", totals.CostUSD)
	e.emit(counter, "agent_tokens_total", "Tokens that the agents have reported.", float64(totals.Tokens))
	for agent, cost := range totals.Agents {
		e.emit(counter, "cost_usd_by_agent_total", "What each agent has reported as its cost.", cost.USD, "agent", agent)
		e.emit(counter, "tokens_by_agent_total", "Tokens that each agent has reported.", float64(cost.Tokens), "agent", agent)
	}

	var fixes uint64
	buckets := map[float64]uint64{}
	for i, count := range totals.Fixes {
		if fixes += count; i < len(feedback.FixBounds) {
			buckets[feedback.FixBounds[i].Seconds()] = fixes
		}
	}
	description := prometheus.NewDesc("reviewloop_comment_to_fix_seconds", "Time from feedback being written to its fix being on the pull request.", nil, nil)
	e <- prometheus.MustNewConstHistogram(description, fixes, totals.FixSeconds, buckets)
}
