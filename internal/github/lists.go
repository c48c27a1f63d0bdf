package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Feed is one of a repository's lists.
type Feed string

// The feeds. All but OpenPulls put the latest change first.
const (
	ChangedPulls         Feed = "pulls?state=all&sort=updated&direction=desc&per_page=30"
	OpenPulls            Feed = "pulls?state=open&sort=created&direction=desc&per_page=100"
	InlineComments       Feed = "pulls/comments?sort=updated&direction=desc&per_page=50"
	ConversationComments Feed = "issues/comments?sort=updated&direction=desc&per_page=50"
)

// Since narrows a feed of comments to those that changed at or after a time, unless that is zero.
func (f Feed) Since(at time.Time) Feed {
	if at.IsZero() {
		return f
	}
	return f + Feed("&since="+at.UTC().Format(time.RFC3339))
}

// SearchPages is how many pages GitHub gives of one search.
const SearchPages = 10

// Entry is a pull request, or a comment on one, as a list shows it.
type Entry struct {
	// Number is the pull request's.
	Number               int
	CreatedAt, UpdatedAt time.Time
	// Digest tells this state of the entry from any other, also within one second.
	Digest string

	// The rest is set for pull requests only, and HeadRepo and the branches not by a search.
	NodeID, Repo, HeadRepo string
	Title, Branch, Base    string
	Author                 feedback.Actor
	Open                   bool
}

// Page is one page of a list.
type Page struct {
	// Unchanged means that the ETag still holds. Such a page is free, and has only its Date.
	Unchanged bool
	Entries   []Entry
	ETag      string
	More      bool
	// Incomplete is set when a search ran out of time.
	Incomplete bool
	// Withheld is set when SSO kept an organization out of a search.
	Withheld bool
	// Date is GitHub's clock, and ChangedAt the latest change or push that the page shows.
	Date, ChangedAt time.Time
}

// List reads one page of a feed, counting from 1, unless etag still holds.
func (c *Client) List(ctx context.Context, repo string, feed Feed, page int, etag string) (Page, error) {
	root, err := repoPath(repo)
	if err != nil {
		return Page{}, err
	}
	target := root + "/" + string(feed)
	if page > 1 {
		target += "&page=" + strconv.Itoa(page)
	}
	return c.list(ctx, request{resource: core, path: target, etag: etag})
}

// PullsFrom lists a repository's open pull requests from a branch of the given owner.
func (c *Client) PullsFrom(ctx context.Context, repo, owner, branch string) ([]Entry, error) {
	page, err := c.List(ctx, repo, OpenPulls+Feed("&head="+url.QueryEscape(owner+":"+branch)), 1, "")
	return page.Entries, err
}

// PullsInto lists the newest hundred of a repository's open pull requests into a branch.
func (c *Client) PullsInto(ctx context.Context, repo, base string) ([]Entry, error) {
	page, err := c.List(ctx, repo, OpenPulls+Feed("&base="+url.QueryEscape(base)), 1, "")
	return page.Entries, err
}

// Search asks for one page of an author's open pull requests, in any repository.
type Search struct {
	// Author is a login, or app/NAME for a bot.
	Author string
	// Sort is created or updated, the latest first unless Ascending.
	Sort      string
	Ascending bool
	// Created is a range such as "<=2026-01-01T00:00:00Z", or empty.
	Created string
	Page    int
	ETag    string
}

// Search runs a search, which has a quota of its own.
func (c *Client) Search(ctx context.Context, s Search) (Page, error) {
	terms := "is:pr is:open archived:false author:" + s.Author
	if s.Created != "" {
		terms += " created:" + s.Created
	}
	query := url.Values{"q": {terms}, "sort": {s.Sort}, "order": {"desc"}, "per_page": {"100"}, "page": {strconv.Itoa(s.Page)}}
	if s.Ascending {
		query.Set("order", "asc")
	}
	return c.list(ctx, request{resource: search, path: "/search/issues?" + query.Encode(), etag: s.ETag})
}

