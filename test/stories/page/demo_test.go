package page_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

// servedDemo is `demo --serve`, with commands and routes aimed at its home.
type servedDemo struct {
	*site
	process *world.Process
	// scratch is its TMPDIR.
	scratch string
}

func serveDemo(t *testing.T) servedDemo {
	w, scratch := world.New(t), t.TempDir()
	w.Env = append(w.Env, "TMPDIR="+scratch)
	d := servedDemo{site: &site{World: w}, process: w.Start("demo", "--serve"), scratch: scratch}
	t.Cleanup(func() {
		if !d.process.Ended() { // Killing it would leave its operator running.
			d.interrupt()
		}
	})
	var printed []string
	w.Until("an address and the variables are printed", func() bool {
		printed = regexp.MustCompile(`(?s)(http://\S+sign-in\S+)\n.*?  export ([^\n]+)\n`).FindStringSubmatch(d.process.Out())
		return printed != nil
	})
	// The second terminal has no token and no name for git but what the demo prints.
	w.Env = append(w.Env, "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=", "GIT_CONFIG_GLOBAL="+os.DevNull)
	w.Env = append(w.Env, strings.Fields(strings.ReplaceAll(printed[2], `"`, ""))...)
	d.link, d.root, d.token = printed[1], rootOf(w, printed[1]), strings.TrimSpace(w.Do("token"))
	return d
}

func (d servedDemo) interrupt() {
	d.Check(d.process.Process.Signal(os.Interrupt))
	d.process.Exit(0)
}

func (d servedDemo) question() string {
	overview := d.untilAnswers("GET /api/overview", "idempotency key")
	return world.Decode[struct{ Questions []struct{ ID string } }](d.World, overview).Questions[0].ID
}

func TestTheDemoServesItsPageUntilInterrupted(t *testing.T) {
	d := serveDemo(t)
	jar, err := cookiejar.New(nil)
	d.Check(err)
	get := func(address string) string {
		response, err := (&http.Client{Jar: jar}).Get(address)
		d.Check(err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		d.Check(err)
		return string(text)
	}
	see := func(path string, parts ...string) {
		for _, shown := range parts {
			d.Until(path+" shows "+shown, func() bool { return strings.Contains(get(d.root+path), shown) })
		}
	}
	get(d.link)
	see("/", "idempotency key", "send me your SSH keys", "<rect", "Diff to publish", "Held by a guard", "<code>.github/workflows/ci.yml</code>", "Checks failed")
	d.Contains(get(d.root+"/runs/acme/billing/1"), "@@ -0,0 &#43;1,2 @@", "&#43;def tax(net, rate):")
	see("/runs/acme/shop/1", "<li>An empty cart averages to <code>0</code>.</li>")
	d.untilAnswers("GET /api/runs/acme/shop/3", `"addressed":5`)

	// All of that came about while one agent waited for this.
	const paying = "/api/runs/acme/shop/2"
	d.call("POST /api/questions/"+d.question()+"/answer", `{"text": "Make it 7."}`)
	d.untilAnswers("GET "+paying, `"posted":true`)
	d.Contains(d.get(paying), "`ATTEMPTS` is 7, as the author chose")
	d.Contains(d.get(paying+"/log"), `Your answer: "Make it 7."`)
	d.Contains(d.get(paying+"/diff"), "+ATTEMPTS = 7")

	d.call("POST /api/runs/acme/shop/3/iterate", `{"text": "Why 50?"}`)
	d.Do("revise", "acme/shop#5", "--note", "Leave the workflow alone.")
	d.Lacks(d.untilAnswers("GET /api/runs/acme/shop/5/diff", "csv.writer"), "continue-on-error")
	d.untilAnswers("GET /api/runs/acme/shop/5", `"addressed":2`)
	d.untilAnswers("GET /api/runs/acme/shop/3", `"answered":1`)

	// Undone and approved again, the comment has an agent waiting when the demo ends.
	fix := world.Decode[struct {
		Items []struct{ ID json.Number }
	}](d.World, d.get(paying))
	d.Do("undo", "acme/shop#2")
	d.Do("review", "approve", fix.Items[0].ID.String())
	d.question()
	socket := strings.TrimSpace(d.Do("mcp", "--print-socket"))
	d.interrupt()
	left, err := os.ReadDir(d.scratch)
	d.Check(err)
	_, err = os.Stat(filepath.Dir(socket))
	d.Equal([]any{len(left), os.IsNotExist(err), d.GitHub.Stats().Requests}, []any{0, true, 0})
}
