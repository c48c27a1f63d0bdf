package alert

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxQuoteLines = 4
	maxLineRunes  = 200
	maxOwnRunes   = 2000
)

// Print writes an alert in one write. Every line starts with our own words or
// a quotation bar, so nothing that is quoted can pose as one of our lines.
func Print(w io.Writer, style safetext.Style, a feedback.Alert) error {
	headline, level := describe(a.Intent)
	paint := map[urgency]func(string) string{broken: style.Red, waiting: style.Yellow, ready: style.Bold, news: style.Green}[level]

	var out strings.Builder
	out.WriteString(style.Dim(a.Time.Format(time.DateTime)) + " ")
	if a.Run != "" {
		out.WriteString(style.Bold(safetext.Line(a.Run, maxLineRunes)) + " ")
	}
	message := safetext.Line(a.Message, maxOwnRunes)
	if a.Intent == ReportIntent {
		message = strings.ReplaceAll(safetext.Terminal(a.Message), "\n", "\n  ")
	}
	fmt.Fprintf(&out, "%s: %s\n", paint(headline), message)
	if pr := strings.TrimSpace(safetext.Line(a.Title, maxLineRunes) + " " + style.Dim(safetext.Line(a.URL, maxOwnRunes))); pr != "" {
		fmt.Fprintf(&out, "  PR: %s\n", pr)
	}
	for _, quote := range a.Items {
		printQuote(&out, style, quote)
	}
	if a.More > 0 {
		fmt.Fprintf(&out, "  and %d more\n", a.More)
	}
	if a.Order != "" {
		fmt.Fprintf(&out, "  %s: %s\n", whereToOrder(safetext.Line(a.OrderURL, maxOwnRunes)), style.Bold(safetext.Line(a.Order, maxLineRunes)))
	}
	if a.Next != "" { // It comes last, where a script finds it.
		fmt.Fprintf(&out, "  Next: %s\n", style.Bold(safetext.Line(a.Next, maxOwnRunes)))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func printQuote(out *strings.Builder, style safetext.Style, quote feedback.Quote) {
	out.WriteString("  " + whoAndWhere(quote.ID, quote.Author, quote.Place))
	if quote.Reason != "" {
		out.WriteString(style.Dim(" (" + safetext.Line(quote.Reason, maxLineRunes) + ")"))
	}
	out.WriteString("\n")
	shown := 0
	for line := range strings.Lines(safetext.Terminal(textOf(quote))) {
		if line = safetext.Line(line, maxLineRunes); line == "" {
			continue
		}
		if shown++; shown > maxQuoteLines {
			fmt.Fprintf(out, "    %s …\n", style.Dim("|"))
			return
		}
		fmt.Fprintf(out, "    %s %s\n", style.Dim("|"), line)
	}
}

// textOf spells out what is invisible in a text that waits for a person's verdict.
func textOf(quote feedback.Quote) string {
	if quote.Reason == "" {
		return quote.Text
	}
	return safetext.Reveal(quote.Text)
}
