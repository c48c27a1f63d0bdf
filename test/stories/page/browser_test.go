package page_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/world"
)

// One browser serves all of the scenes, since starting it is the costly part.
func TestAPersonRunsTheLoopFromThePage(t *testing.T) {
	w := world.New(t)
	s := serve(w, world.Keys{"feedback.publish": "ask"})
	shown := open(w, s.link)
	for _, scene := range []func(*site, tab){markupStaysText, aVerdictIsOnTheTextThatWasRead, questionsAreAnswered, workIsPublished, anAgentIsStopped, theOperatorGoesAway} {
		scene(s, shown)
	}
}

func markupStaysText(s *site, tab tab) {
	tab.patient = true // This scene also shows that the page is live.
	s.Equal(tab.eval(`() => location.hash`), "")
	var fetched atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer elsewhere.Close()
	tab.see("#needs", "Nothing needs you")
	markup := `<script>window.ran = 1</script><img src="` + elsewhere.URL + `" onerror="window.ran = 1"></div><form id="live">`
	s.Repo.OpenPR(fixtures.PRSpec{Title: markup})
	s.PR.Inline(fixtures.Post{Author: "stranger", Body: "**Bold** " + markup + " ![dot](" + elsewhere.URL + ") [go](javascript:window.ran=1)"})
	tab.until("both appear", func() bool { return tab.text("#item-1") != "" && strings.Contains(tab.text("#runs"), markup) })
	s.Contains(tab.text("#item-1"), "<script>window.ran = 1</script>")
	s.Equal(tab.eval(`() => [window.ran, document.querySelectorAll("main :is(script, img, #live, [href^=javascript])").length].join()`), ",0")
	s.Equal(fetched.Load(), int32(0))

	tab.resize(380, 500)
	s.Equal(tab.eval(`() => document.documentElement.scrollWidth <= innerWidth`), "true")
	s.Check(tab.Keyboard.Type('j'))
	s.Equal(tab.eval(`() => document.activeElement.id`), "item-1")
	s.Check(tab.Keyboard.Type('/'))
	s.Check(tab.InsertText("API#1"))
	tab.until("the runs are filtered", func() bool { return !strings.Contains(tab.text("#runs"), markup) })
	s.Contains(tab.text("#runs"), world.Run)

	tab.click("#item-1 [formaction$=ignore]")
	tab.see("#needs", "Nothing needs you")
	s.Equal(s.Statuses(), "ignored")
}

func aVerdictIsOnTheTextThatWasRead(s *site, tab tab) {
	comment := s.PR.Inline(fixtures.Post{Author: "stranger", Body: "Rename it."})
	s.Check(tab.element("#item-2 summary").Focus())
	s.Check(tab.Keyboard.Type(input.Enter))
	tab.write("#note-2", "Call it total")
	const untouched = `() => { const f = document.activeElement; return [f.id, f.value, f.selectionStart, document.querySelector("#item-2 details").open, scrollY > 0].join() }`
	s.Equal(tab.eval(untouched), "note-2,Call it total,13,true,true")

	comment.Edit("Rename it, and its test.")
	tab.see("#item-2", "and its test")
	s.Equal(tab.eval(untouched), "note-2,Call it total,13,true,true")
	tab.press("#item-2", "Approve")
	tab.see("#said", "changed while it was on your screen")
	s.Equal(s.Statuses(), "ignored held")

	comment.Edit("Rename it.\u200b<!-- and more -->")
	tab.see("#item-2 .exact", "Rename it.<U+200B><!-- and more -->")
	tab.visit(s.root)
	tab.press("#item-2", "Approve")
	tab.see("#needs", "Feedback ready")
	s.Equal(s.Item(comment).Note, "Call it total") // The draft outlived the reload.
}

