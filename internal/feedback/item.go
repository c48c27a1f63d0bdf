package feedback

import (
	"strconv"
	"time"
)

// Source is where a piece of feedback was written.
type Source string

// The sources of feedback.
const (
	Inline       Source = "inline"
	Review       Source = "review"
	Conversation Source = "conversation"
	Typed        Source = "typed"
	FailedCheck  Source = "check"
	Conflict     Source = "conflict"
)

// Status is where an item stands.
type Status string

// The statuses of an item.
const (
	New       Status = "new"
	Queued    Status = "queued"
	Addressed Status = "addressed"
	Answered  Status = "answered"
	Declined  Status = "declined"
	Held      Status = "held"
	Ignored   Status = "ignored"
)

// Statuses lists every status, in the order of an item's life.
var Statuses = []Status{New, Queued, Held, Addressed, Answered, Declined, Ignored}

// Content is one piece of feedback as it was read from GitHub.
type Content struct {
	// Key is the node id of the comment or review, followed by "#" and a
	// finding key where one body holds several findings.
	Key    string
	Source Source
	// SourceID is GitHub's number for the comment or review.
	SourceID string
	URL      string
	Author   Actor
	// Answers holds the authors whose words a bot's comment may be repeating, and an
	// app that edited a comment. It is trusted no further than they are.
	Answers []Actor

	// Path is empty for feedback on the whole pull request, and Line is 0 for a whole file.
	Path      string
	StartLine int
	Line      int
	DiffHunk  string
	// OldSide is set when the lines are numbered as before the change, as a deleted line is.
	OldSide bool
	// Digest is the result of RevisionOf for the comment's raw text. It tells an edit from a change in how we read it.
	Digest string
	// Body is the text that would reach the agent, without a bot's boilerplate.
	Body string
	// Severity is critical, major, minor, nit or empty.
	Severity string
	// Notice says why the text asks for nothing, such as "only an acknowledgement".
	Notice string
	Stance Stance
	// Oversize says which limit the text passed. Body then holds only its start.
	Oversize string
	// Fingerprint is the same for a finding that a bot posts again under a new id.
	Fingerprint string
	// Marker is the result of MarkerIn for the comment's raw text. It is not stored.
	Marker string

	// ThreadID is the node id of an inline comment's thread, and ThreadRoot
	// GitHub's number for its first comment, which replies must name.
	ThreadID   string
	ThreadRoot string
	Outdated   bool
	Resolved   bool
	Minimized  bool
	// ResolvedBy is the login of whoever resolved the thread, if GitHub names one. It is not stored.
	ResolvedBy string
	// Dismissed is set when its review was dismissed, and Blocking while its review's author requests changes.
	Dismissed, Blocking bool

	// PublishedAt is when others could first see it: for a draft, when it was submitted.
	PublishedAt time.Time
	// EditedAt is zero when it was never edited. It is not stored.
	EditedAt time.Time
}

// Snapshot is one complete reading of a pull request. An item that it lacks was
// deleted, so a partial reading must never become a Snapshot.
type Snapshot struct {
	PR     PullRequest
	Viewer string
	// Items holds the submitted feedback of every source, without empty bodies.
	Items []Content
	// Orders holds the user's comments that speak to reviewloop, oldest first. Each is among Items too.
	Orders []OrderComment
	// Unsigned holds the keys of findings that are still there, but no longer show who wrote them:
	// a bot's, in a description that someone has edited since. Stored ones stay as they are.
	Unsigned []string
	// ApprovedAt says, by login, when each person last approved.
	ApprovedAt map[string]time.Time
	// ReadAt is the time just before the first request of this reading, and Skew how far our clock was then ahead of GitHub's.
	ReadAt time.Time
	Skew   time.Duration

	Description Description
	// OnDefaultBranch is set when the base is the default branch, below which there is no stack.
	OnDefaultBranch bool
}

// ourTime returns what our clock showed at a time of GitHub's.
func (s Snapshot) ourTime(theirs time.Time) time.Time {
	if theirs.IsZero() {
		return theirs
	}
	return theirs.Add(s.Skew)
}

// Verdict is a person's word on one revision of an item.
type Verdict string

// A person's verdicts.
const (
	Approved  Verdict = "approved"
	Dismissed Verdict = "dismissed"
)

// Label is the classifier's word on one revision of an item.
type Label struct {
	Intent     string  `json:"intent,omitempty"`
	Confidence float64 `json:"confidence,omitempty"`
	Reason     string  `json:"reason,omitempty"`
	// Failure says why the model gave no usable answer.
	Failure string `json:"failure,omitempty"`
}

// Recorded reports whether the model was asked, whatever came of it.
func (l Label) Recorded() bool { return l.Intent != "" || l.Failure != "" }

// Item is one piece of feedback and what became of it.
type Item struct {
	ID int64
	Content
	Revision string
	// Version counts the revisions from 1, so that a verdict can name the text that a person saw.
	Version int
	Deleted bool
	// Reopens is set for a comment that was written after its thread was resolved.
	Reopens bool
	Past    []Past
	// WrittenAt is when this revision was written, and SeenAt when it was first read, both by our clock.
	WrittenAt time.Time
	SeenAt    time.Time

	Status Status
	Cause  Cause
	Reason string
	// Commit is the proof of an addressed item.
	Commit   string
	Attempts int
	RetryAt  time.Time
	// Hold is why a dispatch left the item to a person. Screening does not lift it.
	Hold    string
	Label   Label
	Verdict Verdict
	// Prior is set while the user's ignoring of it can be undone.
	Prior *Prior
	// Note is the user's instruction to the agent about this item.
	Note string
	// Announced holds the intents under which this revision was alerted.
	Announced []string
}

// Place is the item's file and lines, or "" when it has none.
func (c Content) Place() string {
	switch {
	case c.Path == "" || c.Line == 0:
		return c.Path
	case c.StartLine > 0 && c.StartLine < c.Line:
		return c.Path + ":" + strconv.Itoa(c.StartLine) + "-" + strconv.Itoa(c.Line)
	}
	return c.Path + ":" + strconv.Itoa(c.Line)
}

// Exact names the item's present text, as `review approve` takes it: 7@1.
func (i *Item) Exact() string { return strconv.FormatInt(i.ID, 10) + "@" + strconv.Itoa(i.Version) }

// Settled reports whether a dispatch has dealt with the item.
func (i *Item) Settled() bool {
	return i.Status == Addressed || i.Status == Answered || i.Status == Declined
}

// Public reports whether somebody wrote the item on GitHub, so that it can be answered there.
func (i *Item) Public() bool { return i.Source != Typed && !i.Repair() }

// Personal reports whether a person wrote the item or vouched for it.
func (i *Item) Personal() bool { return !i.Author.Bot || i.Verdict == Approved }
