// Package page_test tells stories of the operator's page: in a real Chromium, and through its JSON routes.
package page_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/proto"

	"github.com/reviewloop/reviewloop/test/browser"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// site is a world with a running operator that serves its page.
type site struct {
	*world.World
	operator          *world.Process
	link, root, token string
}

func serve(w *world.World, keys world.Keys) *site {
	keys["server.listen"] = "127.0.0.1:0"
	w.Policy(keys)
	s := &site{World: w, operator: w.Start("operator")}
	w.Until("the page is served", func() bool { return strings.Contains(s.operator.Err(), "serving the page") })
	s.link, s.token = strings.TrimSpace(w.Do("open", "--print")), strings.TrimSpace(w.Do("token"))
	s.root = rootOf(w, s.link)
	return s
}

func rootOf(w *world.World, link string) string {
	address, err := url.Parse(link)
	w.Check(err)
	return "http://" + address.Host
}

// call sends "METHOD /path" with the token.
func (s *site) call(route, body string) (status int, answer string) {
	s.T.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.root+path, strings.NewReader(body))
	s.Check(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.Check(err)
	return response.StatusCode, string(text)
}

func (s *site) untilAnswers(route, part string) (answer string) {
	s.T.Helper()
	s.Until(route+" holds "+part, func() bool {
		_, answer = s.call(route, "")
		return strings.Contains(answer, part)
	})
	return answer
}

// tab is the page in a browser.
type tab struct {
	*rod.Page
	w       *world.World
	patient bool
}

func (t tab) eval(script string, args ...any) string {
	t.w.T.Helper()
	result, err := t.Eval(script, args...)
	t.w.Check(err)
	return result.Value.String()
}

func (t tab) text(selector string) string {
	return t.eval(`s => document.querySelector(s)?.textContent ?? ""`, selector)
}

func (t tab) see(selector, text string) {
	t.w.T.Helper()
	t.until(selector+" shows "+text, func() bool { return strings.Contains(t.text(selector), text) })
}

// until looks only a few times a second, since each look costs the browser CPU.
// Unless the tab is patient, it has the page ask for news at once, as on coming back to it.
func (t tab) until(what string, holds func() bool) {
	t.w.T.Helper()
	t.w.Until(what, func() bool {
		if holds() {
			return true
		}
		t.eval(`hurry => new Promise(resolve => {
			if (hurry) document.dispatchEvent(new Event("visibilitychange"));
			setTimeout(resolve, 200);
		})`, !t.patient)
		return holds()
	})
}

func (t tab) atRest(selector string) bool {
	return t.eval(`async s => {
		const {tooSoon} = await import("/assets/presses.js");
		const element = document.querySelector(s);
		return !!element && !tooSoon(element, true, performance.now());
	}`, selector) == "true"
}

// element waits for an element that has been in its place long enough for a press on it to count.
func (t tab) element(selector string) *rod.Element {
	t.w.T.Helper()
	t.until(selector+" is there", func() bool { return t.atRest(selector) })
	element, err := t.Element(selector)
	t.w.Check(err)
	return element
}

// open signs a new browser in.
func open(w *world.World, link string) tab {
	page, err := browser.Start(w.T).Page(proto.TargetCreateTarget{})
	w.Check(err)
	t := tab{Page: page, w: w}
	t.visit(link)
	w.Until("the browser is signed in", func() bool {
		ready, err := page.Eval(`() => document.readyState == "complete" && !!document.getElementById("needs")`)
		return err == nil && ready.Value.Bool()
	})
	return t
}

// press focuses a form's button and presses Enter, once the form has its last answer and the button is no longer new.
func (t tab) press(form, label string) {
	t.w.T.Helper()
	t.until(form+" offers "+label, func() bool {
		return t.eval(`async (form, label) => {
			const {tooSoon} = await import("/assets/presses.js");
			const button = [...document.querySelectorAll(form + " button")].find(b => b.textContent.startsWith(label) && !b.closest("[aria-busy]"));
			button?.focus();
			return !!button && !tooSoon(button, false, performance.now());
		}`, form, label) == "true"
	})
	t.w.Check(t.Keyboard.Type('\r'))
}

// aim scrolls to an element and returns its middle, once it is uncovered and at rest.
func (t tab) aim(selector string) proto.Point {
	t.w.T.Helper()
	t.until(selector+" can be pressed", func() bool {
		t.eval(`s => document.querySelector(s)?.scrollIntoView({block: "nearest"})`, selector)
		return t.atRest(selector) && t.isAt(selector+":not([aria-busy] *)", t.middle(selector))
	})
	return t.middle(selector)
}

func (t tab) click(selector string) {
	t.w.T.Helper()
	pointer("mouse")(t, t.aim(selector), time.Now())
}

func (t tab) resize(width, height int) {
	t.w.Check(t.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height}))
}

func (t tab) write(selector, text string) {
	t.w.T.Helper()
	t.w.Check(t.element(selector).Focus())
	t.w.Check(t.InsertText(text))
}

func (t tab) visit(address string) {
	t.w.T.Helper()
	t.w.Check(t.Navigate(address))
	t.w.Check(t.WaitLoad())
}
