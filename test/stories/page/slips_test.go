package page_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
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
		aSecondPressApprovesNothing, aSecondEnterApprovesNothing, theToastHidesNoButton, theToastUndoes,
		pauseAndResumeShareTheFocus, aDraftOutlivesItsCard, aLongLogIsFollowed, aDiscardIsUndone, aPhoneHasRoomForFingers, onlyKeysThatWorkAreOffered,
	} {
		scene(s, shown)
	}
}

func (s *site) countHeld() int { return strings.Count(s.Statuses(), "held") }

func (t tab) firstHeld() string { return "#" + t.eval(`s => document.querySelector(s).id`, held) }

func (t tab) focused() string {
	return t.eval(`() => document.activeElement.id || document.activeElement.textContent`)
}

func without(selector string) string { return "body:not(:has(" + selector + "))" }

func aSecondPressApprovesNothing(s *site, tab tab) {
	for _, press := range []hand{finger, pointer("pen"), pointer("mouse")} {
		before, card := s.countHeld(), tab.firstHeld()
		at := tab.aim(card + " .primary")
		slid := tab.when(without(card), func() { press(tab, at, time.Now()) })
		press(tab, at, slid.Add(slip))
		tab.see("#said", dropped)
		press(tab, at, slid.Add(2*slip)) // Drumming on.
		tab.aim(held + " .primary")
		s.Equal(s.countHeld(), before-1)
	}
}

func aSecondEnterApprovesNothing(s *site, tab tab) {
	before, card := s.countHeld(), tab.firstHeld()
	gone := tab.when(without(card), func() { tab.press(card, "Approve") })
	s.Equal("#"+tab.focused(), tab.firstHeld())
	tab.enter(gone.Add(slip), false)
	tab.enter(gone.Add(2*slip), true)
	tab.aim(held + " .primary")
	s.Equal(s.countHeld(), before-1)
}

func theToastHidesNoButton(s *site, tab tab) {
	before := s.countHeld()
	tab.when("#toast.bad", func() { // A failure, which stays.
		tab.eval(`() => import("/assets/toast.js").then(toast => toast.fail("It failed."))`)
	})
	at := tab.aim("#hush")
	tab.eval(`(s, y) => { const box = [...document.querySelectorAll(s)].at(-1).getBoundingClientRect(); scrollBy(0, box.y + box.height / 2 - y) }`, held+" button", at.Y)
	closed := tab.when(without("#toast.bad"), func() { finger(tab, at, time.Now()) })
	s.Equal(tab.isAt(held+" button", at), true)
	finger(tab, at, closed.Add(slip))
	tab.see("#said", dropped)
	s.Equal(s.countHeld(), before)
}

func theToastUndoes(s *site, tab tab) {
	before, card := s.Statuses(), tab.firstHeld()
	tab.write(card+" textarea", "Meant for Approve")
	offered := tab.when("#take-back:not([hidden])", func() { finger(tab, tab.aim(card+" [formaction$='/ignore']"), time.Now()) })
	finger(tab, tab.middle("#take-back"), offered.Add(slip))
	tab.see("#said", dropped)
	s.Equal(tab.eval(misfits), "")
	time.Sleep(5 * time.Second) // Any other good news has gone by now.
	s.Equal(tab.text(card), "")
	tab.when(card, func() { finger(tab, tab.aim("#take-back"), time.Now()) })
	s.Equal([]string{s.Statuses(), tab.eval(`s => document.querySelector(s).value`, card+" textarea")}, []string{before, "Meant for Approve"})
	s.Check(tab.element(card + " textarea").SelectAllText())
	s.Check(tab.Keyboard.Type(input.Backspace))

	for _, undo := range []func(){func() { s.Check(tab.Keyboard.Type('u')) }, func() { tab.press("#toast", "Undo") }} {
		tab.when(without(card), func() { tab.press(card, "Ignore") })
		next := tab.focused()
		tab.when(card, undo)
		s.Equal([]string{s.Statuses(), tab.focused()}, []string{before, next})
	}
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

	// The form stays, but a verdict takes reading, so none of its buttons is handed the focus.
	item := "#" + tab.eval(`() => document.querySelector(".post:has(.primary)").id`)
	tab.when(without(item+" [formaction$='/ignore']"), func() { tab.press(item, "Ignore") })
	s.Equal(tab.eval(`s => document.activeElement.matches(s + " :not(button)")`, item), "true")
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
	s.Equal(tab.eval(misfits), "")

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

func aDiscardIsUndone(s *site, tab tab) {
	const discard = "#publish [formaction$=discard]"
	// The second half of a double tap on a link lands on the page that the link opens.
	tab.visit(s.root + runPage)
	opened := time.UnixMilli(world.Decode[int64](s.World, tab.eval(`() => String(Math.round(performance.timeOrigin))`)))
	tab.eval(`s => document.querySelector(s).scrollIntoView()`, discard)
	finger(tab, tab.middle(discard), opened.Add(slip))
	tab.see("#said", dropped)

	tab.when(without("#proposal"), func() { finger(tab, tab.aim(discard), time.Now()) })
	tab.when("#proposal", func() { finger(tab, tab.aim("#take-back"), time.Now()) })
}

// misfits lists what is too small for a finger, torn from its pair, close under its field, or too wide.
const misfits = `() => {
	const all = s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility());
	const box = e => e.getBoundingClientRect();
	const field = e => e.closest("form")?.querySelector("textarea");
	const pairs = all("button:not([hidden]) + button");
	return Object.entries({
		small: all("button, .button").filter(e => box(e).height < 44),
		torn: pairs.filter(e => box(e).top != box(e.previousElementSibling).top),
		close: pairs.filter(e => field(e) && box(e).top - box(field(e)).bottom < 12),
		wide: all("html, #toast").filter(e => e.scrollWidth > e.clientWidth),
	}).flatMap(([fault, found]) => found.map(e => fault + ": " + e.textContent.slice(0, 40))).join();
}`

func aPhoneHasRoomForFingers(s *site, tab tab) {
	isAbove := func(upper, lower string) bool { return tab.middle(upper).Y < tab.middle(lower).Y }
	for _, path := range []string{"/report", "/", runPage} {
		tab.visit(s.root + path)
		s.Equal(path+tab.eval(misfits), path)
	}
	s.Contains(tab.text("#proposal"), "Publish", "Discard")
	s.Equal(isAbove("#decision", "#threads"), true)
	tab.visit(s.root)
	s.Equal(isAbove("#needs", ".vitals"), true)

	tab.resize(1280, 900)
	s.Equal(isAbove(".vitals", "#needs"), true)
	tab.visit(s.root + runPage)
	s.Equal(tab.eval(`() => {
		const [work, decision, side] = ["work", "decision", "side"].map(id => document.getElementById(id).getBoundingClientRect());
		return [decision.top - work.top, decision.left - work.right, side.left - decision.left, side.top - decision.bottom].map(Math.round).join();
	}`), "0,24,0,24")
}

func onlyKeysThatWorkAreOffered(s *site, tab tab) {
	tab.resize(1280, 900)
	for path, filters := range map[string]bool{"/": true, runPage: false, "/report": false} {
		tab.visit(s.root + path)
		footer := tab.eval(`() => document.querySelector("footer").innerText`)
		s.Equal(fmt.Sprint(path, strings.Contains(footer, "filters")), fmt.Sprint(path, filters))
	}
}
