package feedback

import (
	"regexp"
	"strings"
	"time"
)

// Alert tells the user that something needs them, or no longer does. The JSON
// names are a storage format, and what an alert command receives.
type Alert struct {
	Time time.Time `json:"time"`
	// Run, Title and URL are empty for an alert about the operator as a whole.
	Run     string `json:"run"`
	Title   string `json:"title,omitempty"`
	URL     string `json:"url,omitempty"`
	Intent  string `json:"intent"`
	Message string `json:"message"`
	// Next is the command to type, if there is one.
	Next string `json:"next,omitempty"`
	// Order is the comment on GitHub that takes the same step, if there is one. OrderURL is set if it belongs in a thread.
	Order    string `json:"order,omitempty"`
	OrderURL string `json:"order_url,omitempty"`
	// Items quotes the first few items, and More counts the rest.
	Items []Quote `json:"items,omitempty"`
	More  int     `json:"more,omitempty"`
}

// Quote is who said what where. Its text is other people's, and unescaped.
type Quote struct {
	ID     int64  `json:"id"`
	Author string `json:"author"`
	Place  string `json:"place,omitempty"`
	URL    string `json:"url,omitempty"`
	Text   string `json:"text"`
	// Reason says why the item is held or was declined.
	Reason string `json:"reason,omitempty"`
}

// WriteKind is the kind of a Write.
type WriteKind string

// The writes that reviewloop makes on GitHub.
const (
	WriteReply     WriteKind = "reply"
	WriteComment   WriteKind = "comment"
	WriteResolve   WriteKind = "resolve"
	WriteReopen    WriteKind = "reopen"
	WriteRerequest WriteKind = "rerequest"
	WriteRerun     WriteKind = "rerun"
	WriteReact     WriteKind = "react"
)

// Reaction is what became of an order on GitHub. The values are a storage format.
type Reaction string

// The reactions to an order.
const (
	Accepted Reaction = "accepted"
	Refused  Reaction = "refused"
)

// Write is one step of answering on GitHub. The JSON names are a storage format.
type Write struct {
	Kind       WriteKind `json:"kind"`
	ThreadID   string    `json:"thread_id,omitempty"`
	ThreadRoot string    `json:"thread_root,omitempty"`
	// Body ends with Marker, by which a retry finds a reply that did land.
	Body   string `json:"body,omitempty"`
	Marker string `json:"marker,omitempty"`
	// Footer is the part of Body that Sign added.
	Footer    string   `json:"footer,omitempty"`
	Reviewers []string `json:"reviewers,omitempty"`
	// Commit is the fix that the write claims, if it claims one.
	Commit string `json:"commit,omitempty"`
	// Retracts is the fix whose claim the write takes back.
	Retracts string `json:"retracts,omitempty"`
	// Job is the Actions job to run again.
	Job int64 `json:"job,omitempty"`
	// Subject is the node id of the comment that gets the Reaction.
	Subject  string   `json:"subject,omitempty"`
	Reaction Reaction `json:"reaction,omitempty"`
}

// Text returns what a post says, without its footer and marker.
func (w Write) Text() string {
	text := strings.TrimSpace(strings.TrimSuffix(w.Body, w.Marker))
	return strings.TrimSpace(strings.TrimSuffix(text, w.Footer))
}

// Sign puts a footer before the marker of a post, unless its text ends with those lines already.
// It comes before the post is stored, so that every retry is the same text, by which we know a copy that lands late.
func (w *Write) Sign(footer string) {
	if footer == "" || w.Marker == "" {
		return
	}
	text := strings.TrimSuffix("\n"+w.Text(), "\n"+footer)
	w.Body, w.Footer = strings.TrimSpace(strings.TrimSpace(text)+"\n\n"+footer)+"\n\n"+w.Marker, footer
}

// Reply is something that reviewloop posted, or is about to post.
type Reply struct {
	Write
	// SourceID is GitHub's number for it, once known.
	SourceID  string
	CreatedAt time.Time
}

// NewMarker is the hidden last line of a reply. The id holds letters, digits, dots and dashes.
func NewMarker(id string) string { return "<!-- reviewloop:" + id + " -->" }

var marker = regexp.MustCompile(`^<!-- reviewloop:[\w.-]+ -->$`)

// MarkerIn returns the marker that ends a comment, or "". One that is quoted
// or followed by more text belongs to somebody else's answer to us.
func MarkerIn(body string) string {
	body = strings.TrimSpace(body)
	last := body[strings.LastIndexByte(body, '\n')+1:]
	if !marker.MatchString(last) {
		return ""
	}
	return last
}
