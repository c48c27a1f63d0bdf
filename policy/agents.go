package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/spelling"
	"github.com/reviewloop/reviewloop/rules"
)

// DefaultAgent is the name of the agent that the agent section describes.
const DefaultAgent = "default"

const (
	agentsKey = "agents"
	maxAgents = 32
)

// Roster is the agents of one repository, with all that they inherit: the default one, and then those under agents.
type Roster []NamedAgent

// Named returns the agent with a name, where "" stands for the default one. For any other name it returns the default one and false.
func (r Roster) Named(name string) (NamedAgent, bool) {
	at := slices.IndexFunc(r, func(agent NamedAgent) bool { return agent.Name == cmp.Or(name, DefaultAgent) })
	return r[max(at, 0)], at >= 0
}

// Chain returns the name, its fallback, that one's fallback and so on, each once.
func (r Roster) Chain(name string) (chain []string) {
	for name != "" && !slices.Contains(chain, name) {
		agent, known := r.Named(name)
		if !known {
			break
		}
		chain, name = append(chain, name), agent.Fallback
	}
	return chain
}

// AgentNames returns the names of all agents, the default one's first. They are the same in every repository.
func (p *Policy) AgentNames() []string {
	names := []string{DefaultAgent}
	for _, entry := range p.Agents {
		names = append(names, entry.Name)
	}
	return names
}

// Routes returns the compiled conditions of the entries under agents.
func (p *Policy) Routes() *rules.Routes { return p.routes }

// AgentsFor returns the agents for a repository. An entry inherits the keys that it does not set
// from agent as For gives it, but not the command, model and args of another kind.
func (p *Policy) AgentsFor(repo string) Roster {
	if len(p.Agents) == 0 {
		return Roster{{Name: DefaultAgent, Agent: p.For(repo).Agent}}
	}
	if len(p.Repos) == 0 {
		repo = ""
	}
	if known, ok := p.overrides.rosters.Load(repo); ok {
		return known.(Roster)
	}
	roster := p.rosterOn(p.overrides.layers(repo)...)
	p.overrides.rosters.Store(repo, roster)
	return roster
}

// rosterOn lays each entry over the agent section of the settings.
func (p *Policy) rosterOn(settings ...layer) Roster {
	inherited := merge(settings...).Cut("agent")
	roster := Roster{{Name: DefaultAgent}}
	decode(inherited, &roster[0].Agent)
	inherited.Delete("fallback")
	entries, _ := p.values[agentsKey].([]map[string]any)
	for _, entry := range entries {
		base := layer(inherited.Raw())
		if kind, set := entry["kind"]; set && kind != roster[0].Kind {
			delete(base, "command")
			delete(base, "model")
			delete(base, "args")
		}
		var agent NamedAgent
		decode(merge(base, entry), &agent)
		roster = append(roster, agent)
	}
	// The default agent's own fallbacks would form a circle by inheriting from it.
	chain := roster.Chain(DefaultAgent)
	for i, entry := range entries {
		if _, set := entry["fallback"]; !set && !slices.Contains(chain, roster[i+1].Name) {
			roster[i+1].Fallback = roster[0].Fallback
		}
	}
	return roster
}