func questionsAreAnswered(s *site, tab tab) {
	h, err := home.Find(s.Env)
	s.Check(err)
	ask := func(ctx context.Context, question questions.Question) <-chan questions.Answer {
		answer := make(chan questions.Answer, 1)
		go func() {
			reply, _ := questions.Client{Home: h}.Ask(ctx, question)
			answer <- reply.Answer
		}()
		return answer
	}
	const card = "[id^=question-]"
	answer := ask(s.T.Context(), questions.Question{Kind: questions.Feedback, Run: world.Run, Text: "Is <b>this</b> right?"})
	tab.see(card, "Is <b>this</b> right?")
	tab.write(card+" textarea", "Yes.\nGo on.")
	s.Check(tab.KeyActions().Press(input.ControlLeft).Type(input.Enter).Do())
	s.Equal(<-answer, questions.Answer{Text: "Yes.\nGo on."})

	answer = ask(s.T.Context(), questions.Question{Kind: questions.Permission, Tool: "Bash", Input: []byte(`{"command":"make"}`)})
	tab.see(card, "Allow")
	s.Equal(tab.eval(misfits), "")
	tab.press(card, "Allow")
	s.Equal((<-answer).Approved, true)

	ctx, withdraw := context.WithCancel(s.T.Context())
	defer withdraw()
	ask(ctx, questions.Question{Kind: questions.Feedback, Text: "And now?"})
	tab.see(card, "And now?")
	tab.write(card+" textarea", "A slow answer")
	withdraw()
	tab.element(card + "[data-gone]")
	s.Equal(tab.eval(`s => document.querySelector(s).checkVisibility()`, card+" button"), "false")
	tab.eval(`s => document.querySelector(s).requestSubmit(document.querySelector(s + " button"))`, card+" form") // As if pressed just before.
	tab.see("#said", "not delivered")
	s.Equal(tab.eval(`s => document.querySelector(s).value`, card+" textarea"), "A slow answer")
}

func workIsPublished(s *site, tab tab) {
	tab.press("header", "Pause all")
	tab.see("#paused", "you paused it")
	tab.press("header", "Resume all")
	tab.see("header", "Pause all")

	before := s.PR.Head()
	tab.press("#needs", "Dispatch 1 item")
	tab.see("#needs", "Review the diff")
	s.Contains(s.Agent.Calls()[0].Prompt, "Call it total")
	tab.visit(s.root + tab.eval(`() => document.querySelector("#needs .button").pathname`))
	s.Contains(tab.text("#proposal"), "+++ b/fix.txt", "Reply at app.txt:1")
	s.Equal(s.PR.Head(), before)
	tab.press("#proposal", "Publish")
	tab.see("#item-2 .path", "fixed in")
	s.Contains(tab.text("#item-2 .path"), "your approval", "dispatch", s.PR.Head()[:7])
	tab.see("#thread-2 .ours", s.PR.Head())
	s.Contains(tab.text("#log"), "scripted agent")
	s.Contains(tab.text("#rules"), "feedback-ready")
	s.Equal(tab.eval(`() => document.documentElement.scrollWidth <= innerWidth`), "true")
}

func anAgentIsStopped(s *site, tab tab) {
	s.Agent.Script(fixtures.AgentScript{Wait: true})
	tab.write("#iterate textarea", "Add a test too.")
	tab.press("#iterate", "Send")
	s.Until("the agent works", func() bool { return len(s.Agent.Calls()) == 2 })
	tab.press("#stop", "Stop")
	tab.see("#item-3 .path", "held")
	s.untilAnswers("GET /api/overview", `"orders":[]`)

	s.Agent.Script(fixtures.AgentScript{Wait: true, Exit: 1})
	tab.press("#item-3", "Approve")
	tab.press("#dispatch", "Dispatch")
	tab.see("#said", "Sending it")
	s.Until("the agent works again", func() bool { return len(s.Agent.Calls()) == 3 })
	s.Agent.Release()
	tab.see("#needs", "Your dispatch failed")
	tab.press("[id^=order-]", "Dismiss")
	tab.until("the failure has gone", func() bool { return tab.text("[id^=order-]") == "" })

	tab.press("#pause", "Pause")
	tab.see("#title", "paused")
	tab.press("#resume", "Resume")
	tab.element("#pause")
}

func theOperatorGoesAway(s *site, tab tab) {
	tab.write("#iterate textarea", "Unsent")
	s.Check(s.operator.Process.Signal(syscall.SIGTERM))
	s.operator.Exit(0)
	tab.see("#away", "The operator does not answer")
	tab.press("#iterate", "Send")
	tab.see("#said", "What you typed is still here")
	s.Equal(tab.eval(`() => document.querySelector("#iterate textarea").value`), "Unsent")
}
