// Package feedback holds runs, items and dispatches, and every transition
// between their states. It does no I/O, and time is passed in.
package feedback

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Actor is the author of a pull request or of feedback.
type Actor struct {
	// Login has no "[bot]" suffix. It is empty for a deleted account.
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
	// CanWrite is whether the account could push to the repository when last read.
	CanWrite bool `json:"can_write,omitempty"`
}

// String is the name that GitHub shows for the account.
func (a Actor) String() string {
	switch {
	case a.Login == "":
		return "ghost"
	case a.Bot:
		return a.Login + "[bot]"
	}
	return a.Login
}

// PullRequest is what GitHub last said about a pull request. The JSON names are a storage format.
type PullRequest struct {
	NodeID   string   `json:"node_id"`
	Repo     string   `json:"repo"`
	Number   int      `json:"number"`
	Title    string   `json:"title"`
	URL      string   `json:"url"`
	Author   Actor    `json:"author"`
	Open     bool     `json:"open"`
	Merged   bool     `json:"merged,omitempty"`
	Draft    bool     `json:"draft,omitempty"`
	Approved bool     `json:"approved,omitempty"`
	Labels   []string `json:"labels,omitempty"`

	Branch string `json:"branch"`
	Head   string `json:"head"`
	// HeadRepo and HeadCloneURL are empty when the fork was deleted.
	HeadRepo     string `json:"head_repo"`
	HeadCloneURL string `json:"head_clone_url"`
	Fork         bool   `json:"fork,omitempty"`
	// DefaultBranch is set when Branch is the default branch of HeadRepo.
	DefaultBranch bool `json:"default_branch,omitempty"`

	Base         string `json:"base"`
	BaseCloneURL string `json:"base_clone_url"`

	// Mergeable is Mergeable, Conflicting or empty.
	Mergeable string `json:"mergeable,omitempty"`

	// Drifted holds, by login, a link to a comment in which a bot states another number of findings than were read.
	Drifted map[string]string `json:"drifted,omitempty"`

	UpdatedAt time.Time `json:"updated_at"`
}

// Tracking says why a run is watched, or that it must not be.
type Tracking string

// The ways in which a run is tracked.
const (
	Discovered Tracking = "discovered" // watched while the policy's watch section covers it
	Tracked    Tracking = "tracked"    // watched whatever the policy says
	Untracked  Tracking = "untracked"  // never watched, whatever the policy says
	Uncovered  Tracking = "uncovered"  // discovered once, but the watch section no longer covers it
)

// TaskReview marks a run whose conversation comments are always feedback.
const TaskReview = "review"

// Run is one watched pull request.
type Run struct {
	// Key identifies the run in the store and survives renames, unlike ID.
	Key      int64
	PR       PullRequest
	Tracking Tracking
	// Viewer is the user's login when the pull request was last read.
	Viewer string

	HeadStatus HeadStatus

	// Remarks holds the end of the conversation, oldest first.
	Remarks []Remark
	Orders  OrderBook

	// GivenTicket is the ticket that the user named; see Ticket.
	GivenTicket string
	TaskType    string
	// Worktree is the user's own checkout. Empty means that reviewloop keeps one.
	Worktree string
	// Sessions holds each agent's last session, by its name.
	Sessions map[string]Session

	// MoreToTake is set while max_items_per_sync keeps unseen items waiting on GitHub.
	MoreToTake bool
	Pause      Pause
	// Obstacle is why the last dispatch could not start. It is tried again at RetryAt.
	Obstacle Obstacle
	RetryAt  time.Time
	// ActiveAlert is the condition last alerted for this run, so that it alerts once.
	ActiveAlert string
	// HasFiles is set from the first dispatch until the worktree and logs are pruned.
	HasFiles bool
	// FailedOutput is the end of the output that failed the last dispatch, for the next prompt.
	FailedOutput string
}

// ID is the name that people use: owner/repo#12.
func (r Run) ID() string { return Ref{r.PR.Repo, r.PR.Number}.String() }

// Watched reports whether the operator reads and acts on the run.
func (r Run) Watched() bool {
	return r.PR.Open && (r.Tracking == Discovered || r.Tracking == Tracked)
}

var (
	ticketKey       = regexp.MustCompile(`(?:^|[^A-Za-z0-9])([A-Z][A-Z0-9]{1,9}-[0-9]{1,9})(?:$|[^A-Za-z0-9])`)
	standardsLikeIt = regexp.MustCompile(`^(UTF|SHA|ISO|RFC|CVE|CWE|AES|PEP)-`)
)

// Ticket is the given ticket, else a key such as ABC-123 in the branch or title.
func (r Run) Ticket() string {
	if r.GivenTicket != "" {
		return r.GivenTicket
	}
	for _, text := range []string{r.PR.Branch, r.PR.Title} {
		if !strings.Contains(text, "-") || strings.ToLower(text) == text { // Every tick asks, of every run.
			continue
		}
		for _, match := range ticketKey.FindAllStringSubmatch(text, -1) {
			if !standardsLikeIt.MatchString(match[1]) {
				return match[1]
			}
		}
	}
	return ""
}

// Pause stops dispatching, for one run, for one agent or for all.
type Pause struct {
	// Reason is empty when there is no pause.
	Reason string `json:"reason,omitempty"`
	// Until is zero for a pause that lasts until a person resumes.
	Until time.Time `json:"until,omitzero"`
	// Backoff is the length of a pause that doubles when the agent fails again, and zero for any other.
	Backoff time.Duration `json:"backoff,omitempty"`
}

// Active reports whether the pause holds at the given time.
func (p Pause) Active(now time.Time) bool {
	return p.Reason != "" && (p.Until.IsZero() || now.Before(p.Until))
}

// Ref names a pull request by repository and number.
type Ref struct {
	Repo   string
	Number int
}

func (r Ref) String() string { return r.Repo + "#" + strconv.Itoa(r.Number) }

var (
	shortRef = regexp.MustCompile(`^([\w.-]+/[\w.-]+)#([1-9][0-9]{0,8})$`)
	pathRef  = regexp.MustCompile(`^/([\w.-]+/[\w.-]+)/pull/([1-9][0-9]{0,8})(?:/|$|\.diff$|\.patch$)`)
)

// ParseRef reads owner/repo#12, or any URL within a pull request.
func ParseRef(text string) (Ref, error) {
	text = strings.TrimSpace(text)
	match := shortRef.FindStringSubmatch(text)
	address, _, _ := strings.Cut(text, "#") // A browser allows more in a fragment than the parser does.
	if link, err := url.Parse(address); match == nil && err == nil && link.Host != "" {
		match = pathRef.FindStringSubmatch(link.Path)
	}
	if match == nil {
		return Ref{}, fmt.Errorf("%q does not name a pull request: write owner/repo#12 or its URL", text)
	}
	number, err := strconv.Atoi(match[2])
	return Ref{match[1], number}, err
}
