package page_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/browser"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	runPage    = "/runs/acme/api/1"
	runAPI     = "/api" + runPage
	tokenShape = "echo ghp_''Zq8Lm2Xv7Rt4Kp9Bn3Wd6Yc1Hs5Jf0Ga8Ue2 > example.txt"
)

// serveWaiting serves a run whose agent has dealt with one comment, and whose work waits.
func serveWaiting(w *world.World, agent fixtures.AgentScript) *site {
	agent.File = "app.txt"
	w.Agent.Script(agent)
	w.Comment("Close the file.")
	s := serve(w, world.Keys{})
	s.untilAnswers("GET "+runAPI, `"new":1`)
	s.Equal(s.order("dispatch", ""), "")
	s.untilAnswers("GET "+runAPI, `"need":"publish"`)
	return s
}

func (s *site) get(path string) string {
	_, answer := s.call("GET "+path, "")
	return answer
}

// work is the id of the last dispatch.
func (s *site) work() string {
	return world.Decode[struct{ Dispatch string }](s.World, s.get(runAPI+"/diff")).Dispatch
}

// order posts to a route of the run, waits for the end, and returns why it failed, or "".
func (s *site) order(action, body string, args ...any) (failure string) {
	s.T.Helper()
	type order struct {
		ID, Order int
		Error     string
	}
	status, text := s.call("POST "+runAPI+"/"+action, fmt.Sprintf(body, args...))
	answer := world.Decode[order](s.World, text)
	if status != http.StatusAccepted {
		return answer.Error
	}
	s.Until(action+" has ended", func() bool {
		for _, listed := range world.Decode[struct{ Orders []order }](s.World, s.get(runAPI)).Orders {
			if listed.ID == answer.Order {
				failure = listed.Error
				return failure != ""
			}
		}
		return true
	})
	return failure
}

func TestASecretCanOnlyBeSentBackOrDiscarded(t *testing.T) {
	const key = "dummy-Key-0f-the-agent-20481024"
	w := world.New(t)
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+key)
	s, start := serveWaiting(w, fixtures.AgentScript{Shell: `echo "$ANTHROPIC_API_KEY" > '<b>.log'`, Reply: "Tried with " + key}), w.PR.Head()
	for _, path := range []string{"/", runPage} {
		w.Contains(s.get(path), "Secret in the fix", "<code>&lt;b&gt;.log:1</code>")
		w.Lacks(s.get(path), key, "<b>.log", "/publish", "reviewloop diff")
	}
	w.Lacks(s.get(runAPI+"/diff"), key)
	refusal := s.order("publish", `{"dispatch": %q, "allow_token_shapes": true, "allow_unchecked": true}`, s.work())
	w.Contains(refusal, "nothing was pushed", "can never be published")
	w.Lacks(refusal, "reviewloop ")
	w.Equal(w.PR.Head(), start)

	const note = `{"dispatch": %q, "note": %q}`
	w.Contains(s.order("revise", note, s.work(), " "), "is empty")
	w.Contains(s.order("revise", note, "another", "Take it out."), "other work waits")
	s.order("pause", "")
	w.Lacks(s.get(runPage), "<button>Send back")
	w.Contains(s.order("revise", note, s.work(), "Take it out."), "press Resume first")
	s.order("resume", "")
	w.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: "rm ./*.log"})
	w.Equal(s.order("revise", note, s.work(), "Take it out."), "")
	w.Contains(w.Agent.Calls()[1].Prompt, "Take it out.")
	w.Equal(w.Statuses(), "addressed addressed")
	w.Contains(s.get(runPage), ">sent back<")
	w.Contains(s.get(runAPI), `"orders":[]`)
}

func TestAShapeNeedsLeaveAndARefusedPushIsTriedAgain(t *testing.T) {
	w := world.New(t)
	s := serveWaiting(w, fixtures.AgentScript{Shell: tokenShape, Reply: "Obviously."})
	work := s.work()
	w.Contains(s.get(runAPI+"/diff"), `"replies":[{"item":1,`, `"text":"Obviously."`)
	w.Contains(s.order("reword", `{"dispatch": %q, "text": "Closed."}`, work), `"item"`)
	w.Contains(s.order("reword", `{"dispatch": %q, "item": 9}`, work), "no part of the work")
	w.Equal(s.order("reword", `{"dispatch": %q, "item": 1, "text": "Closed."}`, work), "")
	w.Contains(s.order("publish", `{"dispatch": %q}`, work), "example.txt:1")

	hook := filepath.Join(w.PR.GitDir(), "hooks", "pre-receive")
	refusePushes := func() {
		w.Check(os.MkdirAll(filepath.Dir(hook), 0o700))
		w.Check(os.WriteFile(hook, []byte("#!/bin/sh\necho 'No pushes on Fridays' >&2; exit 1\n"), 0o700))
	}
	refusePushes()
	w.Contains(s.order("publish", `{"dispatch": %q, "allow_token_shapes": true}`, work), "No pushes on Fridays")
	w.Contains(s.get(runPage), "Push refused", "Try the push again")
	w.Check(os.Remove(hook))
	w.Equal(s.order("publish", `{"dispatch": %q}`, work), "")
	w.Until("the reply is posted", func() bool { return len(w.PR.Posted()) == 1 })
	w.Contains(w.PR.Posted()[0].Body, "Closed.")

	refusePushes()
	w.Contains(s.order("undo", `{"dispatch": %q}`, work), "No pushes on Fridays")
	w.Contains(s.get(runPage), "Your revert is not pushed yet", "Try the push again")
	w.Lacks(s.get(runPage), "Send back", "Undo this fix", ">undone<")
	w.Check(os.Remove(hook))
	w.Equal(s.order("publish", `{"dispatch": %q}`, s.work()), "")
	w.Equal(w.Statuses(), "held")
	w.Contains(s.get(runAPI), `"orders":[]`)
}

