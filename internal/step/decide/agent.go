package decide

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Choice says which agent takes a batch.
type Choice struct {
	// Agent takes it, unless Refusal says that it and all its fallbacks are paused.
	Agent   string
	Refusal *Refusal
	Reason  string
	// Trace has a step for each entry with a condition, and Facts is what they read.
	Trace []rules.Step
	Facts rules.Facts
}

// Failures lists the conditions that could not be evaluated, and were passed over.
func (c Choice) Failures() []rules.Step { return rules.Verdict{Trace: c.Trace}.Failures() }

// Choose is the one place that gives a batch its agent.
func (r *Run) Choose(batch []*feedback.Item, ledger *Ledger) Choice {
	choice := Choice{Agent: policy.DefaultAgent, Reason: "no entry under agents takes the batch"}
	roster := r.policy.AgentsFor(r.State.Run.PR.Repo)
	if own := r.State.SentBack(batch); own != nil && slices.ContainsFunc(roster, func(agent policy.NamedAgent) bool { return agent.Name == own.Agent }) {
		choice.Agent, choice.Reason = own.Agent, "you sent its work back"
	} else if len(roster) > 1 {
		var matched string
		choice.Facts = r.screen.BatchFacts(batch)
		if matched, choice.Trace = r.policy.Routes().Evaluate(&choice.Facts, r.now); matched != "" {
			choice.Agent, choice.Reason = matched, "its condition is the first that holds"
		}
	}
	first := choice.Agent
	switch free, pause := FirstFree(roster.Chain(first), ledger.agentPauses, r.now); free {
	case first:
	case "":
		reason := fmt.Sprintf("the agent %s is paused, and no fallback is free: %s", first, ledger.agentPauses[first].Reason)
		choice.Refusal = &Refusal{Limit: Paused, Reason: reason, Until: pause.Until, Next: "reviewloop resume", Control: resumeAll}
	default:
		choice.Agent, choice.Reason = free, "it stands in for "+first+", which is paused"
	}
	return choice
}

// Waiting returns the batch that is next: what an automatic dispatch would take, or else what an order would.
func (r *Run) Waiting() []*feedback.Item {
	if due := r.Due(); len(due) > 0 {
		return due
	}
	return r.State.With(feedback.New)
}

// FirstFree returns the first of the agents that is not paused. If all are, it returns "" and the pause that ends first.
func FirstFree(agents []string, pauses map[string]feedback.Pause, now time.Time) (free string, soonest feedback.Pause) {
	for i, agent := range agents {
		pause := pauses[agent]
		if !pause.Active(now) {
			return agent, feedback.Pause{}
		}
		if i == 0 || !pause.Until.IsZero() && (soonest.Until.IsZero() || pause.Until.Before(soonest.Until)) {
			soonest = pause
		}
	}
	return "", soonest
}

// PauseOfAll returns what stops all dispatch now: a person's pause, or that every agent is paused. It is zero if nothing does.
func PauseOfAll(p *policy.Policy, usage feedback.Usage, now time.Time) feedback.Pause {
	if usage.UserPause.Active(now) {
		return usage.UserPause
	}
	_, pause := FirstFree(p.AgentNames(), usage.AgentPauses, now)
	return pause
}

// TheAgent words an agent for a sentence. The default one goes without its name.
func TheAgent(name string) string {
	if cmp.Or(name, policy.DefaultAgent) == policy.DefaultAgent {
		return "the agent"
	}
	return "the agent " + name
}
