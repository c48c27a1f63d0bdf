package prompt

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Answers is a settled dispatch, and the policy for answering it.
type Answers struct {
	DispatchID string
	PR         feedback.PullRequest
	Viewer     string
	Items      []Answer
	// Reported is false when a command wrote no report. No thread is then resolved.
	Reported bool
	Reply    bool
	// Resolve is never, bots or all.
	Resolve   string
	Rerequest bool
	Secrets   []string
	// Changes says which files the fix changes. It is nil if that is not known.
	Changes *feedback.Inspection
	// StillOpen holds the ids of threads with other, unsettled feedback.
	StillOpen map[string]bool
	// Opener holds who began each thread.
	Opener map[string]feedback.Actor
}

// Answer is the agent's reply to an item that is addressed, answered or declined.
// An item of any other status posts nothing, and keeps its thread open.
type Answer struct {
	Item feedback.Item
	Text string
}

// Replies returns what to write on GitHub, in order: each thread's reply and
// then its resolving, one comment for the items with no thread, and the request
// for another review. The same input gives the same writes.
func Replies(in Answers) []feedback.Write {
	var public, threaded, loose []Answer
	for _, answer := range in.Items {
		if answer.Item.Public() {
			public = append(public, answer)
		}
	}
	slices.SortFunc(public, func(a, b Answer) int { return byPlace(a.Item, b.Item) })
	for _, answer := range public {
		if answer.Item.ThreadID != "" {
			threaded = append(threaded, answer)
		} else {
			loose = append(loose, answer)
		}
	}

	var writes []feedback.Write
	for _, thread := range groupBy(threaded, func(a Answer) string { return a.Item.ThreadID }) {
		first := thread[0].Item
		at := feedback.Write{Kind: feedback.WriteReply, ThreadID: first.ThreadID, ThreadRoot: first.ThreadRoot}
		writes = append(writes, in.post(at, thread)...)
		if in.resolves(thread) {
			at.Kind, at.Commit = feedback.WriteResolve, fixOf(thread)
			writes = append(writes, at)
		}
	}
	writes = append(writes, in.post(feedback.Write{Kind: feedback.WriteComment}, loose)...)
	if reviewers := in.reviewers(public); in.Rerequest && len(reviewers) > 0 {
		writes = append(writes, feedback.Write{Kind: feedback.WriteRerequest, Reviewers: reviewers, Commit: fixOf(public)})
	}
	return writes
}

// post completes the write with a body, or returns none if there is nothing to say.
func (in Answers) post(write feedback.Write, answers []Answer) []feedback.Write {
	answers = slices.DeleteFunc(slices.Clone(answers), func(a Answer) bool { return !worthPosting(a) })
	if !in.Reply || len(answers) == 0 {
		return nil
	}
	write.Marker, write.Commit = feedback.ReplyMarker(in.DispatchID, write.ThreadID), fixOf(answers)
	named := write.Kind == feedback.WriteComment || len(answers) > 1
	write.Body = in.body(answers, named) + paragraphBreak + write.Marker
	return []feedback.Write{write}
}

func (in Answers) resolves(thread []Answer) bool {
	id := thread[0].Item.ThreadID
	if !in.Reported || in.StillOpen[id] {
		return false
	}
	onlyBots := in.Opener[id].Bot
	for _, answer := range thread {
		if !proved(answer.Item) || !in.touches(answer.Item) {
			return false
		}
		onlyBots = onlyBots && answer.Item.Author.Bot
	}
	return in.Resolve == "all" || in.Resolve == "bots" && onlyBots
}

// touches reports whether the fix is known to change the item's file.
func (in Answers) touches(item feedback.Item) bool {
	return in.Changes != nil && slices.Contains(in.Changes.Touched, item.ID)
}

func fixOf(answers []Answer) string {
	if at := slices.IndexFunc(answers, func(a Answer) bool { return proved(a.Item) }); at >= 0 {
		return answers[at].Item.Commit
	}
	return ""
}

func proved(item feedback.Item) bool { return item.Status == feedback.Addressed && item.Commit != "" }

func (in Answers) reviewers(answers []Answer) []string {
	seen := map[string]bool{"": true, strings.ToLower(in.Viewer): true, strings.ToLower(in.PR.Author.Login): true}
	var logins []string
	for _, answer := range answers {
		author := answer.Item.Author
		if key := strings.ToLower(author.Login); proved(answer.Item) && !author.Bot && !seen[key] {
			seen[key] = true
			logins = append(logins, author.Login)
		}
	}
	slices.Sort(logins)
	return logins
}
