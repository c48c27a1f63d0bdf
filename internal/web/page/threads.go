package page

import (
	"slices"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// thread is a review thread, or one item that has none.
type thread struct {
	First *view.ItemDetail
	Posts []post
	// Statuses holds each status in it once, and Open is set if any is not dealt with.
	Statuses []feedback.Status
	Open     bool
}

// post is an item or else one of our replies.
type post struct {
	Item  *view.ItemDetail
	Reply *view.ReplyDetail
	// PR is the pull request's address, and Judge whether a verdict can be given.
	PR    string
	Judge bool
}

const mostSettledThreads = 100

// threadsOf groups a run's items, newest thread first. The order does not depend on statuses, so nothing jumps as they change.
func threadsOf(run view.RunDetail) (threads []*thread, leftOut int) {
	byID := map[string]*thread{}
	for i := range run.Items {
		item := &run.Items[i]
		t := byID[item.Thread]
		if t == nil {
			t = &thread{First: item}
			if threads = append(threads, t); item.Thread != "" {
				byID[item.Thread] = t
			}
		}
		settled := item.Status == feedback.Addressed || item.Status == feedback.Answered
		t.Posts = append(t.Posts, post{Item: item, PR: run.URL, Judge: run.State == "open" && !settled && item.Status != feedback.Queued})
		t.Open = t.Open || !settled && item.Status != feedback.Ignored
		if !slices.Contains(t.Statuses, item.Status) {
			t.Statuses = append(t.Statuses, item.Status)
		}
	}
	for _, reply := range run.Replies {
		if t := byID[reply.Thread]; t != nil {
			at := slices.IndexFunc(t.Posts, func(p post) bool { return p.Item != nil && p.Item != t.First && p.Item.WrittenAt.After(reply.At) })
			if at < 0 {
				at = len(t.Posts)
			}
			t.Posts = slices.Insert(t.Posts, at, post{Reply: &reply})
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
