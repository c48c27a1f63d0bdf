package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/policy"
)

func (e *exam) agents(ctx context.Context) (results []Result) {
	if e.policy == nil {
		return needsPolicy()
	}
	seen := map[string]bool{}
	for _, settings := range e.allAgents() {
		key := fmt.Sprintf("%#v", dispatch.AgentTask(settings.Agent, ""))
		if seen[key] {
			continue
		}
		seen[key] = true
		for _, result := range append([]Result{e.agent(ctx, settings)}, e.gaps(settings.Agent)...) {
			if !slices.Contains(results, result) {
				results = append(results, result)
			}
		}
	}
	return append(results, e.unguarded()...)
}

func (e *exam) agent(ctx context.Context, settings policy.NamedAgent) Result {
	task, env := dispatch.AgentTask(settings.Agent, ""), agent.Scrub(e.Env, e.policy.SecretEnv(), settings.GitHubAccess)
	task.Questions, task.BudgetUSD = []string{"reviewloop", "mcp"}, e.policy.Agent.DailyBudgetUSD // Each brings flags with it.
	task.Entry = dispatch.IsEntry(settings.Name)
	run := func(argv []string) (string, string, error) { return execute(ctx, env, argv) }
	about, err := "", agent.CheckFlags(task, env, run)
	if err == nil {
		about, err = agent.CheckLogin(task, env, run)
	}
	switch err = dispatch.OfAgent(settings.Name, err); {
	case err == nil:
		return Result{Status: OK, Message: about}
	case errors.Is(err, agent.ErrLoginUnknown):
		return Result{Status: Warning, Message: err.Error()}
	case len(settings.Command) > 0: // It was asked for by name.
		return Result{Status: Failed, Message: err.Error()}
	}
	return Result{Status: e.forDispatch(), Message: err.Error()}
}

// gaps warns of the promises that an agent cannot keep.
func (e *exam) gaps(settings policy.Agent) []Result {
	task := dispatch.AgentTask(settings, "")
	task.BudgetUSD = e.policy.Agent.DailyBudgetUSD
	gaps := agent.Gaps(task)
	if len(gaps) == 0 {
		return nil
	}
	return found(Warning, "the agent of kind %s %s: see docs/reference/agents.md", agent.KindOf(task), strings.Join(gaps, "; it "))
}

// unguarded warns of the agents that can push for themselves. One on a worker never can.
func (e *exam) unguarded() []Result {
	where := e.where(func(agent policy.Agent) bool { return agent.GitHubAccess })
	if where == "" {
		return nil
	}
	return found(Warning, "agent.github_access is on %s, so the agent can push for itself, and guards and the secret check can hold nothing: switch it off unless the agent needs it", where)
}

// where words the places in the policy at which something holds for an agent of this machine. It is "" for none.
func (e *exam) where(holds func(policy.Agent) bool) string {
	var places []string
	for _, placed := range e.placedAgents() {
		// An entry under agents goes without saying where it is like the default agent, or like itself elsewhere.
		inherited := placed.Name != policy.DefaultAgent && (slices.Contains(places, placeOf(policy.DefaultAgent, placed.repo)) || slices.Contains(places, placeOf(placed.Name, "")))
		if holds(placed.Agent) && !placed.remote && !inherited {
			places = append(places, placeOf(placed.Name, placed.repo))
		}
	}
	return strings.Join(places, " and ")
}
