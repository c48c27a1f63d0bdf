package github

import "context"

const editsQuery = `query Edits($id: ID!) { node(id: $id) { ... on PullRequest {
	userContentEdits(first: 100) { ` + pageFields + ` nodes { editor { __typename login } } } } } }`

// Editors returns who made each edit of a pull request's description. It fails if there were more than a hundred.
func (c *Client) Editors(ctx context.Context, id string) (editors []Account, err error) {
	var data struct {
		Node struct {
			UserContentEdits Connection[struct{ Editor Account }]
		}
	}
	if err := c.query(ctx, editsQuery, map[string]any{"id": id}, &data); err != nil {
		return nil, err
	}
	edits := data.Node.UserContentEdits
	if len(edits.Nodes) == 0 || edits.PageInfo == nil || edits.PageInfo.HasNextPage {
		return nil, malformed("it does not hold all edits of the description")
	}
	for _, edit := range edits.Nodes {
		editors = append(editors, edit.Editor)
	}
	return editors, nil
}
