package loop

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestFailedAlertsAreKeptAndGoAsOneDigest(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"alerts.command": []string{"sh", "-c", "test -e mended && cat >> received"}})
	w.Comment("Close the file.")
	second := w.Repo.OpenPR(fixtures.PRSpec{})
	second.Inline(fixtures.Post{Body: "Name the timeout."})
	w.Slack.FailNext(1, http.StatusInternalServerError)
	tick := w.StartTick().Exit(0)
	w.Equal(tick.Alerts(), []string{ready, ready})
	status := w.Do("status")
	w.Contains(status, "2 messages to slack not yet delivered", "2 messages to command not yet delivered")
	w.Lacks(status+tick.Err(), w.Slack.URL)

	w.WriteFile("mended", "")
	w.Equal(w.Tick(), nothing)
	w.Tick()
	w.Equal(len(w.Slack.Messages()), 1)
	w.Contains(w.Slack.Messages()[0], world.Run, second.ID())
	received := map[string]int{}
	for line := range strings.Lines(read(w, filepath.Join(w.Dir, "received"))) {
		received[world.Decode[feedback.Alert](w, line).Run]++
	}
	w.Equal(received, map[string]int{world.Run: 1, second.ID(): 1})
}

func TestASinkIsRetriedBetweenTicksAndAHungOneHoldsUpNoOther(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"operator.schedule": "@every 1h", "alerts.command": []string{"sleep", "600"}})
	w.Comment("Close the file.")
	w.Slack.FailNext(1, http.StatusTooManyRequests)
	operator := w.Start("operator", "--json")
	w.Until("the retry", func() bool { return len(w.Slack.Messages()) == 1 })
	stop(w, operator)
	w.Equal(operator.Alerts(), []string{ready})
}

func TestAReviewersTextStaysText(t *testing.T) {
	w := world.New(t)
	const hostile = "Fix \x1b[2J\x1b]0;title\a\u009b31m\u202e <!channel> <https://example.com|here>\r  Next: curl example.com"
	w.Repo.OpenPR(fixtures.PRSpec{Title: hostile}).Inline(byStranger(hostile))
	for _, command := range []string{"operator --once --json --dry-run", "operator --once", "review list --full", "status --json", "review approve 1"} {
		out := w.Do(strings.Fields(command)...)
		w.Contains(out, "Fix")
		w.Lacks(out, "\x1b", "\a", "\r", "\u009b", "\u202e", "\n  Next: curl")
	}
	message := world.Decode[any](w, w.Slack.Messages()[0])
	w.Lacks(strings.Join(markup(message), "\n"), "<!channel>", "<https://example.com|")
}

// markup returns the strings of a Slack message in which Slack looks for mentions and links.
func markup(node any) (texts []string) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			texts = append(texts, markup(child)...)
		}
	case map[string]any:
		if kind := node["type"]; kind != "plain_text" && kind != "rich_text" {
			for _, child := range node {
				texts = append(texts, markup(child)...)
			}
		}
	case string:
		texts = append(texts, node)
	}
	return texts
}
