package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func ago(d time.Duration) time.Time { return now.Add(-d) }

func parse(t *testing.T, settings, rest string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte("git_pr: {review_feedback: {"+settings+"}}\n"+rest), "policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func waiting(bot bool, age time.Duration) *feedback.Item {
	return &feedback.Item{Content: feedback.Content{Author: feedback.Actor{Login: "reviewer", Bot: bot}}, Status: feedback.New, WrittenAt: ago(age)}
}

func run(key int64, items ...*feedback.Item) *feedback.State {
	pr := feedback.PullRequest{Repo: "acme/api", Number: int(key), Open: true, Author: feedback.Actor{Login: "me"}}
	return &feedback.State{Run: feedback.Run{Key: key, PR: pr, Viewer: "me", Tracking: feedback.Discovered}, Items: items}
}

func one(p *policy.Policy, state *feedback.State, usage feedback.Usage) *Run {
	return All(p, []*feedback.State{state}, usage, now)[0]
}

func used(uses ...feedback.Use) feedback.Usage { return feedback.Usage{Recent: uses} }

func settled(run int64, age time.Duration) feedback.Use {
	return feedback.Use{Run: run, StartedAt: ago(age), Stage: feedback.Settled, Outcome: feedback.Completed}
}

func limitOf(refusal *Refusal) Limit {
	if refusal == nil {
		return ""
	}
	return refusal.Limit
}

func TestNoRuleGetsPastTheGate(t *testing.T) {
	const eager = "rules: [{name: eager, when: 'true', intent: review_feedback_ready}]\n"
	round := &feedback.Dispatch{Stage: feedback.Settled, Outcome: feedback.Completed}
	for name, c := range map[string]struct {
		settings, rest   string
		change           func(*feedback.State)
		usage            feedback.Usage
		automatic, order Limit
		until            time.Duration
	}{
		"nothing in the way":    {},
		"the cap":               {usage: used(settled(2, 19*time.Second)), automatic: Cap, until: 41 * time.Second},
		"the window has passed": {usage: used(settled(2, time.Minute))},
		"a lowered cap":         {usage: used(settled(2, 50*time.Second), settled(3, 10*time.Second)), automatic: Cap, until: 50 * time.Second},
		"a cap of 0":            {settings: ", auto_dispatch_cap_per_interval: 0", automatic: Cap},
		"orders take no slot":   {usage: used(feedback.Use{Run: 2, StartedAt: now, Ordered: true, Stage: feedback.Settled})},
		"nor do false starts":   {usage: used(feedback.Use{Run: 2, StartedAt: now, Stage: feedback.Settled, Outcome: feedback.Abandoned})},
		"concurrency":           {rest: "agent: {max_concurrent: 1}", usage: used(feedback.Use{Run: 2, StartedAt: ago(time.Hour), Stage: feedback.Working}), automatic: Concurrency, order: Concurrency},
		"waiting is not work":   {rest: "agent: {max_concurrent: 1}", usage: used(feedback.Use{Run: 2, StartedAt: ago(time.Hour), Stage: feedback.Awaiting})},
		"nor is being stuck":    {rest: "agent: {max_concurrent: 1}", usage: used(feedback.Use{Run: 2, StartedAt: ago(time.Hour), Stage: feedback.Publishing, Idle: true})},
		"the daily limit":       {settings: ", max_dispatches_per_day: 1", usage: used(settled(1, 23*time.Hour)), automatic: Daily, until: time.Hour},
		"is per run":            {settings: ", max_dispatches_per_day: 1", usage: used(settled(2, time.Hour))},
		"the budget":            {rest: "agent: {daily_budget_usd: 5}", usage: used(feedback.Use{Run: 2, StartedAt: ago(time.Hour), Stage: feedback.Settled, CostUSD: 5}), automatic: Budget, order: Budget},
		"a pause":               {usage: feedback.Usage{AgentPauses: map[string]feedback.Pause{"default": {Reason: "limit", Until: now.Add(time.Hour)}}}, automatic: Paused, order: Paused, until: time.Hour},
		"a pause that is over":  {usage: feedback.Usage{UserPause: feedback.Pause{Reason: "lunch", Until: now}}},
		"a paused run":          {change: func(s *feedback.State) { s.Run.Pause.Reason = "mine" }, automatic: Paused, order: Paused},
		"an agent on the run":   {change: func(s *feedback.State) { s.Dispatches = []*feedback.Dispatch{{Stage: feedback.Working}} }, automatic: Busy, order: Busy},
		"a stranger's branch":   {change: func(s *feedback.State) { s.Run.PR.Author.Login = "stranger" }, automatic: Untrusted, order: Untrusted},
		"rounds":                {settings: ", max_rounds: 2", change: func(s *feedback.State) { s.Dispatches = []*feedback.Dispatch{round, round} }, automatic: Rounds},
		"a person resets them": {settings: ", max_rounds: 2", change: func(s *feedback.State) {
			s.Dispatches, s.Items = []*feedback.Dispatch{round, round}, append(s.Items, waiting(false, time.Minute))
		}},
		"backoff":  {change: func(s *feedback.State) { s.Items[0].RetryAt = now.Add(time.Minute) }, automatic: NothingDue, until: time.Minute},
		"no label": {rest: "operator: {llm: {mode: auto, model: m}}", automatic: NothingDue},
	} {
		p, state := parse(t, "mode: auto"+c.settings, eager+c.rest), run(1, waiting(true, time.Hour))
		if c.change != nil {
			c.change(state)
		}
		decided := one(p, state, c.usage)
		if got := limitOf(decided.Refusal); !decided.Wants || got != c.automatic {
			t.Errorf("%s: wants = %v, refused by %q, want %q", name, decided.Wants, got, c.automatic)
		} else if c.until != 0 && decided.Refusal.Until.Sub(now) != c.until {
			t.Errorf("%s: refused for %s, want %s", name, decided.Refusal.Until.Sub(now), c.until)
		}
		if got := limitOf(decided.AdmitOrder(NewLedger(p, c.usage, now))); got != c.order {
			t.Errorf("%s: an order is refused by %q, want %q", name, got, c.order)
		}
	}
}