func TestOnlyTheFixThatWasShownIsUndone(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	s := serve(w, world.Keys{})
	s.untilAnswers("GET "+runAPI, `"new":1`)
	w.Lacks(s.get(runPage), "Undo this fix")
	w.Equal(s.order("dispatch", ""), "")
	first := s.work()
	w.Equal(s.order("iterate", `{"text": "Once more."}`), "")
	second, head := s.work(), w.PR.Head()
	w.Contains(s.get(runAPI), fmt.Sprintf(`"undoable":%q`, second))
	w.Contains(s.order("undo", ""), "that you looked at")
	w.Contains(s.order("undo", `{"dispatch": %q}`, first), "not the one that you saw")
	w.Equal(w.PR.Head(), head)

	w.Equal(s.order("undo", `{"dispatch": %q}`, second), "")
	w.Equal(w.Statuses(), "addressed held")
	revert, page := s.work(), s.get(runPage)
	w.Contains(page, "Revert of", ">undone<", "scripted agent")
	w.Lacks(page, "Undo this fix", "log?dispatch="+revert, "0 items")
	w.Contains(s.get(runAPI+"/log?dispatch="+revert), "a revert has none")
	fixes := world.Decode[struct{ Fixes []struct{ Item int } }](w, s.get("/api/overview")).Fixes
	w.Equal(fmt.Sprint(fixes), "[{1}]")
}

func TestAPersonMendsPublishesAndUndoesAHeldFix(t *testing.T) {
	w := world.New(t)
	page, err := browser.Start(t).Page(proto.TargetCreateTarget{})
	w.Check(err)
	const markup = "</textarea><img src=x>"
	s := serveWaiting(w, fixtures.AgentScript{Shell: "mkdir -p .github/workflows; touch '.github/workflows/<img src=x>.yml'"})
	tab, start := tab{Page: page, w: w}, w.PR.Head()
	w.Check(tab.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: 390, Height: 800}))
	tab.visit(s.link)
	w.Until("the overview says why", func() bool {
		shown, err := page.Eval(`() => document.readyState == "complete" && document.querySelector("#needs .holds")?.textContent`)
		return err == nil && strings.Contains(shown.Value.String(), "<img src=x>.yml")
	})
	tab.visit(s.root + runPage)
	w.Contains(tab.text("#proposal .holds"), "the guard workflows holds it")

	w.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: "rm -rf .github; " + tokenShape, Reply: markup})
	tab.write("#revise textarea", "Leave the workflows alone.")
	tab.press("#revise", "Send back")
	tab.see("#proposal", "Possible credential")
	const reply = `() => document.querySelector(".reword textarea").value`
	w.Equal([]string{tab.eval(reply), tab.eval(`() => document.querySelectorAll("main img").length`)}, []string{markup, "0"})

	click := func(selector string) { w.Check(tab.element(selector).Click(proto.InputMouseButtonLeft, 1)) }
	click(".reword summary")
	w.Check(tab.element(".reword textarea").SelectAllText())
	w.Check(tab.InsertText("Closed on every path."))
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Any news?"})
	tab.see("#threads", "Any news?")
	w.Equal(tab.eval(reply), "Closed on every path.")
	tab.visit(s.root + runPage)
	w.Equal(tab.eval(reply), "Closed on every path.")
	w.Equal(tab.eval(`() => document.documentElement.scrollWidth <= innerWidth`), "true")
	w.Equal(tab.eval(`() => [...document.querySelectorAll("#proposal :is(button, summary, label)")].every(c => c.offsetHeight >= 44)`), "true")

	tab.press("#publish", "Publish")
	w.Equal(tab.eval(`() => document.activeElement.name`), "allow_token_shapes")
	click(".tick")
	tab.press("#publish", "Publish")
	tab.see("#said", "is not saved")
	w.Equal(w.PR.Head(), start)
	tab.press(".reword", "Save")
	tab.see("#proposal .write", "Closed on every path.")
	tab.press("#publish", "Publish")
	tab.see("#thread-1 .ours", "Closed on every path.")
	tab.until("the work has gone", func() bool { return tab.text("#proposal") == "" })

	w.Equal(tab.eval(`() => document.querySelector("#undo button").checkVisibility()`), "false")
	tab.eval(`() => document.querySelector("#hush").click()`)
	click("#undo summary")
	tab.press("#undo", "Push a revert")
	tab.see("#dispatches", "undone")
	w.Equal([]string{w.PR.Git("diff", start, w.PR.Head()), tab.text("#undo")}, []string{"", ""})
}
