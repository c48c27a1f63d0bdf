package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/browser"
	"github.com/reviewloop/reviewloop/test/world"
)

// site puts pages that are like a pull request's on the same host as the simulated API, and returns that.
func site(w *world.World) string {
	api, err := url.Parse(w.GitHub.URL)
	w.Check(err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(api))
	mux.HandleFunc("GET /acme/api/pull/", func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Security-Policy", "default-src 'self'; script-src 'unsafe-inline'; style-src 'unsafe-inline'")
		http.ServeFile(out, r, "testdata/pull.html")
	})
	mux.HandleFunc("POST /comment", func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Referer(), "/pull/1") {
			w.PR.Comment(mine(r.FormValue("body")))
		}
	})
	mux.Handle("POST /review", http.RedirectHandler("/acme/api/pull/", http.StatusSeeOther))
	front := httptest.NewServer(mux)
	w.T.Cleanup(front.Close)
	return front.URL
}

// tab is a page with the extension on it.
type tab struct {
	*rod.Page
	w *world.World
}

func openTab(w *world.World, url string) tab {
	chromium := browser.Start(w.T, filepath.Join(w.Dir, "extension")).WithPanic(func(cause any) { w.T.Fatal(cause) })
	page := chromium.MustPage()
	w.Until("the extension to load", func() bool {
		page.MustNavigate(url).MustWaitLoad()
		return page.MustEval(`() => new Promise((done) => {
			setInterval(() => document.querySelector("reviewloop-badge") && done(true), 100);
			setTimeout(done, 1500, false);
		})`).Bool()
	})
	return tab{page, w}
}

func (t tab) inBadge(selector string) *rod.Element {
	return t.MustElement("reviewloop-badge").MustShadowRoot().MustElement(selector)
}

func (t tab) untilBadge(parts ...string) {
	t.w.T.Helper()
	said := ""
	t.w.Until("the badge to say "+strings.Join(parts, ", "), func() bool {
		if says := t.inBadge(".badge").MustProperty("textContent").Str(); says != said {
			said = says
			t.w.T.Log("the badge says:", says)
		}
		return holds(said, parts...)
	})
	if dir := os.Getenv("REVIEWLOOP_SCREENSHOTS"); dir != "" {
		t.MustScreenshot(filepath.Join(dir, "badge "+strings.ReplaceAll(parts[0], ":", "")+".png"))
	}
}

func (t tab) write(box, text string) { t.MustElement(box + " textarea").MustInput(text) }

func (t tab) click(selector string) { t.MustElement(selector).MustClick() }

func (t tab) comment(box, text string) {
	t.write(box, text)
	t.click(box + " .send")
}

func (t tab) enterWith(modifier input.Key) { t.KeyActions().Press(modifier).Type(input.Enter).MustDo() }

func TestAClickBecomesAPushedFix(t *testing.T) {
	w := world.New(t)
	w.PR.SetDraft(true)
	github, free := site(w), takePort(w)
	keys := listenOn(free.Addr().String())
	keys["github.api_url"] = github
	w.Check(free.Close())
	s := serve(w, keys)
	w.Contains(w.Do("extension", "extension"), github, s.address)
	page := openTab(w, github+"/acme/api/pull/1")

	page.untilBadge("watching", "Make review task")
	page.inBadge(".action").MustClick()
	page.untilBadge("reviewloop: review task", "Send now")
	w.Equal(page.MustEval(`() => document.querySelector("reviewloop-badge").shadowRoot`).Nil(), true)

	before := w.PR.Head()
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	page.comment("#conversation", "Split this function.")
	page.untilBadge("at work on 1 item")
	w.Agent.Release()
	w.Until("the reply", func() bool { return len(w.PR.Posted()) == 1 })
	w.Contains(w.PR.Posted()[0].Body, "Addressed in "+w.PR.Head())
	w.Lacks(w.PR.Head(), before)

	w.Do("pause")
	w.PR.Inline(mine("Written in an editor that nobody knows."))
	page.inBadge(".action").MustClick()
	page.untilBadge("paused", "reviewloop resume")
	w.Do("resume")
	page.inBadge(".action").MustFocus().MustType(input.Enter)
	s.untilDescribed(`"addressed":2`)
	w.Equal(s.batches(), [][]string{{"Split this function."}, {"Written in an editor that nobody knows."}})

	w.Do("token", "--rotate")
	page.untilBadge("token has changed")
	w.Do("extension", "extension")
	page.untilBadge("Send now")

	s.operator.Kill()
	page.comment("#reply", "Is anybody there?")
	page.untilBadge("not running", "nothing was sent")
	w.Start("operator")
	page.untilBadge("1 item waiting", "Send now")

	page.MustEval(`() => go("/acme/api/issues/1")`)
	w.Until("the badge to go", func() bool { return !page.MustHas("reviewloop-badge") })
}

