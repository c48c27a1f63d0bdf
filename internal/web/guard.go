package web

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

const maxBody = 1 << 20

// guard lets only the user through. This port starts programs, and any web page can send requests to it.
type guard struct {
	port  string
	token func() (string, error)
	now   func() time.Time
	since time.Time
	// api is for the bearer of the token, and page for a signed-in browser too.
	api  *http.ServeMux
	page http.Handler
	// open holds the paths that anyone on this machine may read.
	open map[string]http.Handler

	mu       sync.Mutex
	redeemed map[string]time.Time
}

var protections = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cache-Control":                "no-store",
	// Under no-referrer, browsers send our own forms with the Origin "null".
	"Referrer-Policy": "same-origin",
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range protections {
		w.Header().Set(name, value)
	}
	_, route := g.api.Handler(r)
	if problem := g.foreign(r, route != ""); problem != "" {
		fail(w, http.StatusForbidden, problem)
		return
	}
	if open := g.open[r.URL.Path]; open != nil && readsOnly(r) {
		open.ServeHTTP(w, r)
		return
	}
	token, err := g.token()
	if err != nil {
		fail(w, http.StatusInternalServerError, "the API's token cannot be read; `reviewloop token` says why")
		return
	}
	next := g.page
	switch {
	case r.URL.Path == signInPath && r.Method == http.MethodGet:
		g.signIn(w, r, token)
		return
	case bears(r, token):
		if route != "" {
			next = g.api
		}
	case route != "" || r.Header.Get("Authorization") != "" || !g.signedIn(r, token):
		unauthorized(w, r, "This browser is not signed in.")
		return
	case !fromOurPage(r):
		fail(w, http.StatusForbidden, "the cookie counts only on reviewloop's own page; a script sends the token of `reviewloop token`")
		return
	case !readsOnly(r) && !g.holdsKey(r, token):
		fail(w, http.StatusForbidden, "this browser may look but not act; sign in again with `reviewloop open`")
		return
	}
	if r.ContentLength > maxBody {
		drain(w, r)
		tooLarge(w)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	next.ServeHTTP(w, r)
}

// foreign says why a request comes from, or is meant for, somewhere else. A name that merely resolves to loopback is foreign.
func (g *guard) foreign(r *http.Request, toAPI bool) string {
	host := url.URL{Host: strings.ToLower(r.Host)}
	if name := host.Hostname(); cmp.Or(host.Port(), "80") != g.port || name != "localhost" && !net.ParseIP(name).IsLoopback() {
		return "the Host must be a loopback address or localhost, with the port " + g.port
	}
	for _, origin := range r.Header.Values("Origin") {
		// An unpacked extension's id depends on its folder. The token tells ours from others.
		if !strings.EqualFold(origin, "http://"+r.Host) && (!toAPI || !strings.HasPrefix(origin, "chrome-extension://")) {
			return "requests from other sites are refused"
		}
	}
	return ""
}

func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) == 1
}

// fromOurPage is the check that SameSite does not make: to a browser, every port of this host is the same site.
func fromOurPage(r *http.Request) bool {
	if !readsOnly(r) {
		return r.Header.Get("Origin") != "" // foreign has seen to it that it is ours.
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site != "same-site" && site != "cross-site" || r.Header.Get("Sec-Fetch-Dest") == "document"
}

func readsOnly(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead
}

const signedOutPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in to reviewloop</title>
<h1>Sign in to reviewloop</h1>
<p>%s To sign in, run this in a terminal:</p>
<pre>reviewloop open</pre>
</html>
`

func unauthorized(w http.ResponseWriter, r *http.Request, why string) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="reviewloop"`)
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		fail(w, http.StatusUnauthorized, "not signed in; send the output of `reviewloop token` as a bearer token, or for a browser run `reviewloop open`")
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	fmt.Fprintf(w, signedOutPage, why)
}

// drain reads on for a moment, since a client that is still sending would see a reset instead of the answer.
func drain(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Expect") == "" && http.NewResponseController(w).SetReadDeadline(time.Now().Add(500*time.Millisecond)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

func tooLarge(w http.ResponseWriter) {
	fail(w, http.StatusRequestEntityTooLarge, "the request is larger than 1 MiB")
}
