// Package loop tells the stories of the operator's loop: assist, auto, the policy and the classifier.
package loop

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

const (
	ready    = "review_feedback_ready"
	guidance = "escalate_guidance"
	blocked  = "escalate_blocked"
	noop     = "noop"
)

var nothing []string

func untilPrinted(w *world.World, p *world.Process, text string) {
	w.T.Helper()
	w.Until("the output "+text, func() bool { return strings.Contains(p.Out()+p.Err(), text) })
}

func stop(w *world.World, p *world.Process) {
	w.T.Helper()
	w.Check(p.Process.Signal(syscall.SIGTERM))
	p.Exit(0)
}

func read(w *world.World, path string) string {
	w.T.Helper()
	data, err := os.ReadFile(path)
	w.Check(err)
	return string(data)
}

func itoa(id int64) string { return strconv.FormatInt(id, 10) }

func byStranger(body string) fixtures.Post { return fixtures.Post{Author: "stranger", Body: body} }
