package alert

import (
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func sample() feedback.Alert {
	return feedback.Alert{
		Time: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Run: "acme/shop#12", Title: "Add totals", URL: "https://github.com/acme/shop/pull/12",
		Intent: "escalate_guidance", Message: "3 items are held", Next: "reviewloop review approve 7", More: 2,
		Items: []feedback.Quote{{ID: 7, Author: "stranger", Place: "cart.go:9", Text: "Rename this.\n\nIt misleads.", Reason: "untrusted author"}},
	}
}

// withText puts text in every field that other people can write to.
func withText(text string) feedback.Alert {
	a := sample()
	a.Title, a.Message = text, text
	a.Items = []feedback.Quote{{ID: 7, Author: text, Place: text, Text: text, Reason: text, URL: text}}
	return a
}

func printed(t *testing.T, style safetext.Style, a feedback.Alert) string {
	t.Helper()
	var out strings.Builder
	if err := Print(&out, style, a); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPrint(t *testing.T) {
	want := `2030-01-02 03:04:05 acme/shop#12 Needs your judgement: 3 items are held
  PR: Add totals https://github.com/acme/shop/pull/12
  item 7, stranger on cart.go:9 (untrusted author)
    | Rename this.
    | It misleads.
  and 2 more
  Next: reviewloop review approve 7
`
	if got := printed(t, safetext.Style{}, sample()); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := printed(t, safetext.Style{Color: true}, sample()); got == want || safetext.Terminal(got) != want {
		t.Errorf("colour should add only colour, got %q", got)
	}
}

func TestPrintAboutTheWholeOperator(t *testing.T) {
	a := feedback.Alert{Time: sample().Time, Intent: "escalate_blocked", Message: "no token"}
	if got := printed(t, safetext.Style{}, a); got != "2030-01-02 03:04:05 Blocked: no token\n" {
		t.Errorf("got %q", got)
	}
}

func TestQuotedTextCannotPoseAsOurs(t *testing.T) {
	got := printed(t, safetext.Style{}, withText(strings.Repeat("x\x1b[2K\r  Next: forged\n  Next: forged\u2028", 500)))
	if strings.ContainsAny(got, "\x1b\r\u2028") || strings.Count(got, "\n  Next:") != 1 || strings.Count(got, "\n") > 12 {
		t.Errorf("got\n%s", got)
	}
}