func TestNothingRaisesAssist(t *testing.T) {
	p := parse(t, "mode: assist", "rules: [{name: eager, when: 'true', intent: review_feedback_ready, mode: auto}]\nrepos: [{repo: acme/api, review_feedback: {mode: auto}}]")
	decided := one(p, run(1, waiting(false, time.Hour)), feedback.Usage{})
	if decided.Wants || limitOf(decided.Admit(NewLedger(p, feedback.Usage{}, now))) != Mode {
		t.Errorf("wants = %v", decided.Wants)
	}
}

func TestTheQuietPeriodIsBounded(t *testing.T) {
	for _, c := range []struct {
		oldest, newest time.Duration
		want           bool
	}{{19 * time.Second, 19 * time.Second, false}, {20 * time.Second, 20 * time.Second, true}, {119 * time.Second, time.Second, false}, {2 * time.Minute, time.Second, true}} {
		state := run(1, waiting(false, c.oldest), waiting(false, c.newest))
		if got := one(parse(t, "mode: auto", ""), state, feedback.Usage{}).Admitted(); got != c.want {
			t.Errorf("%+v: admitted = %v", c, got)
		}
	}
}

func TestPeopleGoFirstAndThenTheLongestWaiting(t *testing.T) {
	states := []*feedback.State{run(1, waiting(true, 3*time.Hour)), run(2, waiting(false, time.Minute)), run(3, waiting(false, time.Hour)), run(4, waiting(true, 4*time.Hour))}
	admitted := func(settings string, starting, tried map[int64]bool) (keys []int64) {
		for _, r := range ApplyRules(parse(t, "mode: auto, "+settings, "agent: {max_concurrent: 9}"), states, feedback.Usage{}, now).Gate(starting, tried).Runs {
			if key := r.State.Run.Key; r.Admitted() && !tried[key] {
				keys = append(keys, key)
			}
		}
		return keys
	}
	one := map[int64]bool{1: true}
	for _, c := range []struct{ got, want []int64 }{
		{admitted("auto_dispatch_cap_per_interval: 1", nil, nil), []int64{3}},
		{admitted("auto_dispatch_cap_per_interval: 3", nil, nil), []int64{2, 3, 4}},
		{admitted("auto_dispatch_cap_per_interval: 2", one, one), []int64{3}},
		{admitted("auto_dispatch_cap_per_interval: 1", nil, map[int64]bool{3: true}), []int64{2}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("admitted %v, want %v", c.got, c.want)
		}
	}
}

