package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Checks is the latest run of every check on a pull request's head, and its commit statuses.
type Checks struct {
	// Head is empty if it moved between two pages.
	Head string
	// Tally changes with the number of checks in each state.
	Tally string
	All   []Check
}

// checked is a commit's checks, or the pull request that stands for its head.
type checked struct {
	Head              string
	StatusCheckRollup *struct {
		State    string
		Contexts struct {
			Connection[checkContext]
			CheckRunCountsByState, StatusContextCountsByState []struct {
				State string
				Count int
			}
		}
	}
	BaseRef *struct{ Target *checked }
}

func (c *checked) tally() string {
	if c.StatusCheckRollup == nil {
		return "none"
	}
	counts := []string{c.StatusCheckRollup.State}
	for _, n := range slices.Concat(c.StatusCheckRollup.Contexts.CheckRunCountsByState, c.StatusCheckRollup.Contexts.StatusContextCountsByState) {
		counts = append(counts, fmt.Sprint(n.State, n.Count))
	}
	slices.Sort(counts)
	return digest(strings.Join(counts, " "))
}

// Tallies is Checks without All, for a hundredth of a point each.
func (c *Client) Tallies(ctx context.Context, ids []string) ([]Result[Checks], error) {
	heads, err := c.heads(ctx, talliesQuery, map[string]any{}, ids)
	results := make([]Result[Checks], len(heads))
	for i, head := range heads {
		if results[i].Err = head.Err; head.Err == nil {
			results[i].Value = Checks{Head: head.Value.Head, Tally: head.Value.tally()}
		}
	}
	return results, err
}

// Checks reads the checks of pull requests, by node id, in order. They have a query
// of their own, since a token that can read a pull request may be refused them.
func (c *Client) Checks(ctx context.Context, ids []string) ([]Result[Checks], error) {
	heads, err := c.heads(ctx, checksQuery, map[string]any{}, ids)
	results := make([]Result[Checks], len(heads))
	for i, head := range heads {
		if results[i].Err = head.Err; head.Err == nil {
			results[i].Value, results[i].Err = c.completeChecks(ctx, checksQuery, ids[i], head.Value)
		}
	}
	return results, err
}

// BaseChecks reads the checks on the head of a pull request's base branch.
func (c *Client) BaseChecks(ctx context.Context, id string) (Checks, error) {
	first, err := c.checksPage(ctx, baseChecksQuery, id, map[string]any{})
	if err != nil {
		return Checks{}, err
	}
	return c.completeChecks(ctx, baseChecksQuery, id, first)
}

func (c *Client) checksPage(ctx context.Context, document, id string, variables map[string]any) (*checked, error) {
	heads, err := c.heads(ctx, document, variables, []string{id})
	if err != nil {
		return nil, err
	}
	if head := heads[0].Value; head != nil && head.BaseRef != nil && head.BaseRef.Target != nil {
		return head.BaseRef.Target, nil
	}
	return heads[0].Value, heads[0].Err
}

func (c *Client) completeChecks(ctx context.Context, document, id string, first *checked) (Checks, error) {
	checks := Checks{Head: first.Head, Tally: first.tally()}
	if first.StatusCheckRollup == nil {
		return checks, nil
	}
	var all []checkContext
	page, after := first.StatusCheckRollup.Contexts.Connection, ""
	for range maxCheckPages {
		if page.PageInfo == nil || page.Nodes == nil || slices.ContainsFunc(page.Nodes, func(n checkContext) bool { return n.ID == "" }) {
			return Checks{}, malformed("part of the checks is missing from it")
		}
		if all = append(all, page.Nodes...); !page.PageInfo.HasNextPage {
			if err := c.markTimeouts(ctx, all); err != nil {
				return Checks{}, err
			}
			checks.All = latestChecks(all)
			return checks, nil
		}
		if page.PageInfo.EndCursor == after {
			return Checks{}, malformed("the pages of checks do not advance")
		}
		after = page.PageInfo.EndCursor
		next, err := c.checksPage(ctx, document, id, map[string]any{"after": after})
		if err != nil || next.Head != first.Head || next.StatusCheckRollup == nil {
			return Checks{}, err
		}
		page = next.StatusCheckRollup.Contexts.Connection
	}
	return Checks{}, malformed("the checks run past the limit of %d pages", maxCheckPages)
}

const maxCheckPages = 30

