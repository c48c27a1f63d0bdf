package github

import (
	"context"
	"fmt"
	"time"
)

// MaxNodes is how many ids one query may name.
const MaxNodes = 100

// fingerprintsQuery costs one point for up to MaxNodes pull requests.
const fingerprintsQuery = `query Fingerprints($ids: [ID!]!) {
	viewer { pullRequests(first: 20, states: OPEN, orderBy: {field: UPDATED_AT, direction: DESC}) { nodes { id number updatedAt repository { nameWithOwner } } } }
	nodes(ids: $ids) { ... on PullRequest { id state headRefOid updatedAt repository { nameWithOwner } } } }`

// Fingerprint changes with every comment, review, push, closing and rename in a later second.
func (p *Pull) Fingerprint() string {
	return digest(fmt.Sprintln(p.Repository.NameWithOwner, p.State, p.HeadRefOid, p.UpdatedAt.Unix()))
}

// Fingerprints is the least that shows whether pull requests have changed.
type Fingerprints struct {
	// Pulls holds, by node id, those that could be read, with only what Pull.Fingerprint needs.
	Pulls map[string]*Pull
	// Own holds the viewer's open pull requests that changed last, in any repository, without their author.
	Own []Entry
	// Date is GitHub's clock.
	Date time.Time
}

// Fingerprints asks about up to MaxNodes pull requests, by node id.
func (c *Client) Fingerprints(ctx context.Context, ids []string) (Fingerprints, error) {
	prints := Fingerprints{Pulls: map[string]*Pull{}}
	var data struct {
		Viewer struct{ PullRequests Connection[Pull] }
		Nodes  []Pull
	}
	// An error leaves its node null, and an organization's SSO may do so to any of the viewer's.
	got, err := c.send(ctx, fingerprintsQuery, map[string]any{"ids": append([]string{}, ids...)}, &data)
	if err != nil {
		return prints, err
	}
	if data.Viewer.PullRequests.Nodes == nil {
		return prints, malformed("the viewer's pull requests are missing from it")
	}
	prints.Date = got.date
	for i := range data.Nodes {
		if pull := &data.Nodes[i]; pull.ID != "" {
			prints.Pulls[pull.ID] = pull
		}
	}
	for _, pull := range data.Viewer.PullRequests.Nodes {
		if pull.ID != "" {
			prints.Own = append(prints.Own, Entry{NodeID: pull.ID, Number: pull.Number, Repo: pull.Repository.NameWithOwner, UpdatedAt: pull.UpdatedAt, Open: true})
		}
	}
	return prints, nil
}
