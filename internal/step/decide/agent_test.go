package decide

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const roster = `
agent: {fallback: spare}
agents:
  - {name: broken, when: "feedback.items[1].bot"}
  - {name: quick, when: "all(feedback.items, .bot)", fallback: ""}
  - {name: spare, fallback: last}
  - {name: last}
`

func pausing(agents ...string) feedback.Usage {
	usage := feedback.Usage{AgentPauses: map[string]feedback.Pause{}}
	for i, agent := range agents {
		usage.AgentPauses[agent] = feedback.Pause{Reason: "limit", Until: now.Add(time.Duration(len(agents)-i) * time.Hour)}
	}
	return usage
}

func TestWhichAgentTakesABatch(t *testing.T) {
	p := parse(t, "mode: auto", roster)
	for name, c := range map[string]struct {
		bot   bool
		usage feedback.Usage
		agent string
		limit Limit
	}{
		"a bot":                 {true, pausing(), "quick", ""},
		"a person":              {false, pausing(), "default", ""},
		"another agent's pause": {true, pausing("default"), "quick", ""},
		"a fallback":            {false, pausing("default"), "spare", ""},
		"a chain":               {false, pausing("default", "spare"), "last", ""},
		"a paused chain":        {false, pausing("default", "spare", "last"), "default", Paused},
		"no fallback":           {true, pausing("quick"), "quick", Paused},
		"a pause that is over":  {false, feedback.Usage{AgentPauses: map[string]feedback.Pause{"default": {Reason: "limit", Until: now}}}, "default", ""},
		"a limit under the cap": {false, used(feedback.Use{Run: 1, StartedAt: now, Stage: feedback.Settled, Outcome: feedback.Limited}), "default", ""},
	} {
		decided := one(p, run(1, waiting(c.bot, time.Hour)), c.usage)
		if got := decided.Choice; got.Agent != c.agent || limitOf(decided.Refusal) != c.limit || len(got.Failures()) != 1 {
			t.Errorf("%s: %s, refused by %v, after the failures %v", name, got.Agent, decided.Refusal, got.Failures())
		} else if c.limit != "" && decided.Refusal.Until != now.Add(time.Hour) {
			t.Errorf("%s: refused until %s, and not until the first pause ends", name, decided.Refusal.Until)
		}
	}
}

func TestAgentsShareTheBudget(t *testing.T) {
	p, usage := parse(t, "mode: auto", "agent: {fallback: spare, daily_budget_usd: 3}\nagents: [{name: spare}]"), pausing("default")
	for _, agent := range []string{"default", "spare", "default"} {
		use := settled(2, time.Hour)
		use.Agent, use.CostUSD = agent, 1
		usage.Recent = append(usage.Recent, use)
	}
	if spent := NewLedger(p, usage, now).SpentBy; spent["default"] != 2 || spent["spare"] != 1 {
		t.Errorf("spent %v", spent)
	}
	if refusal := one(p, run(1, waiting(false, time.Hour)), usage).Refusal; limitOf(refusal) != Budget {
		t.Errorf("the fallback is refused by %v", refusal)
	}
}

func TestOnlyTheBatchIsRouted(t *testing.T) {
	retrying := waiting(false, time.Hour)
	retrying.RetryAt = now.Add(time.Hour)
	if got := one(parse(t, "mode: auto", roster), run(1, retrying, waiting(true, time.Hour)), pausing()).Choice.Agent; got != "quick" {
		t.Errorf("the bot's item went to %s", got)
	}
}

func TestARepairIsNotABotsComment(t *testing.T) {
	for _, source := range []feedback.Source{feedback.FailedCheck, feedback.Conflict} {
		repair := waiting(true, time.Hour)
		repair.Source = source
		p, state := parse(t, "mode: auto", roster), run(1, repair)
		if got := For(p, state, now).Choose(state.Items, NewLedger(p, pausing(), now)).Agent; got != "default" {
			t.Errorf("a %s went to %s", source, got)
		}
	}
}

func TestWorkThatIsSentBackReturnsToItsAgent(t *testing.T) {
	for made, want := range map[string]string{"quick": "quick", "dropped": "default"} {
		state := run(1, waiting(false, time.Hour))
		state.Dispatches = []*feedback.Dispatch{{Agent: made, Batch: []feedback.BatchItem{{}}, Stage: feedback.Settled, Outcome: feedback.Revised, Cancel: feedback.Revised}}
		if got := one(parse(t, "mode: auto", roster), state, pausing()).Choice.Agent; got != want {
			t.Errorf("the work of %s went to %s", made, got)
		}
	}
}
