package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

func remarkOf(screened *screen.Screen, state *feedback.State, item *feedback.Item) prompt.Remark {
	if !screened.Quotable(item) {
		return prompt.Remark{Item: item.ID, Withheld: true, At: item.PublishedAt}
	}
	return prompt.Remark{Item: item.ID, Author: item.Author.String(), Body: item.Body, ByUser: state.Run.IsViewer(item.Author), At: item.PublishedAt}
}

// threadOf returns an item's whole thread, with our replies and the questions that the agent asked the user.
func threadOf(screened *screen.Screen, state *feedback.State, item *feedback.Item) (thread []prompt.Remark) {
	posts := append(screened.Review.Others(item), item)
	for _, post := range posts {
		thread = append(thread, remarkOf(screened, state, post))
	}
	first := slices.MinFunc(posts, func(a, b *feedback.Item) int { return a.PublishedAt.Compare(b.PublishedAt) })
	// Our clock may be off, so a word of ours takes its place from the last comment that we had seen by then.
	ours := func(body string, at time.Time) {
		remark := prompt.Remark{Author: state.Run.Viewer, Body: body, Ours: true, At: first.PublishedAt}
		for _, post := range posts {
			if post.Version == 1 && !post.SeenAt.After(at) && post.PublishedAt.After(remark.At) {
				remark.At = post.PublishedAt
			}
		}
		remark.At = remark.At.Add(time.Millisecond)
		thread = append(thread, remark)
	}
	for _, reply := range state.Replies {
		if reply.ThreadID != "" && reply.ThreadID == item.ThreadID || isAnswerTo(item, reply, state) {
			ours(reply.Text(), reply.CreatedAt)
		}
	}
	for _, dispatch := range state.Dispatches {
		for _, post := range posts {
			if claim, _ := dispatch.Claim(post.ID); claim.Outcome == feedback.ClaimNeedsHuman && dispatch.Outcome == feedback.Completed {
				ours(claim.Reply, dispatch.StartedAt)
			}
		}
	}
	slices.SortStableFunc(thread, func(a, b prompt.Remark) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Item, b.Item)) })
	return thread
}

// isAnswerTo reports whether a go-ahead in the conversation is about this comment of ours, which is so for the last one.
func isAnswerTo(item *feedback.Item, reply feedback.Reply, state *feedback.State) bool {
	later := slices.ContainsFunc(state.Replies, func(r feedback.Reply) bool { return r.ThreadID == "" && r.CreatedAt.After(reply.CreatedAt) })
	return item.ThreadID == "" && item.Stance == feedback.Agrees && reply.ThreadID == "" && !later
}

// precedentsOf returns what was last decided on an item's place.
func precedentsOf(screened *screen.Screen, state *feedback.State, item *feedback.Item) (precedents []prompt.Precedent) {
	const most = 3
	earlier := screened.Review.Precedents(item)
	for _, finding := range earlier[max(len(earlier)-most, 0):] {
		precedent := prompt.Precedent{Place: finding.Place(), Remarks: []prompt.Remark{remarkOf(screened, state, finding)}}
		switch {
		case finding.Status == feedback.Declined:
			if dispatch := state.DispatchOf(finding); dispatch != nil {
				claim, _ := dispatch.Claim(finding.ID)
				precedent.Remarks = append(precedent.Remarks, prompt.Remark{Body: claim.Reply, Ours: true})
			}
			precedent.Fate = "You declined it"
		case finding.Cause == feedback.CauseUndone:
			precedent.Fate = "The user undid its fix"
		case finding.Verdict == feedback.Dismissed:
			precedent.Fate = "The user chose to ignore it"
		default:
			precedent.Fate = "The user answered it"
		}
		for _, said := range screened.Review.UsersWords(finding) {
			precedent.Remarks = append(precedent.Remarks, remarkOf(screened, state, said))
		}
		precedents = append(precedents, precedent)
	}
	return precedents
}
