package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/reviewloop/reviewloop/policy"
)

func effective(t testing.TB, p *policy.Policy, repo string) *policy.Effective {
	t.Helper()
	e, err := p.Effective(repo)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestWhatIsShownReadsBackAsTheSamePolicy(t *testing.T) {
	for _, text := range []string{
		"", clean, overridden, "repos: [{repo: a/b, agent: {}}]", "server: {listen: off}\nwatch: {authors: []}",
		"agent: {timeout: 1w 90m 1.5ms, daily_budget_usd: 0.00001, model: 'null', args: ['', 'no', '1e3', '~', 'a: b', '! x', '#']}",
		"operator:\n llm:\n  guidance: |\n   It's \"two\"\n   lines\npermissions_mcp: {review_feedback_timeout: 1h}",
	} {
		p := parse(t, text)
		if d := diff(p, parse(t, effective(t, p, "").YAML())); d != "" {
			t.Errorf("%q: %s", text, d)
		}
	}
}

func TestAnyTextIsShownSafelyAndExactly(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		word := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a1'\"\\ #:!\n\x1b\u0085\u2028\u202e\ufeff")))).Draw(rt, "word")
		p := parse(t, fmt.Sprintf("agent: {args: [%+q]}", word))
		shown := effective(t, p, "").YAML()
		back, err := policy.Parse([]byte(shown), "")
		if err != nil || back.Agent.Args[0] != word || strings.ContainsAny(shown, "\x1b\u202e") {
			rt.Fatalf("%v\n%s", err, shown)
		}
	})
}

func TestWhatIsShownForARepositoryIsWhatAppliesToIt(t *testing.T) {
	for _, main := range []string{"mode: auto", "mode: assist", "enabled: false"} {
		p := parse(t, feedback(main)+overridden+"  - {repo: other/api, agent: {}, review_feedback: }\n")
		for _, repo := range []string{"acme/WEB", "acme/api", "other/api"} {
			shown := parse(t, effective(t, p, repo).YAML())
			if d := cmp.Diff(p.For(repo), shown.For(repo), cmpopts.EquateEmpty()); d != "" || len(shown.Repos) > 0 {
				t.Errorf("%s, %s: %s", main, repo, d)
			}
		}
	}
}

func TestSources(t *testing.T) {
	p := parseUnder(t, overridden+"git_pr: {checks: {mode: auto}}", "REVIEWLOOP_AGENT__TIMEOUT=5m", "REVIEWLOOP_AGENT__MODEL=other")
	for repo, sources := range map[string]map[string]string{
		"": {
			"agent.kind": "default", "agent.verify": "p.yaml:1", "agent.timeout": "$REVIEWLOOP_AGENT__TIMEOUT", "repos[1].agent.verify": "p.yaml:4",
			"git_pr.checks.mode": "default; auto is set here, but cannot be above git_pr.review_feedback.mode",
		},
		"https://github.com/acme/web/pull/3": {
			"agent.model": "$REVIEWLOOP_AGENT__MODEL", "agent.timeout": "p.yaml:3, the entry for acme/*", "agent.verify": "p.yaml:5, the entry for Acme/Web",
			"git_pr.review_feedback.mode": "default; the entry for Acme/Web cannot raise it to auto",
		},
	} {
		e := effective(t, p, repo)
		for path, want := range sources {
			if got := e.Sources[path].String(); got != want {
				t.Errorf("%q, %s: got %q, want %q", repo, path, got, want)
			}
		}
	}
}
