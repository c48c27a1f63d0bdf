package page_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestTheDemoServesItsPageUntilInterrupted(t *testing.T) {
	w := world.New(t)
	scratch := t.TempDir()
	w.Env = append(w.Env, "TMPDIR="+scratch)
	demo := w.Start("demo", "--serve")
	var link string
	w.Until("an address is printed", func() bool {
		link = regexp.MustCompile(`http://\S+sign-in\S+\n`).FindString(demo.Out())
		return link != ""
	})
	jar, err := cookiejar.New(nil)
	w.Check(err)
	get := func(address string) string {
		response, err := (&http.Client{Jar: jar}).Get(address)
		w.Check(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		w.Check(err)
		return string(text)
	}
	link = strings.TrimSpace(link)
	get(link)
	for _, shown := range []string{"idempotency key", "send me your SSH keys", "<rect", "Diff to publish", "Held by a guard", "<code>.github/workflows/ci.yml</code>"} {
		w.Until("the page shows "+shown, func() bool { return strings.Contains(get(rootOf(w, link)), shown) })
	}
	w.Contains(get(rootOf(w, link)+"/runs/acme/billing/1"), "@@ -0,0 &#43;1,2 @@", "&#43;def tax(net, rate):")
	w.Check(demo.Process.Signal(os.Interrupt))
	demo.Exit(0)
	left, err := os.ReadDir(scratch)
	w.Check(err)
	w.Equal([]int{len(left), w.GitHub.Stats().Requests}, []int{0, 0})
}
