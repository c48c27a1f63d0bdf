package github

import "context"

const commitsQuery = `query Commits($id: ID!) { node(id: $id) { ... on PullRequest { commits(last: 100) { nodes { commit { oid } } } } } }`

// Commits returns the ids of a pull request's last hundred commits.
func (c *Client) Commits(ctx context.Context, id string) (commits []string, err error) {
	var data struct {
		Node struct {
			Commits struct {
				Nodes []struct{ Commit struct{ Oid string } }
			}
		}
	}
	err = c.query(ctx, commitsQuery, map[string]any{"id": id}, &data)
	for _, node := range data.Node.Commits.Nodes {
		commits = append(commits, node.Commit.Oid)
	}
	return commits, err
}