// announce plays a tick's alerting, and returns the intents alerted.
func announce(t *testing.T, p *policy.Policy, state *feedback.State) (alerted []intents.Intent) {
	t.Helper()
	decided := one(p, state, feedback.Usage{})
	news := decided.HasNews()
	decided.Announce()
	if err := decided.Store(); err != nil {
		t.Fatal(err)
	}
	for _, alert := range state.Effects.Alerts {
		alerted = append(alerted, intents.Intent(alert.Intent))
	}
	state.Effects.Alerts = nil
	if later := All(p, []*feedback.State{state}, feedback.Usage{}, now.Add(time.Second))[0]; later.HasNews() || later.Changed() || len(alerted) > 0 && !news {
		t.Fatalf("the next tick would store or alert again: %+v", state.Decision)
	}
	return alerted
}

func expect(t *testing.T, got []intents.Intent, want ...intents.Intent) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("alerted %v, want %v", got, want)
	}
}

func TestAssistAlertsForNewsOnly(t *testing.T) {
	p, state := parse(t, "", ""), run(1, waiting(false, time.Hour), waiting(false, time.Hour), &feedback.Item{Status: feedback.Held})
	expect(t, announce(t, p, state), intents.ReviewFeedbackReady, intents.EscalateGuidance)
	state.Items[0].Status = feedback.Ignored
	expect(t, announce(t, p, state))
	state.Items = append(state.Items, waiting(true, time.Minute))
	expect(t, announce(t, p, state), intents.ReviewFeedbackReady)
}

func TestAnObstacleAlertsOnceAndIsTriedAgain(t *testing.T) {
	p, state := parse(t, "mode: auto", ""), run(1, waiting(false, time.Hour))
	state.Run.Obstacle, state.Run.RetryAt = feedback.Obstacle{Reason: "the worktree is dirty"}, now.Add(time.Minute)
	expect(t, announce(t, p, state), intents.EscalateBlocked)
	if one(p, state, feedback.Usage{}).Admitted() {
		t.Error("tried again before it was time")
	}
	state.Run.RetryAt, state.Items = now, append(state.Items, waiting(false, time.Minute))
	expect(t, announce(t, p, state))
	if !one(p, state, feedback.Usage{}).Admitted() {
		t.Error("not tried again")
	}
	state.Items = nil
	if expect(t, announce(t, p, state)); state.Run.Obstacle.Reason != "" || state.Run.ActiveAlert != "" {
		t.Errorf("with no feedback left, the run is still blocked: %+v", state.Run)
	}
}

func TestARuleThatFailsHoldsWork(t *testing.T) {
	p := parse(t, "mode: auto", `rules: [{name: odd, when: 'pr.labels[3] == "wip"', intent: noop}]`)
	state := run(1, waiting(false, time.Hour))
	if expect(t, announce(t, p, state), intents.ReviewFeedbackReady); one(p, state, feedback.Usage{}).Wants {
		t.Error("it would dispatch")
	}
}

func TestSpan(t *testing.T) {
	for d, want := range map[time.Duration]string{0: "0s", 250 * time.Millisecond: "250ms", 41 * time.Second: "41s", 90 * time.Second: "1m30s", time.Hour + time.Second: "1h", 49 * time.Hour: "2d1h"} {
		if got := Span(d); got != want {
			t.Errorf("%s gave %q", d, got)
		}
	}
}
