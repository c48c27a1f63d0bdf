package github

import (
	"context"
	"slices"
)

// Result is the answer for one pull request of a batch: a Value or an Err.
type Result[T any] struct {
	Value T
	Err   error
}

// Pulls reads pull requests whole, by node id, in order. The error is for the
// batch; a pull request that alone is unreadable has its own.
func (c *Client) Pulls(ctx context.Context, ids []string) ([]Result[*Pull], error) {
	token, err := c.Token()
	if err != nil {
		return nil, err
	}
	results, viewer, err := c.batch(ctx, pullsQuery, ids)
	if err == nil {
		err = c.rememberViewer(ctx, token, viewer)
	}
	if err != nil {
		return nil, err
	}
	for i, result := range results {
		if result.Err != nil {
			continue
		}
		result.Value.Viewer = viewer
		if err := c.completePull(ctx, result.Value); err != nil {
			results[i] = Result[*Pull]{Err: err}
		}
	}
	return results, nil
}

// Swept is what Pull.Digest and Pull.Mergeability would return.
type Swept struct{ Digest, Mergeability string }

// Digests sweeps pull requests, for about a fiftieth of a point each.
func (c *Client) Digests(ctx context.Context, ids []string) ([]Result[Swept], error) {
	pulls, _, err := c.batch(ctx, sweepQuery, ids)
	if err != nil {
		return nil, err
	}
	results := make([]Result[Swept], len(pulls))
	for i, pull := range pulls {
		if pull.Err == nil {
			pull.Err = complete(ctx, c, resolutionList, ids[i], &pull.Value.ReviewThreads)
		}
		if results[i].Err = pull.Err; pull.Err == nil {
			results[i].Value = Swept{pull.Value.Digest(), pull.Value.Mergeability()}
		}
	}
	return results, nil
}

func (c *Client) batch(ctx context.Context, document string, ids []string) (results []Result[*Pull], viewer string, err error) {
	results, err = inBatches(ctx, c, document, ids, func(document string, ids []string) (part []Result[*Pull], err error) {
		part, viewer, err = c.askForPulls(ctx, document, ids)
		return part, err
	})
	return results, viewer, err
}

// askForPulls runs a nodes(ids:) query, and charges each error to the node that it names.
func (c *Client) askForPulls(ctx context.Context, document string, ids []string) (results []Result[*Pull], viewer string, err error) {
	var data struct {
		Viewer Account
		Nodes  []*Pull
	}
	got, err := c.send(ctx, document, map[string]any{"ids": ids}, &data)
	if err != nil {
		return nil, "", err
	}
	results = make([]Result[*Pull], len(ids))
	for _, p := range slices.Backward(got.problems) {
		if p.Type == "FORBIDDEN" && slices.Contains(p.Path, any("defaultBranchRef")) { // A token that may not read contents can still read feedback.
			continue
		}
		i := p.nodeIndex()
		if i < 0 || i >= len(ids) || len(data.Nodes) != len(ids) {
			return nil, "", p.err(c.Host())
		}
		results[i].Err = p.err(c.Host())
	}
	if len(data.Nodes) != len(ids) {
		return nil, "", malformed("it holds %d of %d pull requests", len(data.Nodes), len(ids))
	}
	for i, pull := range data.Nodes {
		switch {
		case results[i].Err != nil:
		case pull == nil || pull.ID == "" || pull.State == "" || pull.HeadRefOid == "" || pull.Repository.NameWithOwner == "":
			results[i].Err = malformed("the pull request is missing from it")
		default:
			pull.AsOf, pull.Skew = got.started, got.skew
			results[i].Value = pull
		}
	}
	return results, data.Viewer.Login, nil
}

func (p problem) nodeIndex() int {
	if len(p.Path) >= 2 && p.Path[0] == "nodes" {
		if index, ok := p.Path[1].(float64); ok {
			return int(index)
		}
	}
	return -1
}

func (c *Client) completePull(ctx context.Context, pull *Pull) error {
	if pull.Number == 0 || pull.HeadRefName == "" {
		return malformed("the pull request has no number or branch")
	}
	for _, repo := range []*Repository{&pull.Repository, &pull.HeadRepository} {
		repo.CloneURL = repo.cloneURL(c.protocol())
	}
	if err := complete(ctx, c, labelList, pull.ID, &pull.Labels); err != nil {
		return err
	}
	if err := complete(ctx, c, commentList, pull.ID, &pull.Comments); err != nil {
		return err
	}
	if err := complete(ctx, c, reviewList, pull.ID, &pull.Reviews); err != nil {
		return err
	}
	if err := complete(ctx, c, threadList, pull.ID, &pull.ReviewThreads); err != nil {
		return err
	}
	for i := range pull.ReviewThreads.Nodes {
		thread := &pull.ReviewThreads.Nodes[i]
		if err := complete(ctx, c, inlineList, thread.ID, &thread.Comments); err != nil {
			return err
		}
	}
	return nil
}

func (r Repository) cloneURL(protocol string) string {
	if protocol == "ssh" || r.URL == "" {
		return r.SSHURL
	}
	return r.URL + ".git"
}

// complete appends a connection's remaining pages, and fails on any hole in it.
func complete[T node](ctx context.Context, c *Client, of list, parent string, all *Connection[T]) error {
	page, after := *all, ""
	for range maxPages {
		if page.PageInfo == nil || page.Nodes == nil || slices.ContainsFunc(page.Nodes, func(n T) bool { return !n.whole() }) {
			return malformed("part of %s is missing from it", of.field)
		}
		if !page.PageInfo.HasNextPage {
			return nil
		}
		if page.PageInfo.EndCursor == after {
			return malformed("the pages of %s do not advance", of.field)
		}
		after = page.PageInfo.EndCursor
		var err error
		page, err = pageOf[T](ctx, c, of, parent, after)
		if shorter := shorterPages(of.document); TooHeavy(err) && shorter != of.document {
			of.document = shorter
			page, err = pageOf[T](ctx, c, of, parent, after)
		}
		if err != nil {
			return err
		}
		all.Nodes = append(all.Nodes, page.Nodes...)
	}
	return malformed("%s runs past the limit of %d pages", of.field, maxPages)
}

// pageOf reads the page that follows a cursor, or the first one.
func pageOf[T node](ctx context.Context, c *Client, of list, parent, after string) (Connection[T], error) {
	variables := map[string]any{"id": parent}
	if after != "" {
		variables["after"] = after
	}
	var data struct{ Node map[string]Connection[T] }
	err := c.query(ctx, of.document, variables, &data)
	return data.Node[of.field], err
}
