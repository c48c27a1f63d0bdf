package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func questionHeading(q questions.Question, style safetext.Style, now time.Time) string {
	left := max(q.Deadline.Sub(now).Round(time.Second), time.Second)
	return fmt.Sprintf("%s waits another %s for %s", style.Bold(plain(cmp.Or(q.Run, "An agent"))), decide.Span(left), q.Kind.Wanted())
}

// printQuestion puts a bar before each of the agent's lines, so that none can pose as ours.
func (a *app) printQuestion(q questions.Question) {
	var quoted strings.Builder
	for line := range strings.SplitSeq(strings.TrimRight(safetext.Terminal(q.Text), "\n"), "\n") {
		fmt.Fprintf(&quoted, "  %s %s\n", a.style.Dim("|"), line)
	}
	a.printf("\n%s %s\n%s\n", questionHeading(q, a.style, a.now()), a.style.Dim("(question "+q.ID+")"), quoted.String())
}
