package page_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	// slip is how long after the page has changed a press comes that was still aimed at what was there.
	slip    = 450 * time.Millisecond
	dropped = "that press did nothing"
	held    = "#needs [id^=item-]"
)

func TestASlipCostsNothing(t *testing.T) {
	w := world.New(t)
	w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Rename it."})
	for range 11 { // These are a line longer, so the first of them puts its Approve just beside the finger.
		w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Rename it.  \nPlease."})
	}
	s := serve(w, world.Keys{"feedback.publish": "ask"})
	s.untilAnswers("GET "+runAPI, `"held":12`)
	shown := open(w, s.link)
	shown.resize(390, 800)
	w.Check(proto.EmulationSetTouchEmulationEnabled{Enabled: true}.Call(shown))
	for _, scene := range []func(*site, tab){
		aSecondPressApprovesNothing, aSecondEnterApprovesNothing, pauseAndResumeShareTheFocus,
		aDraftOutlivesItsCard, aLongLogIsFollowed, onlyKeysThatWorkAreOffered,
	} {
		scene(s, shown)
	}
}

func (s *site) count(status string) int { return strings.Count(s.Statuses(), status) }

func (t tab) firstHeld() string { return "#" + t.eval(`s => document.querySelector(s).id`, held) }

func (t tab) focused() string {
	return t.eval(`() => document.activeElement.id || document.activeElement.textContent`)
}

func without(selector string) string { return "body:not(:has(" + selector + "))" }

func aSecondPressApprovesNothing(s *site, tab tab) {
	for _, press := range []hand{finger, pointer("pen"), pointer("mouse")} {
		before, card := s.count("held"), tab.firstHeld()
		at := tab.aim(card + " .primary")
		slid := tab.when(without(card), func() { press(tab, at, time.Now()) })
		press(tab, at, slid.Add(slip))
		tab.see("#said", dropped)
		press(tab, at, slid.Add(2*slip)) // Drumming on.
		tab.aim(held + " .primary")
		s.Equal(s.count("held"), before-1)
	}
}

func aSecondEnterApprovesNothing(s *site, tab tab) {
	before, card := s.count("held"), tab.firstHeld()
	gone := tab.when(without(card), func() { tab.press(card, "Approve") })
	s.Equal("#"+tab.focused(), tab.firstHeld())
	tab.enter(gone.Add(slip), false)
	tab.enter(gone.Add(2*slip), true)
	tab.aim(held + " .primary")
	s.Equal(s.count("held"), before-1)
}

func pauseAndResumeShareTheFocus(s *site, tab tab) {
	for _, page := range []struct{ path, pause, resume string }{{"/", "#pause-all", "#resume-all"}, {runPage, "#pause", "#resume"}} {
		tab.visit(s.root + page.path)
		swapped := tab.when(page.resume, func() { tab.press(page.pause, "Pause") })
		s.Contains(tab.focused(), "Resume")
		tab.enter(swapped.Add(slip), false)
		tab.see("#said", dropped)
		tab.aim(page.resume + " button")
		tab.enter(time.Now(), true)
		tab.aim(page.resume + " button")
		tab.when(page.pause, func() { tab.enter(time.Now(), false) })
		s.Equal(strings.HasPrefix(tab.focused(), "Pause"), true)

		at := tab.aim(page.pause + " button")
		swapped = tab.when(page.resume, func() { finger(tab, at, time.Now()) })
		finger(tab, tab.middle(page.resume+" button"), swapped.Add(slip))
		tab.see("#said", dropped)
		tab.when(page.pause, func() { finger(tab, tab.aim(page.resume+" button"), time.Now()) })
	}

	// Ignore leaves an Approve in its form, which must not inherit the focus.
	item := "#" + tab.eval(`() => document.querySelector(".post:has(.primary)").id`)
	tab.when(without(item+" [formaction$=ignore]"), func() { tab.press(item, "Ignore") })
	s.Equal(tab.eval(`() => document.activeElement.matches("main :not(button)")`), "true")
}

func aDraftOutlivesItsCard(s *site, tab tab) {
	const draft = "Call it <b>total</b>"
	tab.visit(s.root)
	card := tab.firstHeld()
	tab.write(card+" textarea", draft)
	s.Do("review", "ignore", strings.TrimPrefix(card, "#item-"))
	tab.element(card + "[data-gone]")
	for range 2 {
		tab.visit(s.root)
		s.Contains(tab.text(".draft"), "A note for the agent", world.Run, "Rename it.")
		s.Equal(tab.eval(`() => document.querySelector(".draft textarea").value`), draft)
	}

	s.Check(proto.BrowserGrantPermissions{Origin: s.root, Permissions: []proto.BrowserPermissionType{"clipboardReadWrite", "clipboardSanitizedWrite"}}.Call(tab.Browser()))
	tab.click(".draft [name=copy]")
	tab.see("#said", "Copied")
	s.Equal(tab.eval(`() => navigator.clipboard.readText()`), draft)
	tab.when(without(".draft"), func() { tab.press(".draft", "Clear") })
	s.Equal(tab.eval(`() => document.activeElement.matches("[data-stop]")`), "true")
	tab.visit(s.root)
	s.Equal([]string{tab.text(".draft"), tab.eval(`() => sessionStorage.length`)}, []string{"", "0"})
}

func aLongLogIsFollowed(s *site, tab tab) {
	tab.visit(s.root + runPage)
	s.Agent.Script(fixtures.AgentScript{Shell: "seq 200"})
	// The page hears nothing until the log is long.
	s.Check(proto.NetworkEnable{}.Call(tab))
	s.Check(proto.NetworkEmulateNetworkConditions{Offline: true}.Call(tab))
	s.Equal(s.order("dispatch", ""), "")
	s.Check(proto.NetworkEmulateNetworkConditions{}.Call(tab))
	tab.see(".log", "200")
	const log = `() => { const l = document.querySelector(".log"); return [l.scrollTop > 0, l.scrollTop + l.clientHeight >= l.scrollHeight - 1].join() }`
	s.Equal(tab.eval(log), "true,true")

	tab.eval(`() => { document.querySelector(".log").scrollTop = 50 }`)
	s.PR.Inline(fixtures.Post{Author: "stranger", Body: "Any news?"})
	tab.see("#threads", "Any news?")
	s.Equal(tab.eval(log), "true,false")
}

func onlyKeysThatWorkAreOffered(s *site, tab tab) {
	tab.resize(1280, 900)
	for path, filters := range map[string]bool{"/": true, runPage: false, "/report": false} {
		tab.visit(s.root + path)
		footer := tab.eval(`() => document.querySelector("footer").innerText`)
		s.Equal(fmt.Sprint(path, strings.Contains(footer, "filters")), fmt.Sprint(path, filters))
	}
}
