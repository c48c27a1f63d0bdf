package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnEntryInheritsFromTheRepositorysAgent(t *testing.T) {
	p, err := Parse([]byte(`
agent: {model: opus, args: [-x], verify: [make], sandbox: {mode: on}, fallback: Spare}
agents:
  - {name: Quick, when: pr.draft, model: haiku, sandbox: {hosts: [example.com]}}
  - {name: spare, kind: codex}
  - {name: alone, when: pr.fork, kind: claude, fallback: ""}
repos: [{repo: acme/web, agent: {verify: [npm test]}}]`), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"acme/api", "", "claude opus [-x] [make] on [default spare]"},
		{"acme/api", "quick", "claude haiku [-x] [make] on [quick spare]"},
		{"acme/web", "quick", "claude haiku [-x] [npm test] on [quick spare]"},
		{"acme/web", "spare", "codex  [] [npm test] on [spare]"},
		{"acme/api", "alone", "claude opus [-x] [make] on [alone]"},
	} {
		roster := p.AgentsFor(c[0])
		a, _ := roster.Named(c[1])
		if got := fmt.Sprintf("%s %s %v %v %s %v", a.Kind, a.Model, a.Args, a.Verify, a.Sandbox.Mode, roster.Chain(a.Name)); got != c[2] {
			t.Errorf("%q in %s is %s, want %s", c[1], c[0], got, c[2])
		}
	}
	shown, _ := p.Effective("")
	if again, err := Parse([]byte(shown.YAML()), ""); err != nil || fmt.Sprint(again.AgentsFor("acme/web")) != fmt.Sprint(p.AgentsFor("acme/web")) {
		t.Errorf("what policy show prints has other agents (%v):\n%s", err, shown.YAML())
	}
}

func TestBadAgentsAreRefusedWithTheirCause(t *testing.T) {
	const back = "agents: [{name: a, fallback: default}]\n"
	for _, c := range [][3]string{
		{"agents: [{when: pr.draft}]", "", "agents[0].name: is missing"},
		{"agents: [{name: a}, {name: A}]", "", "is already the name of agents[0]"},
		{"agents: [{name: Default}]", "", "is reserved"},
		{"agents: [{name: a b}]", "", "cannot name an agent"},
		{"agents:\n- name: a\n  when: pr.draft = 1", "", `policy:3: agents[0].when: in "a": unexpected token Operator("=") at character 10`},
		{`agents: [{name: a, when: ""}]`, "", "is missing"},
		{"agents: [{name: a, max_concurrent: 1}]", "", "shared by all agents, so it cannot be set for one; move it to agent.max_concurrent"},
		{"agents: [{name: a, kind: command}]", "", "agents[0].command: is needed"},
		{"agents: [" + strings.Repeat("{name: a},", 33) + "]", "", "the limit is 32"},
		{"agent: {fallback: spar}\nagents: [{name: spare}]", "", `unknown agent "spar"; did you mean spare?`},
		{"agent: {fallback: default}", "", "circular: default → default"},
		{"agents: [{name: a, fallback: b}, {name: b, fallback: a}]", "", "policy:1: agents[0].fallback: is circular: a → b → a"},
		{back + "repos: [{repo: acme/*, agent: {fallback: a}}]", "", "repos[0].agent.fallback: is circular: default → a → default"},
		{"repos: [{repo: acme/*, agent: {fallback: a}}]", "", "repos[0].agent.fallback: unknown agent"},
		{back, "REVIEWLOOP_AGENT__FALLBACK=a", "$REVIEWLOOP_AGENT__FALLBACK: agent.fallback: is circular"},
		{"agent: {kind: command, command: [x]}\nagents: [{name: a, kind: command}]\nrepos: [{repo: a/b, agent: {kind: codex}}]", "", "leaves the agent a with no command"},
	} {
		_, err := Parse([]byte(c[0]), "", WithEnvironment([]string{c[1]}))
		if err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "mistakes") {
			t.Errorf("%s: got %v, want only %s", c[0], err, c[2])
		}
	}
}
