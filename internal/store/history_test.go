package store_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

func TestHistoryIsTrimmedHourlyAndKeepsEachRunsLatest(t *testing.T) {
	s, ctx := open(t, newPath(t)), t.Context()
	decide := func(number int, rules, name string, age time.Duration) {
		must(t, s.PutRules(ctx, rules, rules))
		snapshot := feedback.Snapshot{PR: feedback.PullRequest{NodeID: strconv.Itoa(number), Repo: "acme/web", Number: number}}
		must(t, s.Upsert(ctx, snapshot, func(state *feedback.State) error {
			state.Decision = feedback.Decision{At: noon.Add(-age), Digest: rules + "." + name, Record: []byte(name)}
			return nil
		}))
	}
	trim := func(keep store.Retention, after time.Duration) (kept string) {
		must(t, s.TrimHistory(ctx, keep, noon.Add(after)))
		must(t, s.ReadHistory(ctx, func(h *store.History) error {
			return h.Decisions(func(_ int64, d feedback.Decision) error {
				kept += string(d.Record)
				return nil
			})
		}))
		return kept
	}
	decide(1, "first", "a", 100*time.Hour)
	decide(2, "second", "b", 99*time.Hour)
	for _, name := range []string{"c", "d", "e"} {
		decide(2, "third", name, 0)
	}
	equal(t, "by age", trim(store.Retention{Age: 50 * time.Hour, Count: 10}, 0), "acde")
	equal(t, "within the hour", trim(store.Retention{Age: 50 * time.Hour, Count: 2}, 59*time.Minute), "acde")
	equal(t, "by count", trim(store.Retention{Age: 50 * time.Hour, Count: 2}, time.Hour), "ade")
	for rules, want := range map[string]bool{"first": true, "second": false, "third": true} {
		found, err := s.Rules(ctx, rules, new(string))
		must(t, err)
		equal(t, "the rules "+rules+" are kept", found, want)
	}
}
