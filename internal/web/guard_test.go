package web

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

const (
	ours      = "127.0.0.1:4000"
	testToken = "a-dummy-token-for-the-guard"
)

type headers = map[string]string

// bench is a guard with a clock of its own, in front of routes that only read the body.
type bench struct {
	*guard
	clock time.Time
}

func newBench() *bench {
	reader := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.ReadAll(r.Body); err != nil {
			tooLarge(w)
		}
	})
	b := &bench{clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	b.guard = &guard{
		port: "4000", token: func() (string, error) { return testToken, nil }, now: func() time.Time { return b.clock }, since: b.clock,
		api: http.NewServeMux(), page: reader, redeemed: map[string]time.Time{},
	}
	b.api.Handle("/task", reader)
	return b
}

func (b *bench) ask(line string, with headers, body io.Reader) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request, answer := httptest.NewRequest(method, path, body), httptest.NewRecorder()
	for name, value := range with {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(with["Host"], ours)
	b.ServeHTTP(answer, request)
	return answer
}

func TestWhoGetsThrough(t *testing.T) {
	b := newBench()
	const extension = "chrome-extension://abcdefghijklmnopabcdefghijklmnop"
	bearer, cookie := "Bearer "+testToken, "reviewloop-4000="+session.issue(testToken, b.clock)
	key := pageKey.issue(testToken, b.clock)
	for _, test := range []struct {
		line string
		with headers
		want int
	}{
		{"POST /task", nil, 401},
		{"GET /", nil, 401},
		{"POST /task", headers{"Authorization": "Bearer "}, 401},
		{"POST /task", headers{"Authorization": bearer + "x"}, 401},
		{"POST /task", headers{"Authorization": bearer}, 200},
		{"POST /act", headers{"Authorization": "bearer " + testToken, "Host": "LOCALHOST:4000"}, 200},
		{"POST /task", headers{"Authorization": bearer, "Host": "[::1]:4000"}, 200},
		{"POST /task", headers{"Authorization": bearer, "Host": "127.0.0.1.example:4000"}, 403},
		{"POST /task", headers{"Authorization": bearer, "Host": "127.0.0.1:4001"}, 403},
		{"POST /task", headers{"Authorization": bearer, "Origin": "null"}, 403},
		{"OPTIONS /task", headers{"Origin": "https://elsewhere.example"}, 403},
		{"POST /task", headers{"Authorization": bearer, "Origin": extension}, 200},
		{"POST /task", headers{"Cookie": cookie, "Origin": extension}, 401},
		{"POST /act", headers{"Authorization": bearer, "Origin": extension}, 403},
		{"GET /", headers{"Cookie": cookie}, 200},
		{"GET /", headers{"Cookie": "reviewloop-4000=another; " + cookie}, 200},
		{"GET /", headers{"Cookie": cookie, "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, 200},
		{"GET /", headers{"Cookie": cookie, "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403},
		{"GET /", headers{"Cookie": "reviewloop-4000=" + signInCode.issue(testToken, b.clock)}, 401},
		{"GET /", headers{"Cookie": "reviewloop-4000=" + session.issue("an earlier token", b.clock)}, 401},
		{"GET /", headers{"Cookie": "reviewloop-4000=" + session.issue(testToken, b.clock.Add(-session.life))}, 401},
		{"POST /act", headers{"Cookie": cookie, keyHeader: key, "Origin": "http://" + ours}, 200},
		{"POST /act", headers{"Cookie": cookie, "Origin": "http://" + ours}, 403},
		{"POST /act", headers{"Cookie": cookie, keyHeader: session.issue(testToken, b.clock), "Origin": "http://" + ours}, 403},
		{"POST /act", headers{keyHeader: key, "Origin": "http://" + ours}, 401},
		{"POST /act", headers{"Cookie": cookie, keyHeader: key}, 403},
		{"POST /act", headers{"Cookie": cookie, keyHeader: key, "Origin": "http://127.0.0.1:4001"}, 403},
		{"POST /task", headers{"Cookie": cookie, "Origin": "http://" + ours}, 401},
	} {
		answer := b.ask(test.line, test.with, nil)
		if answer.Code != test.want {
			t.Errorf("%s %v: %d, want %d", test.line, test.with, answer.Code, test.want)
		}
		if !strings.HasPrefix(answer.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s %v: no content security policy", test.line, test.with)
		}
	}
}

func TestTheBodyIsBoundedWithOrWithoutALength(t *testing.T) {
	for size, want := range map[int]int{maxBody: 200, maxBody + 1: 413} {
		text := strings.Repeat("a", size)
		for _, body := range []io.Reader{strings.NewReader(text), io.MultiReader(strings.NewReader(text))} {
			if got := newBench().ask("POST /task", headers{"Authorization": "Bearer " + testToken}, body).Code; got != want {
				t.Errorf("%d bytes in a %T: %d, want %d", size, body, got, want)
			}
		}
	}
}

func TestACodeSignsInOnce(t *testing.T) {
	b := newBench()
	link, tooOld := "GET "+SignInURL(ours, testToken, b.clock), "GET "+SignInURL(ours, testToken, b.clock)
	cookie, err := http.ParseSetCookie(b.ask(link, nil, nil).Header().Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value+link, testToken) {
		t.Fatalf("cookie %v, error %v", cookie, err)
	}
	if got := b.ask(link, headers{"Cookie": cookie.Name + "=" + cookie.Value}, nil); got.Header().Get("Location") != "/" {
		t.Errorf("the cookie and a used link got %d to %q, want the page and no key", got.Code, got.Header().Get("Location"))
	}
	refused := func(why, line string) {
		got := b.ask(line, headers{"Accept": "text/html"}, nil)
		if got.Code != http.StatusUnauthorized || !strings.Contains(got.Body.String(), "<pre>reviewloop open") {
			t.Errorf("%s: %d %s", why, got.Code, got.Body)
		}
	}
	refused("used", link)
	refused("from before a restart", "GET "+SignInURL(ours, testToken, b.clock.Add(-time.Second)))
	refused("a cookie for a code", "GET /sign-in?code="+cookie.Value)
	b.clock = b.clock.Add(signInCode.life)
	refused("expired", tooOld)
}

func TestAllWhoComeAtOnceGetOnePrivateToken(t *testing.T) {
	h := home.Home{State: t.TempDir() + "/new"}
	tokens := make([]string, 8)
	var all sync.WaitGroup
	for i := range tokens {
		all.Go(func() { tokens[i], _ = Token(h) })
	}
	all.Wait()
	if tokens[0] == "" || strings.Join(tokens, "") != strings.Repeat(tokens[0], len(tokens)) {
		t.Errorf("tokens: %q", tokens)
	}
	if info, err := os.Stat(tokenFile(h)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("file %v, error %v", info, err)
	}
	if err := os.Truncate(tokenFile(h), 0); err != nil {
		t.Fatal(err)
	}
	if _, err := Token(h); err == nil || !strings.Contains(err.Error(), "--rotate") {
		t.Errorf("an empty file gave %v", err)
	}
}