// markTimeouts corrects the conclusion of the Actions jobs that ran out of time. GitHub
// calls them cancelled, like those that a person stopped, and only an annotation differs.
func (c *Client) markTimeouts(ctx context.Context, all []checkContext) error {
	var ids []string
	for _, check := range all {
		if check.Conclusion == "CANCELLED" {
			ids = append(ids, check.ID)
		}
	}
	timedOut := map[string]bool{}
	for batch := range slices.Chunk(ids, MaxNodes) {
		jobs, err := inBatches(ctx, c, annotationsQuery, batch, func(document string, ids []string) ([]Result[bool], error) {
			return c.askForTimeouts(ctx, document, ids)
		})
		if err != nil {
			return err
		}
		for i, job := range jobs {
			timedOut[batch[i]] = job.Value
		}
	}
	for i := range all {
		if timedOut[all[i].ID] {
			all[i].Conclusion = "TIMED_OUT"
		}
	}
	return nil
}

func (c *Client) askForTimeouts(ctx context.Context, document string, ids []string) ([]Result[bool], error) {
	var data struct{ Nodes []Output }
	if err := c.query(ctx, document, map[string]any{"ids": ids}, &data); err != nil && KindOf(err) != Forbidden {
		return nil, err
	}
	results := make([]Result[bool], len(ids))
	for i, job := range data.Nodes[:min(len(data.Nodes), len(ids))] {
		results[i].Value = slices.ContainsFunc(job.Annotations.Nodes, func(a Annotation) bool {
			return strings.Contains(a.Message, "exceeded the maximum execution time")
		})
	}
	return results, nil
}

func (c *Client) heads(ctx context.Context, document string, variables map[string]any, ids []string) ([]Result[*checked], error) {
	return inBatches(ctx, c, document, ids, func(document string, ids []string) ([]Result[*checked], error) {
		return c.askForHeads(ctx, document, variables, ids)
	})
}

// askForHeads runs a nodes(ids:) query about checks, and charges each error to the node that it names.
func (c *Client) askForHeads(ctx context.Context, document string, variables map[string]any, ids []string) ([]Result[*checked], error) {
	var data struct{ Nodes []*checked }
	variables["ids"] = ids
	got, err := c.send(ctx, document, variables, &data)
	if err != nil {
		return nil, err
	}
	results := make([]Result[*checked], len(ids))
	for _, p := range slices.Backward(got.problems) {
		switch i := p.nodeIndex(); {
		case i < 0 || i >= len(ids) || len(data.Nodes) != len(ids):
			return nil, p.err(c.Host())
		case p.Type == "FORBIDDEN" && (slices.Contains(p.Path, any("workflowRun")) || slices.Contains(p.Path, any("app"))):
			// These only name the check, and need permissions of their own.
		default:
			results[i].Err = p.err(c.Host())
		}
	}
	if len(data.Nodes) != len(ids) {
		return nil, malformed("it holds %d of %d pull requests", len(data.Nodes), len(ids))
	}
	for i, head := range data.Nodes {
		switch {
		case results[i].Err != nil:
		case head == nil || head.Head == "":
			results[i].Err = malformed("the pull request is missing from it")
		default:
			results[i].Value = head
		}
	}
	return results, nil
}

// CheckTags are the ETags of a commit's check runs and of its statuses.
type CheckTags [2]string

// CheckTags asks whether a commit's first hundred check runs or statuses have changed. It is free if they have not.
func (c *Client) CheckTags(ctx context.Context, repo, commit string, tags CheckTags) (CheckTags, error) {
	root, err := repoPath(repo)
	if err != nil {
		return CheckTags{}, err
	}
	for i, list := range []string{"check-runs", "status"} {
		got, err := c.do(ctx, request{resource: core, path: root + "/commits/" + url.PathEscape(commit) + "/" + list + "?per_page=100", etag: tags[i]})
		if err != nil {
			return CheckTags{}, err
		}
		if got.status != http.StatusNotModified {
			tags[i] = got.header.Get("ETag")
		}
		if tags[i] == "" {
			return CheckTags{}, malformed("it has no ETag")
		}
	}
	return tags, nil
}

// Output is what a check run says about itself.
type Output struct {
	Title, Summary, Text string
	Annotations          struct {
		TotalCount int
		Nodes      []Annotation
	}
}

// Annotation is a check's remark on a line.
type Annotation struct {
	Path, Title, Message, AnnotationLevel string
	Location                              struct{ Start struct{ Line int } }
}

// Output reads a check run's summary and its first annotations, by node id.
func (c *Client) Output(ctx context.Context, id string) (Output, error) {
	var data struct{ Node Output }
	err := c.query(ctx, outputQuery, map[string]any{"id": id}, &data)
	return data.Node, err
}
