package feedback

import "time"

// EventKind is the kind of an Event.
type EventKind string

// What reviewloop reports as it works.
const (
	EventAlert    EventKind = "alert"
	EventDispatch EventKind = "dispatch"
	EventSettle   EventKind = "settle"
)

// Event is something that reviewloop just did. The JSON names are those of `operator --json`.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"event"`
	Run     string    `json:"run"`
	Intent  string    `json:"intent"`
	Message string    `json:"message"`
	// Answers holds the agent's words on typed feedback, which are posted nowhere.
	Answers []string `json:"answers,omitempty"`
	// Preview is what a dry run would have written and started.
	Preview string `json:"preview,omitempty"`
}