func (c *Client) list(ctx context.Context, req request) (Page, error) {
	got, err := c.do(ctx, req)
	if err != nil {
		return Page{}, err
	}
	if got.status == http.StatusNotModified {
		return Page{Unchanged: true, Date: got.date}, nil
	}
	var found struct {
		Items      []listed
		Total      int  `json:"total_count"`
		Incomplete bool `json:"incomplete_results"`
	}
	if req.resource == search {
		err = got.decode(&found)
	} else {
		err = got.decode(&found.Items)
	}
	if err != nil || found.Items == nil {
		return Page{}, malformed("it is not the list that was asked for")
	}
	page := Page{ETag: got.header.Get("ETag"), More: got.hasNextPage(), Incomplete: found.Incomplete, Date: got.date}
	page.Withheld = strings.HasPrefix(got.header.Get("X-GitHub-SSO"), "partial-results")
	if len(found.Items) == 100 && found.Total > 100*SearchPages {
		page.More = true // GitHub links to nothing past its last page, though more matched.
	}
	for _, item := range found.Items {
		entry := item.entry()
		if entry.Number == 0 || entry.NodeID == "" || entry.UpdatedAt.IsZero() || (item.Number != 0 && entry.Repo == "") {
			return Page{}, malformed("an entry of the list is incomplete")
		}
		page.Entries = append(page.Entries, entry)
		page.ChangedAt = slices.MaxFunc([]time.Time{page.ChangedAt, entry.UpdatedAt, item.Base.Repo.PushedAt}, time.Time.Compare)
	}
	return page, nil
}

// listed is a pull request, a search hit or a comment in REST.
type listed struct {
	NodeID             string `json:"node_id"`
	Number             int
	State, Title, Body string
	Draft              bool
	User               restAccount
	Labels             []Label
	CreatedAt          time.Time `json:"created_at"`
	UpdatedAt          time.Time `json:"updated_at"`
	Head, Base         struct {
		SHA, Ref string
		Repo     struct {
			FullName string    `json:"full_name"`
			PushedAt time.Time `json:"pushed_at"`
		}
	}
	RepositoryURL  string `json:"repository_url"`
	PullRequestURL string `json:"pull_request_url"`
	IssueURL       string `json:"issue_url"`
}

type restAccount struct {
	Login, Type string
	HTMLURL     string `json:"html_url"`
}

// actor names an app by its page, since REST calls both Copilot's reviewer and its coding agent "Copilot".
func (a restAccount) actor() feedback.Actor {
	if page, app := path.Split(a.HTMLURL); a.Type == "Bot" && strings.HasSuffix(page, "/apps/") {
		a.Login = app
	}
	return Account{a.Type, a.Login}.Actor()
}

func (l listed) entry() Entry {
	entry := Entry{
		Number: l.Number, CreatedAt: l.CreatedAt, UpdatedAt: l.UpdatedAt,
		NodeID: l.NodeID, Repo: l.Base.Repo.FullName, HeadRepo: l.Head.Repo.FullName,
		Title: l.Title, Branch: l.Head.Ref, Base: l.Base.Ref, Author: l.User.actor(), Open: l.State == "open",
	}
	entry.Digest = digest(fmt.Sprintln(l.NodeID, l.UpdatedAt.Unix(), l.State, l.Draft, l.Head.SHA, entry.Repo, l.Labels, l.Title, l.Body))
	if entry.Repo == "" && l.RepositoryURL != "" {
		entry.Repo = path.Base(path.Dir(l.RepositoryURL)) + "/" + path.Base(l.RepositoryURL)
	}
	if entry.Number == 0 {
		parent := l.PullRequestURL
		if parent == "" {
			parent = l.IssueURL
		}
		entry.Number, _ = strconv.Atoi(path.Base(parent))
	}
	return entry
}

// NodeID finds a pull request by repository and number.
func (c *Client) NodeID(ctx context.Context, ref feedback.Ref) (string, error) {
	var pull listed
	if err := c.get(ctx, ref.Repo, "/pulls/"+strconv.Itoa(ref.Number), &pull); err != nil {
		return "", err
	}
	if pull.NodeID == "" {
		return "", malformed("the pull request has no id")
	}
	return pull.NodeID, nil
}

// CanPush asks whether a user may push. GitHub refuses, as Forbidden, unless the viewer may.
func (c *Client) CanPush(ctx context.Context, repo, login string) (bool, error) {
	var answer struct{ Permission string }
	if err := c.get(ctx, repo, "/collaborators/"+url.PathEscape(login)+"/permission", &answer); err != nil {
		return false, err
	}
	if answer.Permission == "" {
		return false, malformed("it names no permission")
	}
	return MayPush(answer.Permission), nil
}

// MayPush reports whether a permission, in either API's spelling, includes pushing.
func MayPush(permission string) bool {
	switch strings.ToLower(permission) {
	case "admin", "maintain", "write":
		return true
	}
	return false
}

func (c *Client) get(ctx context.Context, repo, tail string, into any) error {
	root, err := repoPath(repo)
	if err != nil {
		return err
	}
	got, err := c.do(ctx, request{resource: core, path: root + tail})
	if err != nil {
		return err
	}
	return got.decode(into)
}

var repoName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

func repoPath(repo string) (string, error) {
	if root := "/repos/" + repo; repoName.MatchString(repo) && path.Clean(root) == root {
		return root, nil
	}
	return "", fail(Rejected, "%q is not a repository: write owner/name", repo)
}
