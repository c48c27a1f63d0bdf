package github

import (
	"context"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// REST cannot react to a review's body, so these go through GraphQL.
const (
	reactMutation  = `mutation React($id: ID!, $content: ReactionContent!) { addReaction(input: {subjectId: $id, content: $content}) { reaction { content } } }`
	reactionFields = `{ reactionGroups { content viewerHasReacted } }`
	reactionsQuery = `query Reactions($id: ID!) { node(id: $id) { ... on IssueComment ` + reactionFields +
		` ... on PullRequestReviewComment ` + reactionFields + ` ... on PullRequestReview ` + reactionFields + ` } }`
)

var reactionContent = map[feedback.Reaction]string{feedback.Accepted: "EYES", feedback.Refused: "CONFUSED"}

func (c *Client) react(ctx context.Context, w feedback.Write) error {
	return c.query(ctx, reactMutation, map[string]any{"id": w.Subject, "content": reactionContent[w.Reaction]}, &struct{}{})
}

func (c *Client) hasReacted(ctx context.Context, w feedback.Write) (bool, error) {
	type group struct {
		Content          string
		ViewerHasReacted bool
	}
	var data struct {
		Node struct{ ReactionGroups []group }
	}
	err := c.query(ctx, reactionsQuery, map[string]any{"id": w.Subject}, &data)
	return slices.Contains(data.Node.ReactionGroups, group{reactionContent[w.Reaction], true}), err
}
