package poll

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// The JSON names in this file are a storage format.
const (
	ledgerKey         = "ingest/ledger"
	vitalsKey         = "ingest/vitals"
	repoKeyPrefix     = "ingest/repo/"
	permissionsPrefix = "ingest/permissions/"
)

// ledger is what syncs remember apart from any one repository.
type ledger struct {
	// Repos lists the stored repoStates, so that those no longer polled can be deleted.
	Repos []string `json:"repos,omitempty"`
	// LastPolled is where the round of repositories stopped.
	LastPolled string    `json:"last_polled,omitempty"`
	PollAfter  time.Time `json:"poll_after,omitzero"`
	SyncedAt   time.Time `json:"synced_at,omitzero"`
	// StarvedSince is when limits began to hold up every sync.
	StarvedSince time.Time `json:"starved_since,omitzero"`
	Polls        bucket    `json:"polls"`
	Searches     bucket    `json:"searches"`

	Authors map[string]*searchState `json:"authors,omitempty"`
	// Found holds, by node id, what a search found and no sync has read yet.
	Found map[string]find `json:"found,omitempty"`
}

type find struct {
	Repo      string    `json:"repo"`
	Number    int       `json:"number"`
	Author    string    `json:"author"`
	UpdatedAt time.Time `json:"updated_at"`
}

// repoState is what syncs remember of one repository.
type repoState struct {
	// Names holds the names that it took after the one under which it is stored, the current one last.
	Names []string `json:"names,omitempty"`
	// Authors is whose pull requests were sought when the open ones were last listed.
	Authors   string    `json:"authors,omitempty"`
	RelistAt  time.Time `json:"relist_at,omitzero"`
	Signature string    `json:"signature,omitempty"`
	// Unreachable holds off the network's recovery until this repository has had its turn.
	Unreachable bool        `json:"unreachable,omitempty"`
	Retry       *retryState `json:"trouble,omitempty"`

	// Waste is the points a tick that other people's work has been making its lists cost.
	Waste float64 `json:"waste,omitempty"`
	// ListedAt is when its lists were last polled. It is set only while fingerprints stand in for them.
	ListedAt time.Time `json:"listed_at,omitzero"`

	Changes      cursor `json:"changes,omitzero"`
	Inline       cursor `json:"inline,omitzero"`
	Conversation cursor `json:"conversation,omitzero"`

	// Pulls holds, by node id, the watched runs and those about to become one.
	Pulls map[string]*pullState `json:"pulls,omitempty"`
}

// cursor is how far a feed has been read.
type cursor struct {
	ETag string `json:"etag,omitempty"`
	// At is GitHub's clock when the feed last came back changed.
	At time.Time `json:"at"`
	// Seen holds the digests of the entries that were read then.
	Seen []string `json:"seen,omitempty"`
	// Since is set for a feed of comments that has timed out when it was asked for whole, and Retry while it does so anyway.
	Since time.Time   `json:"since,omitzero"`
	Retry *retryState `json:"trouble,omitempty"`
}

// pullState is what syncs remember of one pull request. Times are Unix seconds.
type pullState struct {
	Number int  `json:"n"`
	Due    bool `json:"due,omitempty"`
	// Retry sends it to the back of the queue.
	Retry *retryState `json:"trouble,omitempty"`
	// UpdatedAt is the latest that a list showed, by GitHub's clock.
	UpdatedAt int64  `json:"updated,omitempty"`
	ReadAt    int64  `json:"read,omitempty"`
	SweptAt   int64  `json:"swept,omitempty"`
	Digest    string `json:"digest,omitempty"`
	// Fingerprint is that of the last reading, and AsOf its time by GitHub's clock.
	Fingerprint string `json:"fingerprint,omitempty"`
	AsOf        int64  `json:"as_of,omitempty"`
	// Unknown counts the answers in a row in which GitHub had not worked out mergeability.
	Unknown int `json:"unknown,omitempty"`

	Checks checksState `json:"checks,omitzero"`
}

// repo is a repository during one sync.
type repo struct {
	repoState
	// key is the lower-case name under which it is stored.
	key string
	// listed is set when the scope names it.
	listed bool
	// conversation is set when one of its runs wants conversation comments whatever the policy says.
	conversation bool

	dirty, polled, broken bool
	// unchecked is set when some of its work failed or was left undone.
	unchecked bool
}

func (r *repo) name() string {
	if len(r.Names) > 0 {
		return r.Names[len(r.Names)-1]
	}
	return r.key
}

// pull returns a pull request's state. One not met before is due.
func (r *repo) pull(nodeID string, number int) *pullState {
	if r.Pulls[nodeID] == nil {
		r.Pulls[nodeID], r.dirty = &pullState{Number: number, Due: true}, true
	}
	return r.Pulls[nodeID]
}

func (r *repo) markAllDue() {
	for _, pull := range r.Pulls {
		pull.Due = true
	}
	r.dirty = true
}

// pass is one sync.
type pass struct {
	*Syncer
	scope feedback.SyncScope
	began time.Time

	ledger ledger
	// stored holds, by key, the repositories that need not be loaded.
	stored      map[string]repoState
	viewer      string
	oldestFirst []feedback.Run
	// runs is keyed by node id, and byName by each lower-case name of a repository.
	runs   map[string]*feedback.Run
	repos  []*repo
	byName map[string]*repo

	outcome  feedback.SyncOutcome
	searched []string
	// serverTime is GitHub's clock at the latest poll.
	serverTime  time.Time
	unreachable int
	// halted is set when no further request can succeed in this sync.
	halted bool
	// starved names the limit that kept this sync from polling or reading, if one did.
	starved string
	// behind is set when changes are known of and were not read.
	behind             bool
	reached, concluded bool
	keptChecks         bool
}
