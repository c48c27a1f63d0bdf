package screen_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// BenchmarkLargeReview screens a run and gathers its facts, as every tick does.
func BenchmarkLargeReview(b *testing.B) {
	authors := []feedback.Actor{{Login: "coderabbitai", Bot: true}, {Login: "me"}, {Login: "ann", CanWrite: true}}
	for _, c := range []struct {
		name                string
		comments, perThread int
		resolved            bool
	}{{"one thread of 300", 300, 300, false}, {"3000 resolved", 3000, 3, true}} {
		b.Run(c.name, func(b *testing.B) {
			p, now := policy.Default(), time.Now()
			state := &feedback.State{Run: feedback.Run{Viewer: "me", PR: feedback.PullRequest{Open: true}}}
			for i := range c.comments {
				id := strconv.Itoa(i)
				state.Items = append(state.Items, &feedback.Item{ID: int64(i + 1), Status: feedback.New, SeenAt: now, WrittenAt: now, Content: feedback.Content{
					Key: id, SourceID: id, Source: feedback.Inline, Author: authors[i%3], Body: "Close it.", Fingerprint: id,
					ThreadID: strconv.Itoa(i / c.perThread), Resolved: c.resolved,
				}})
			}
			b.ReportAllocs()
			for b.Loop() {
				state.Effects = feedback.Effects{}
				screen.Apply(p, state, now)
				screen.For(p, state, now).Facts()
			}
		})
	}
}
