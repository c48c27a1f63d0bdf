package web

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// A pass is a time and a nonce, signed with the token for one purpose. It does not give the token away.
type pass struct {
	purpose string
	life    time.Duration
}

var (
	signInCode = pass{"code", 5 * time.Minute}
	session    = pass{"session", 7 * 24 * time.Hour}
	pageKey    = pass{"key", session.life}
)

func (p pass) issue(token string, now time.Time) string {
	return p.sign(token, strconv.FormatInt(now.UnixMilli(), 36)+"."+rand.Text()[:12])
}

func (p pass) sign(token, body string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(p.purpose + " " + body))
	return body + "." + hex.EncodeToString(mac.Sum(nil)[:16])
}

func (p pass) check(token, text string, now time.Time) (issued time.Time, valid bool) {
	parts := strings.Split(text, ".")
	if len(parts) != 3 || !hmac.Equal([]byte(text), []byte(p.sign(token, parts[0]+"."+parts[1]))) {
		return time.Time{}, false
	}
	millis, err := strconv.ParseInt(parts[0], 36, 64)
	issued = time.UnixMilli(millis)
	return issued, err == nil && now.Sub(issued).Abs() < p.life
}

const signInPath = "/sign-in"

// SignInURL returns an address that signs one browser in to the server at address, within five minutes.
func SignInURL(address, token string, now time.Time) string {
	return "http://" + address + signInPath + "?code=" + signInCode.issue(token, now)
}

// cookieName has the port in it, because all ports of a host share their cookies.
func (g *guard) cookieName() string { return "reviewloop-" + g.port }

func (g *guard) signedIn(r *http.Request, token string) bool {
	// Another port may have set a cookie of the same name.
	for _, cookie := range r.CookiesNamed(g.cookieName()) {
		if _, valid := session.check(token, cookie.Value, g.now()); valid {
			return true
		}
	}
	return false
}

// keyHeader carries the page's key, which every action needs beside the cookie. Servers on other ports
// receive the cookie too, but not the key: the page keeps it in storage that only its own origin can read.
const keyHeader = "Reviewloop-Key"

func (g *guard) holdsKey(r *http.Request, token string) bool {
	_, valid := pageKey.check(token, r.Header.Get(keyHeader), g.now())
	return valid
}

func (g *guard) signIn(w http.ResponseWriter, r *http.Request, token string) {
	next := "/"
	if g.redeem(token, r.URL.Query().Get("code")) {
		http.SetCookie(w, &http.Cookie{ //nolint:gosec // Loopback has no TLS, and Safari would drop a Secure cookie.
			Name: g.cookieName(), Value: session.issue(token, g.now()), Path: "/",
			MaxAge: int(session.life / time.Second), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		})
		next += "#key=" + pageKey.issue(token, g.now())
	} else if !g.signedIn(r, token) {
		unauthorized(w, r, "This link was used already, or is too old.")
		return
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (g *guard) redeem(token, code string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.now()
	maps.DeleteFunc(g.redeemed, func(_ string, issued time.Time) bool { return now.Sub(issued) > signInCode.life })
	issued, valid := signInCode.check(token, code, now)
	// An earlier server may have redeemed a code that is older than this one.
	if _, used := g.redeemed[code]; used || !valid || issued.UnixMilli() < g.since.UnixMilli() {
		return false
	}
	g.redeemed[code] = issued
	return true
}
