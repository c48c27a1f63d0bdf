package alert

import (
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestSlackGivesAReportInFullWithinItsLimits(t *testing.T) {
	report := feedback.Alert{Intent: ReportIntent, Next: "reviewloop report", Message: "Since Monday\n\n" + strings.Repeat("  "+strings.Repeat("<&😀", 99)+"\n", 55) + "  the end"}
	busy := slices.Repeat([]feedback.Alert{sample()}, 30)
	for _, alerts := range [][]feedback.Alert{{report}, {report, sample()}, slices.Repeat([]feedback.Alert{report}, 20)} {
		if _, shown := send(t, alerts...); !strings.Contains(shown, "Since Monday\n \n  &lt;") || !strings.Contains(shown, "\n  the end") {
			t.Errorf("with %d alerts:\n%s", len(alerts), shown)
		}
	}
	if _, shown := send(t, append(busy, report, report)...); !strings.HasSuffix(shown, "does not fit in this message.\nNext: `reviewloop report`\n") {
		t.Error(shown)
	}
}