// counter stands between the extension and the operator, and counts the notices for each pull request.
type counter struct {
	mu      sync.Mutex
	notices map[string]int
}

func (c *counter) relay(operator *served) http.Handler {
	return &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: operator.address})
		text, _ := io.ReadAll(r.In.Body)
		r.Out.Body = io.NopCloser(bytes.NewReader(text))
		var notice struct{ Task string }
		if r.In.URL.Path == notifyRoute && json.Unmarshal(text, &notice) == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.notices[path.Base(notice.Task)]++
		}
	}}
}

func (c *counter) counts() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.notices)
}

type gesture struct {
	name                    string
	notices                 int
	notDraft, notReviewTask bool
	do                      func(tab)
}

var gestures = []gesture{
	{name: "not a draft", notDraft: true, do: func(t tab) { t.comment("#conversation", "a") }},
	{name: "not a review task", notReviewTask: true, do: func(t tab) { t.comment("#conversation", "a") }},
	{name: "an empty comment, and other buttons and keys", do: func(t tab) {
		t.click("#conversation .send")
		t.write("#inline", "a")
		t.Keyboard.MustType(input.Enter)
		t.click("#inline .other")
		t.click("#open-review")
		t.click("#search")
		t.enterWith(input.ControlLeft)
	}},
	{name: "synthetic events", do: func(t tab) {
		t.untilBadge("Send now")
		t.inBadge(".action").MustEval(`() => this.click()`)
		t.MustEval(`() => {
			const form = document.querySelector("#conversation"), editor = form.querySelector("textarea");
			const key = new KeyboardEvent("keydown", {key: "Enter", ctrlKey: true, bubbles: true});
			for (const send of [() => form.querySelector(".send").click(), () => form.requestSubmit(), () => editor.dispatchEvent(key)]) {
				editor.value = "a";
				send();
			}
		}`)
	}},
	{name: "conversation", notices: 1, do: func(t tab) { t.comment("#conversation", "a") }},
	{name: "inline", notices: 1, do: func(t tab) { t.comment("#inline", "a") }},
	{name: "reply", notices: 1, do: func(t tab) { t.comment("#reply", "a") }},
	{name: "Ctrl+Enter", notices: 1, do: func(t tab) { t.write("#inline", "a"); t.enterWith(input.ControlLeft) }},
	{name: "Cmd+Enter", notices: 1, do: func(t tab) { t.write("#reply", "a"); t.enterWith(input.MetaLeft) }},
	{name: "a double click that the page has not taken yet", notices: 1, do: func(t tab) {
		t.MustEval(`() => { window.post = () => {} }`)
		t.write("#conversation", "a")
		t.MustElement("#conversation .send").MustHover()
		t.Mouse.MustClick("left").MustClick("left")
	}},
	{name: "a review with no text, which loads another page", notices: 1, do: func(t tab) { t.click("#review .send") }},
}

// Each gesture has a pull request of its own, reached without loading a page.
func TestEachWayOfSendingNotifiesOnce(t *testing.T) {
	w := world.New(t)
	github, between := site(w), takePort(w)
	keys := listenOn(between.Addr().String())
	keys["github.api_url"] = github
	w.Policy(keys)
	w.Do("extension", "extension")
	keys["server.listen"] = "127.0.0.1:0"
	s, seen := serve(w, keys), &counter{notices: map[string]int{}}
	relay := &httptest.Server{Listener: between, Config: &http.Server{Handler: seen.relay(s)}} //nolint:gosec // It serves one test.
	relay.Start()
	t.Cleanup(relay.Close)

	page := openTab(w, github+"/acme/api/pull/1")
	numbers := make([]string, len(gestures))
	for i, gesture := range gestures {
		pr := w.Repo.OpenPR(fixtures.PRSpec{Draft: !gesture.notDraft})
		if numbers[i] = fmt.Sprint(pr.Number); gesture.notReviewTask {
			w.Do("track", pr.ID())
		} else {
			s.post(http.StatusOK, track, body{"url": pr.ID()})
		}
		page.MustEval(`(path) => go(path)`, "/acme/api/pull/"+numbers[i]+"/files?w=1")
		gesture.do(page)
	}

	// This notice is due after any that the gestures could have caused.
	w.Until("the review's notice", func() bool { return seen.counts()[numbers[len(numbers)-1]] > 0 })
	s.post(http.StatusOK, track, body{"url": world.Run})
	page.MustNavigate(github + "/acme/api/pull/1")
	page.untilBadge("not a draft")
	page.inBadge(".action").MustClick()
	w.Until("the last notice", func() bool { return seen.counts()["1"] > 0 })
	for i, gesture := range gestures {
		if got := seen.counts()[numbers[i]]; got != gesture.notices {
			t.Errorf("%s: %d notices, want %d", gesture.name, got, gesture.notices)
		}
	}
}
