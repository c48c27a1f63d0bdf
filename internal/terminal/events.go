// Package terminal writes events and logs for people and for programs.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Events writes one event at a time, as text or as a line of JSON.
type Events struct {
	Out   io.Writer
	Style safetext.Style
	JSON  bool

	mu sync.Mutex
}

// Alert writes an alert, as JSON or through inWords.
func (e *Events) Alert(a feedback.Alert, inWords func(io.Writer, safetext.Style, feedback.Alert) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.JSON {
		return WriteJSON(e.Out, "", struct {
			Kind feedback.EventKind `json:"event"`
			feedback.Alert
		}{feedback.EventAlert, a})
	}
	a.Time = a.Time.Local()
	return inWords(e.Out, e.Style, a)
}

// Report writes that a dispatch began or ended. The store has the record, so a failed write loses nothing.
func (e *Events) Report(event feedback.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.JSON {
		_ = WriteJSON(e.Out, "", event)
		return
	}
	const maxRunes = 2000
	fmt.Fprintf(e.Out, "%s %s %s\n", e.Style.Dim(event.Time.Local().Format(time.TimeOnly)), e.Style.Bold(event.Run), safetext.Line(event.Message, maxRunes))
	for _, answer := range event.Answers {
		for line := range strings.SplitSeq(safetext.Terminal(answer), "\n") {
			fmt.Fprintf(e.Out, "  │ %s\n", line)
		}
	}
	if event.Preview != "" {
		fmt.Fprintln(e.Out, safetext.Terminal(event.Preview))
	}
}
