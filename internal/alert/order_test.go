package alert

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func TestAnOrderIsSuggestedBesideTheCommand(t *testing.T) {
	const thread = "https://github.com/acme/shop/pull/12#discussion_r7"
	for _, row := range []struct{ url, terminal, slack string }{
		{"", "On GitHub, comment: /reviewloop fix", "On GitHub, comment: `/reviewloop fix`"},
		{thread, "On GitHub, reply in " + thread + ": /reviewloop fix", "On GitHub, reply in <" + thread + "|its thread>: `/reviewloop fix`"},
		{"https://x/><!channel>", "/reviewloop fix", "On GitHub, reply in its thread: `/reviewloop fix`"},
	} {
		a := feedback.Alert{Next: "reviewloop review approve 7", Order: "/reviewloop fix", OrderURL: row.url}
		var out strings.Builder
		if err := Print(&out, safetext.Style{}, a); err != nil || !strings.HasSuffix(out.String(), row.terminal+"\n  Next: "+a.Next+"\n") {
			t.Errorf("the terminal shows %q, %v", out.String(), err)
		}
		if got := nextStep(a).Text.Text; got != "Next: `reviewloop review approve 7`\n"+row.slack {
			t.Errorf("Slack shows %q", got)
		}
	}
}
