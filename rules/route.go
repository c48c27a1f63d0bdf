package rules

import "time"

// Route sends a batch to the agent of that name when its condition holds.
type Route struct {
	Agent string
	When  string
	// Index is its place under agents, for a Mistake.
	Index int
}

// Routes is compiled routes. It is safe for concurrent use.
type Routes struct {
	routes     []Route
	conditions []condition
}

// CompileRoutes checks the routes' conditions, which read the facts of a rule. Its error is an *Error.
func CompileRoutes(routes []Route) (*Routes, error) {
	c, set := compiler{}, &Routes{routes: routes}
	for _, route := range routes {
		c.at = Mistake{List: "agents", Index: route.Index, Name: route.Agent}
		set.conditions = append(set.conditions, c.condition(route.When, runScope))
	}
	if c.mistakes != nil {
		return nil, &Error{c.mistakes}
	}
	return set, nil
}

// Evaluate returns the agent of the first route that matches, or "", and a step for each route, named
// after its agent. A route that fails is passed over.
func (r *Routes) Evaluate(f *Facts, now time.Time) (agent string, trace []Step) {
	m := borrowMachine()
	defer m.release()
	var env any = runEnv{Run: f.Run, PR: f.PR, Feedback: f.Feedback, Policy: f.Policy, Now: now, Meter: &m.meter}
	for i, route := range r.routes {
		step := Step{Rule: route.Agent, Result: Skipped}
		if agent == "" {
			switch matched, err := m.test(r.conditions[i], env); {
			case err != nil:
				step.Result, step.Error = Failed, err.Error()
			case matched:
				step.Result, agent = Matched, route.Agent
			default:
				step.Result = Unmatched
			}
		}
		trace = append(trace, step)
	}
	return agent, trace
}
