package page_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/reviewloop/reviewloop/test/agentmodel"
	"github.com/reviewloop/reviewloop/test/browser"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestClaudesQuestionIsAnsweredOnThePageAndItsCostShown(t *testing.T) {
	agentmodel.Require(t, "claude")
	w := world.New(t)
	page, err := browser.Start(t).Page(proto.TargetCreateTarget{})
	w.Check(err)
	const question, answer, card = "Shall the copy be <b>fix.txt</b>?", "Yes, and leave the original.", "[id^=question-]"
	model := agentmodel.Start(
		agentmodel.Tool("mcp__permissions__review_feedback_prompt", world.Keys{"reviewerFeedback": question}),
		agentmodel.Shell("cp app.txt fix.txt"),
		agentmodel.Report(`{"items":[{"id":1,"outcome":"fixed","reply":"Copied."}]}`))
	t.Cleanup(model.Close)
	claudeHome := agentmodel.Home(t)
	env, err := model.Configure(claudeHome)
	w.Check(err)
	w.Env = append(append(w.Env, env...), "GIT_CONFIG_GLOBAL="+filepath.Join(w.Dir, ".gitconfig"))
	comment, start := w.Comment("Keep a copy."), w.PR.Head()
	s := serve(w, world.Keys{"feedback.mode": "auto", "agent.kind": "claude", "agent.command": []string{}, "agent.allow": []string{"cp"}})
	tab := tab{Page: page, w: w}
	tab.visit(s.link)
	w.Until("the browser is signed in", func() bool {
		ready, err := page.Eval(`() => document.readyState == "complete" && !!document.getElementById("needs")`)
		return err == nil && ready.Value.Bool()
	})

	tab.see(card, question)
	w.Equal([]any{len(model.Requests()), w.PR.Head()}, []any{1, start})
	tab.write(card+" textarea", answer)
	w.Check(tab.element(card+" [action$=answer] button").Click(proto.InputMouseButtonLeft, 1))
	s.untilAnswers("GET "+runAPI, `"posted":true`)
	w.Contains(model.Requests()[1], answer)
	w.Equal(w.Item(comment).Commit, w.PR.Head())
	w.Equal(w.PR.Git("diff", "--name-only", start, w.PR.Head()), "fix.txt")
	tab.until("the question has gone", func() bool { return tab.text(card) == "" })

	run := world.Decode[struct {
		Tokens int
		Cost   float64 `json:"cost_usd"`
	}](w, s.get(runAPI))
	w.Equal(run.Tokens, len(model.Requests())*(agentmodel.InputTokens+agentmodel.OutputTokens))
	w.Equal(fmt.Sprintf("%.6f", run.Cost), fmt.Sprintf("%.6f", costInSession(w, claudeHome)))
	dollars := fmt.Sprintf("$%.2f", run.Cost)
	w.Lacks(dollars, "$0.00")
	tab.see(".vitals", dollars)
	tab.see("#runs", dollars)
	tab.visit(s.root + runPage)
	tab.see("#dispatches", dollars)
	tab.see("#log", answer)
	tab.see("#thread-1 .ours", "Copied.")
}

// costInSession is the total that claude wrote in its own record of its only session.
func costInSession(w *world.World, home string) float64 {
	sessions, err := filepath.Glob(filepath.Join(home, ".claude/projects/*/*.jsonl"))
	w.Check(err)
	w.Equal(len(sessions), 1)
	record, err := os.ReadFile(sessions[0])
	w.Check(err)
	var cost float64
	for line := range strings.Lines(string(record)) {
		cost = max(cost, world.Decode[struct{ TotalCostUSD float64 }](w, line).TotalCostUSD)
	}
	return cost
}
