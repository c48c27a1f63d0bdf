package page

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// thread is a review thread, or one item that has none.
type thread struct {
	First *view.ItemDetail
	Posts []post
	// Statuses holds each status in it once. Open is set if any is not dealt with, or if it ends with news for the user.
	Statuses []feedback.Status
	Open     bool
}

// post is an item or else one of our replies.
type post struct {
	Item  *view.ItemDetail
	Reply *view.ReplyDetail
	// PR is the pull request's address.
	PR string
	// Answer is what the agent said about the item, if that is in no reply and not beside a diff that waits.
	Answer string
}

const mostSettledThreads = 100

// threadsOf groups a run's items, newest thread first. The order does not depend on statuses, so nothing jumps as they change.
func threadsOf(run view.RunDetail) (threads []*thread, leftOut int) {
	byID, byItem, replied := map[string]*thread{}, map[int64]*thread{}, map[subject]bool{}
	for _, reply := range run.Replies {
		for _, id := range reply.Items {
			replied[subject{reply.Dispatch, id}] = true
		}
	}
	for i := range run.Items {
		item := &run.Items[i]
		t := byID[item.Thread]
		if t == nil {
			t = &thread{First: item}
			if threads = append(threads, t); item.Thread != "" {
				byID[item.Thread] = t
			}
		}
		t.add(run, item, replied[subject{item.Dispatch, item.ID}])
		byItem[item.ID] = t
	}
	for _, reply := range run.Replies {
		reply.Body = withoutLinksTo(run.URL, reply.Body)
		if t := byID[reply.Thread]; t != nil {
			t.insert(reply)
			continue
		}
		for _, id := range reply.Items {
			part, t := reply, byItem[id]
			if len(reply.Items) > 1 && reply.Dispatch == t.First.Dispatch { // One comment answers them all, and each gets its own part.
				part.Body = cmp.Or(t.First.Reply, reply.Body)
			}
			t.insert(part)
		}
	}
	slices.Reverse(threads)
	settled := 0
	threads = slices.DeleteFunc(threads, func(t *thread) bool {
		if !t.Open {
			settled++
		}
		return !t.Open && settled > mostSettledThreads
	})
	return threads, max(settled-mostSettledThreads, 0)
}

var linkToComment = regexp.MustCompile(`\[([^][]*)\]\(([^#()]*)#(?:issuecomment|pullrequestreview)-\d+\)`)

// withoutLinksTo unlinks the pull request's own comments in a reply of ours. Their addresses hide
// no words, and a warning on every such reply would teach the person to overlook a true one.
func withoutLinksTo(pr, body string) string {
	return linkToComment.ReplaceAllStringFunc(body, func(link string) string {
		if parts := linkToComment.FindStringSubmatch(link); parts[2] == pr {
			return parts[1]
		}
		return link
	})
}

// subject is an item in one dispatch.
type subject struct {
	dispatch string
	item     int64
}

func (t *thread) add(run view.RunDetail, item *view.ItemDetail, replied bool) {
	shown := post{Item: item, PR: run.URL}
	if item.Status != feedback.Queued && !replied {
		shown.Answer = item.Reply
	}
	settled := item.Status == feedback.Addressed || item.Status == feedback.Answered || item.Status == feedback.Ignored
	latestAnswer := shown.Answer != "" && item.Source == feedback.Typed && item.Dispatch == run.Dispatches[len(run.Dispatches)-1].ID
	t.Posts, t.Open = append(t.Posts, shown), t.Open || !settled || latestAnswer
	if !slices.Contains(t.Statuses, item.Status) {
		t.Statuses = append(t.Statuses, item.Status)
	}
}

func (t *thread) insert(reply view.ReplyDetail) {
	at := slices.IndexFunc(t.Posts, func(p post) bool { return p.Item != nil && p.Item != t.First && p.Item.WrittenAt.After(reply.At) })
	if at < 0 {
		at = len(t.Posts)
	}
	t.Posts, t.Open = slices.Insert(t.Posts, at, post{Reply: &reply}), t.Open || !reply.Posted
}