var validAgentName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]{0,63}$`)

func agentName(text string) (string, error) {
	if text != "" && !validAgentName.MatchString(text) {
		return "", fmt.Errorf("%.80q cannot name an agent; write one word of up to 64 letters, digits, dots and dashes, such as quick", text)
	}
	return strings.ToLower(text), nil
}

func pathOfAgent(index int) string { return fmt.Sprintf("%s[%d]", agentsKey, index) }

// checkAgents compiles the entries' conditions, and checks every roster that a repository can have.
func (r *reader) checkAgents(p *Policy) {
	var routes []rules.Route
	for i, entry := range p.Agents {
		path := pathOfAgent(i)
		switch first := slices.IndexFunc(p.Agents, func(other NamedAgent) bool { return other.Name == entry.Name }); {
		case entry.Name == "":
			r.failAt(path+".name", "is missing; add one such as quick")
		case entry.Name == DefaultAgent || entry.Name == "agent":
			r.failAt(path+".name", fmt.Sprintf("%q is reserved for the agent section; choose another name", entry.Name))
		case first < i:
			r.failAt(path+".name", fmt.Sprintf("%q is already the name of %s; choose another", entry.Name, pathOfAgent(first)))
		}
		if r.isSet(path + ".when") {
			routes = append(routes, rules.Route{Agent: entry.Name, When: entry.When, Index: i})
		}
	}
	var err error
	p.routes, err = rules.CompileRoutes(routes)
	r.failToCompile(err)

	roster := p.rosterOn(p.overrides.main)
	circling := map[string]bool{}
	for i, agent := range roster {
		path := "agent"
		if i > 0 {
			path = pathOfAgent(i - 1)
		}
		if lacksCommand(agent.Agent) && (i == 0 || r.isSet(path+".kind") || r.isSet(path+".command")) {
			r.failAt(path+".command", needsCommand(agent.Kind))
		}
		if !circling[agent.Name] && r.isSet(path+".fallback") {
			for _, name := range r.checkFallback(roster, agent, path) {
				circling[name] = true
			}
		}
	}
	for _, entry := range p.overrides.entries {
		r.checkOverriddenAgents(p, entry, roster)
	}
}

// checkOverriddenAgents reports what an entry under repos breaks in the main roster.
func (r *reader) checkOverriddenAgents(p *Policy, entry override, main Roster) {
	path := fmt.Sprintf("repos[%d].agent", entry.index)
	if r.isSet(path + ".fallback") {
		roster := p.rosterOn(p.overrides.main, entry.values)
		r.checkFallback(roster, roster[0], path)
	}
	if entry.pattern == "" || !r.isSet(path+".kind") && !r.isSet(path+".command") {
		return
	}
	for i, agent := range p.AgentsFor(entry.pattern) {
		switch {
		case !lacksCommand(agent.Agent):
		case i == 0:
			r.failAt(path+".command", needsCommand(agent.Kind))
			return
		case !lacksCommand(main[i].Agent):
			r.failAt(path, fmt.Sprintf("leaves the agent %s with no command for kind: %s; give %s its own kind and command", agent.Name, agent.Kind, pathOfAgent(i-1)))
		}
	}
}

func lacksCommand(agent Agent) bool {
	return (agent.Kind == "command" || agent.Kind == "acp") && (len(agent.Command) == 0 || agent.Command[0] == "")
}

func needsCommand(kind string) string {
	return "is needed for kind: " + kind + `; write a list such as ["program", "--flag"]`
}

// checkFallback returns the agents of a circle, if the agent's fallback leads back to it.
func (r *reader) checkFallback(roster Roster, agent NamedAgent, path string) (circle []string) {
	if _, known := roster.Named(agent.Fallback); !known {
		var names []string
		for _, other := range roster {
			if other.Name != agent.Name && other.Name != "" {
				names = append(names, other.Name)
			}
		}
		advice := "add it under agents"
		if near := spelling.Nearest(agent.Fallback, names); near != "" {
			advice = "did you mean " + near + "?"
		} else if names != nil {
			advice += ", or use one of " + strings.Join(names, ", ")
		}
		r.failAt(path+".fallback", fmt.Sprintf("unknown agent %q; %s", agent.Fallback, advice))
		return nil
	}
	chain := roster.Chain(agent.Name)
	if chain == nil {
		return nil
	}
	if last, _ := roster.Named(chain[len(chain)-1]); last.Fallback != agent.Name {
		return nil
	}
	r.failAt(path+".fallback", fmt.Sprintf("is circular: %s → %s; remove one of these fallbacks", strings.Join(chain, " → "), agent.Name))
	return chain
}

// doubtAgents warns about the entries under agents.
func (r *reader) doubtAgents(p *Policy, auto bool) {
	fallbacks := []string{p.Agent.Fallback}
	for _, entry := range p.Repos {
		fallbacks = append(fallbacks, entry.Agent.Fallback)
	}
	for _, entry := range p.Agents {
		fallbacks = append(fallbacks, entry.Fallback)
	}
	for i, entry := range p.rosterOn(p.overrides.main)[1:] {
		path, settings := pathOfAgent(i), Settings{Agent: entry.Agent, Runner: p.Runner}
		r.doubt(entry.When == "" && !slices.Contains(fallbacks, entry.Name), path, entry.Name+" is never used; give it a when, or name it as a fallback")
		r.doubt(auto && settings.unverified(), path+".verify", unverified)
		r.doubt(auto && p.Runner.Remote() && len(entry.Verify) > 0, path+".verify", notSent)
		r.doubtAgent(settings, path)
	}
}
