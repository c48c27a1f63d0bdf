package replay_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/rules"
)

// fixed stores a dispatch whose fix the guards saw at a time.
func (p *past) fixed(at time.Time, file rules.File, cut ...string) {
	facts := rules.GuardFacts{Run: rules.Run{ID: "acme/web#1", Repo: "acme/web"}, Diff: rules.DiffOf([]rules.File{file}, nil)}
	record, err := json.Marshal(inspect.GuardRecord{At: at, Facts: facts, Cut: cut, Trace: p.policy.GuardsFor("acme/web").Judge(&facts, at)})
	p.check(err)
	p.states[0].Dispatches = append(p.states[0].Dispatches, &feedback.Dispatch{
		ID: file.Path, Ordered: true, StartedAt: at, SettledAt: at, Stage: feedback.Settled, Inspection: &feedback.Inspection{Guards: string(record)},
	})
}

func TestStoredFixesMeetTheNewGuards(t *testing.T) {
	p := newPast(t, "", 1)
	p.fixed(monday.Add(-time.Hour), rules.File{Path: "too-old.sql"})
	p.fixed(monday, rules.File{Path: "a.sql"})
	p.fixed(monday, rules.File{Path: "CODEOWNERS"})
	p.fixed(monday, rules.File{Path: "huge", Added: 9000}, "diff.paths", "diff.unrelated_paths")
	for policy, want := range map[string]string{
		"": "3 {2 2} 0, CODEOWNERS [code-owners] [code-owners], huge [large-fix] [large-fix]",
		`guards: [{name: sql, when: 'any(diff.paths, glob(#, "*.sql"))', action: hold}]`: "3 {1 2} 1, a.sql [] [sql], CODEOWNERS [code-owners] [code-owners]",
		"repos: [{repo: acme/*, guards: [{name: all, when: true, action: allow}]}]":      "3 {2 0} 0, CODEOWNERS [code-owners] [], huge [large-fix] []",
		"guards: [{name: any-size, when: true, action: allow, lifts: large-fix}]":        "3 {1 1} 1, CODEOWNERS [code-owners] [code-owners]",
	} {
		fixes := p.replay(policy).Fixes
		got := fmt.Sprint(fixes.Inspected, fixes.Held, fixes.Uncertain)
		for _, fix := range fixes.Guarded {
			got += fmt.Sprintf(", %s %v %v", fix.Dispatch, fix.Was, fix.Would)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}
