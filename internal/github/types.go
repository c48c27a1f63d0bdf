package github

import (
	"fmt"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Account is an author as GraphQL gives it. It is zero for a deleted account.
type Account struct {
	Type  string `json:"__typename"`
	Login string
}

// Actor returns the account under its one name, whichever API spelled it.
func (a Account) Actor() feedback.Actor {
	if a.Type != "Bot" {
		if a.Login == "ghost" {
			return feedback.Actor{}
		}
		return feedback.Actor{Login: a.Login}
	}
	login := strings.ToLower(strings.TrimSuffix(a.Login, "[bot]"))
	if login == "copilot" {
		login = "copilot-pull-request-reviewer"
	}
	return feedback.Actor{Login: login, Bot: true}
}

// Connection is a list. In a Pull it holds every page.
type Connection[T any] struct {
	Nodes    []T
	PageInfo *struct {
		HasNextPage bool
		EndCursor   string
	}
}

// Post is a conversation comment, and what reviews and inline comments share with one.
type Post struct {
	ID                string
	FullDatabaseID    string
	URL               string
	Body              string
	Author, Editor    Account
	AuthorAssociation string
	IsMinimized       bool

	CreatedAt, PublishedAt, LastEditedAt time.Time
}

// Review is a submitted review, or the user's own draft.
type Review struct {
	Post
	State                     string
	SubmittedAt               time.Time
	AuthorCanPushToRepository bool
}

// InlineComment is one comment of a Thread.
type InlineComment struct {
	Post
	State             string
	DiffHunk          string
	PullRequestReview struct{ ID string }
}

// Thread is a discussion of some lines, or of a file.
type Thread struct {
	ID                     string
	IsResolved, IsOutdated bool
	ResolvedBy             struct{ Login string }
	Path, SubjectType      string
	DiffSide               string

	Line, StartLine, OriginalLine, OriginalStartLine int

	Comments Connection[InlineComment]
}

// Label is a label on a pull request.
type Label struct{ Name string }

// Repository is zero for a deleted fork.
type Repository struct {
	NameWithOwner    string
	URL, SSHURL      string
	ViewerPermission string
	DefaultBranchRef struct{ Name string }
	// CloneURL follows gh's git_protocol.
	CloneURL string `json:"-"`
}

// Pull is a pull request with everything that was written on it. Its Post is the description.
type Pull struct {
	Post
	Number         int
	Title          string
	State          string
	IsDraft        bool
	ReviewDecision string
	Mergeable      string
	UpdatedAt      time.Time

	HeadRefName, HeadRefOid, BaseRefName string
	IsCrossRepository                    bool
	Repository, HeadRepository           Repository

	Labels        Connection[Label]
	Reviews       Connection[Review]
	Comments      Connection[Post]
	ReviewThreads Connection[Thread]

	Viewer string `json:"-"`
	// AsOf is a whole second of GitHub's clock. What happened before it is in the Pull.
	AsOf time.Time `json:"-"`
	// Skew is how far our clock was ahead of GitHub's.
	Skew time.Duration `json:"-"`
}

// Mergeability is feedback.Mergeable, feedback.Conflicting, or empty while GitHub works it out.
func (p *Pull) Mergeability() string {
	switch p.Mergeable {
	case "MERGEABLE":
		return feedback.Mergeable
	case "CONFLICTING":
		return feedback.Conflicting
	}
	return ""
}

// Digest changes when a sweep would see a change. It leaves out mergeability, which every push to the base makes unknown for a moment.
func (p *Pull) Digest() string {
	var text strings.Builder
	fmt.Fprintln(&text, p.Repository.NameWithOwner, p.State, p.HeadRefOid, p.UpdatedAt.Unix())
	for _, thread := range p.ReviewThreads.Nodes {
		fmt.Fprintln(&text, thread.ID, thread.IsResolved)
	}
	return digest(text.String())
}

// node is an element of a Connection. One that GitHub nulled is not whole.
type node interface{ whole() bool }

func (p Post) whole() bool   { return p.ID != "" && p.FullDatabaseID != "" && !p.CreatedAt.IsZero() }
func (t Thread) whole() bool { return t.ID != "" }
func (l Label) whole() bool  { return l.Name != "" }
