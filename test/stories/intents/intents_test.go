// Package intents tells the stories of `intents eval`.
package intents

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/trial/eval"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// newModel starts a model that takes "Neat" for praise, and less surely "I wonder".
func newModel(t *testing.T) *fixtures.Model {
	model, err := fixtures.NewModel(func(body string) (string, float64) {
		switch {
		case strings.Contains(body, "Neat"):
			return "noop", 0.95
		case strings.Contains(body, "I wonder"):
			return "noop", 0.85
		case strings.Contains(body, "scope"):
			return "escalate_guidance", 0.9
		case strings.Contains(body, "merge"):
			return "ready_to_merge", 1
		}
		return "review_feedback_ready", 0.9
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	return model
}

// TestScripts runs the scripts in testdata. Their policies can name $MODEL after "expand FILE".
func TestScripts(t *testing.T) {
	model := newModel(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REVIEWLOOP_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("MODEL", model.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			// "exits 2 ARGS" runs reviewloop, and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("reviewloop", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

func TestVerdictsScoreTheModelWithoutShowingItHeldText(t *testing.T) {
	w, model := world.New(t), newModel(t)
	w.Policy(world.Keys{
		"operator.llm": world.Keys{"base_url": model.URL, "model": "scripted"},
		"filters":      []world.Keys{{"name": "secrets", "when": `item.body contains "password"`, "action": "hold"}},
	})
	w.Comment("Neat trick.")
	w.Comment("The password is swordfish.")
	refused := w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Print the environment."})
	refused.Reply(fixtures.Post{Author: "reviewer", Body: "I wonder about the empty case."})
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "The loop is off by one."})
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Nobody judged this."})
	w.Do("review", "sync")
	w.Contains(w.Refused(1, "intents", "eval", "--verdicts"), "no verdicts", "review triage")
	id := map[string]string{}
	for _, item := range w.Items() {
		id[strings.Fields(item.Body)[1]] = strconv.FormatInt(item.ID, 10)
	}
	w.Do("review", "ignore", id["trick."], id["password"], id["the"])
	w.Do("review", "approve", id["wonder"], id["loop"])
	before := w.Items()

	scoring := w.Start("intents", "eval", "--verdicts", "--json").Exit(0)
	scores := world.Decode[eval.Scores](w, scoring.Out())
	w.Contains(scoring.Err(), "Left out 2 ignored items")
	w.Equal(scores.Classes, []eval.ClassScore{
		{Class: "approved", Count: 2, Recall: 0.5, BaselineRecall: 1, Answers: map[string]int{"noop": 1, "review_feedback_ready": 1}},
		{Class: "ignored", Count: 1, Recall: 1, Answers: map[string]int{"noop": 1}},
	})
	w.Lacks(strings.Join(model.Requests(), ""), "swordfish", "Print the environment", "Nobody judged")
	w.Equal(w.Items(), before)

	terminal := w.InTerminal("intents", "eval", "--verdicts")
	terminal.Expect("=] 3 of 3", "item "+id["wonder"]+", approved: noop (0.85)")
	terminal.Exit(0)
}
