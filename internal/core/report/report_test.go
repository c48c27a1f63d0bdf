package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/store"
)

const day = 24 * time.Hour

func TestWhatBecomesOfAFix(t *testing.T) {
	undo := func(n *night) {
		n.do(func(s *feedback.State) { s.BeginUndo("u", s.Dispatches[0], "base", "revert", n.now) })
		n.settle()
	}
	for name, test := range map[string]struct {
		then   func(*night)
		want   Tally
		result string
	}{
		"it stays":       {func(*night) {}, Tally{Fixed: 1}, pushed},
		"it is merged":   {(*night).merge, Tally{Fixed: 1}, pushed},
		"it is undone":   {undo, Tally{Undone: 1, Held: 1}, undone},
		"undone, merged": {func(n *night) { undo(n); n.merge() }, Tally{Undone: 1, LeftOpen: 1}, undone},
		"undone, redone": {func(n *night) {
			undo(n)
			n.do(func(s *feedback.State) { n.must(s.Approve(s.Item(1), "", n.now)) })
			n.dispatch(1, feedback.ClaimFixed, 0)
		}, Tally{Fixed: 1, Undone: 1}, undone},
		"it is lost":    {func(n *night) { n.prove(feedback.Gone) }, Tally{Undone: 1, Held: 1}, lost},
		"it comes back": {func(n *night) { n.prove(feedback.Gone); n.prove(feedback.Present) }, Tally{Fixed: 1}, pushed},
		"it cannot be found": {func(n *night) {
			n.do(func(s *feedback.State) {
				s.Prove(s.Dispatches[0], feedback.Survival{Head: "other", Unknown: true}, n.now)
			})
		}, Tally{}, lost},
		"its thread is reopened": {func(n *night) { n.resolve(1, true); n.resolve(1, false) }, Tally{Fixed: 1, Disputed: 1, Held: 1}, pushed},
		"reopened by mistake":    {func(n *night) { n.resolve(1, true); n.resolve(1, false); n.resolve(1, true) }, Tally{Fixed: 1}, pushed},
		"its author comes back":  {func(n *night) { n.say(alice, "t", ""); n.say(alice, "t", "") }, Tally{Fixed: 1, Disputed: 1}, pushed},
		"its author thanks":      {func(n *night) { n.say(alice, "t", "thanks") }, Tally{Fixed: 1, Noise: 1}, pushed},
		"the model finds it is thanks": {func(n *night) {
			n.say(alice, "t", "")
			n.must(n.Store.Upsert(n.Context(), n.read, func(s *feedback.State) error {
				s.Screen(func(*feedback.Item) feedback.Ruling {
					return feedback.Ruling{Status: feedback.Ignored, Cause: feedback.CauseModel}
				}, n.now)
				return nil
			}))
			n.pass(time.Minute)
		}, Tally{Fixed: 1, Noise: 1}, pushed},
		"a stranger objects": {func(n *night) { n.say(feedback.Actor{Login: "x"}, "t", "") }, Tally{Fixed: 1, Held: 1}, pushed},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t)
			n.say(alice, "t", "")
			n.dispatch(1, feedback.ClaimFixed, 0)
			test.then(n)
			r := n.report(day)
			n.equal(r.Total, test.want)
			n.equal(r.PullRequests[0].Dispatches[0].Result, test.result)
			n.equal(strings.Contains(r.Text(safetext.Style{}), "pushed 1111111"), test.result == pushed)
		})
	}
}

func TestAMergeKeepsTheStoryAndAddsNoOlderOne(t *testing.T) {
	n := newNight(t)
	for thread, notice := range []string{"", "", "", "", "", "a summary"} {
		n.say(bot, fmt.Sprint(thread), notice)
	}
	n.dispatch(1, feedback.ClaimFixed, 0.5)
	n.dispatch(2, feedback.ClaimDeclined, 0)
	n.do(func(s *feedback.State) { n.must(s.Dismiss(s.Item(3), n.now)) })
	n.resolve(4, true)
	n.pass(2 * day)
	n.contains(n.report(day).Text(safetext.Style{}), "Nothing needs you.", "Nothing happened")

	n.merge()
	n.equal(n.report(day).Total, Tally{LeftOpen: 1})
	n.pass(4 * day)
	n.must(n.Forget(n.Context()))
	week := n.report(7 * day)
	n.equal(week.Reviewers, []Reviewer{{"coderabbitai[bot]", true, Tally{Fixed: 1, Declined: 1, Ignored: 1, Noise: 1, Resolved: 1, LeftOpen: 1}}})
	n.contains(week.Text(safetext.Style{}), "acme/api#1 (merged)  Round the totals", "at least $0.50", "pushed 1111111 by claude",
		"declined coderabbitai[bot] on a.go: “It is meant so.”")
	n.equal(week.Begins, time.Time{})
	n.contains(n.report(400*day).Text(safetext.Style{}), "The data begins on Mon 2 Mar 20:00.", "1 fixed")

	n.pass(100 * day)
	n.equal(n.report(400*day).Begins, n.now.Add(-90*day))
}

func TestWorkThatWaitsIsNoFixAndIsPaidForOnce(t *testing.T) {
	n := newNight(t)
	n.say(alice, "t", "")
	n.work(1, feedback.ClaimFixed, 2)
	r := n.report(time.Hour)
	n.equal([]any{r.Total, r.Cost, r.PullRequests[0].Dispatches[0].Commit}, []any{Tally{}, Cost{USD: 2}, ""})
	n.pass(day)
	n.settle()
	r = n.report(time.Hour)
	n.equal([]any{r.Total, r.Cost}, []any{Tally{Fixed: 1}, Cost{}})
}

func TestLongListsAreBounded(t *testing.T) {
	r := Report{Needs: make([]view.Need, 100), PullRequests: make([]PullRequest, 100), Reviewers: make([]Reviewer, 100)}
	r.PullRequests[0].Replies = make([]Reply, 100)
	text := r.Text(safetext.Style{})
	if strings.Count(text, "\n") > 40 || strings.Count(text, " more") != 4 {
		t.Error(text)
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.FixedZone("", 3600))
	for text, back := range map[string]time.Duration{
		"12h": 12 * time.Hour, " 2D ": 2 * day, "2026-03-02": 9 * time.Hour, "2026-03-01 18:00": 15 * time.Hour, "2026-03-02t08:59:30": 30 * time.Second, "2026-03-02T07:00:00Z": time.Hour,
	} {
		if since, err := ParseSince(text, now); err != nil || now.Sub(since) != back {
			t.Errorf("%q: %v, %v", text, since, err)
		}
	}
	for _, text := range []string{"", "0", "12", "-2h", "yesterday", "2026-02-30", "2026-03-02 09:01", "99999999999d"} {
		if _, err := ParseSince(text, now); !strings.Contains(fmt.Sprint(err), "12h or 2d, or a date") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheDigestGoesOncePerTime(t *testing.T) {
	n := newNight(t)
	after := func(wait time.Duration, line string, want int) string {
		t.Helper()
		n.pass(wait)
		for range 2 {
			n.restart(line)
			_, err := Digest(t.Context(), n.Core)
			n.must(err)
		}
		sent, err := n.Store.Waiting(t.Context(), store.Slack)
		n.must(err)
		if n.equal(len(sent), want); want == 0 {
			return ""
		}
		return sent[want-1].Alert.Message
	}
	const nine = "0 9 * * *"
	n.say(alice, "t", "")
	n.dispatch(1, feedback.ClaimFixed, 0)
	after(0, nine, 0)
	after(12*time.Hour, nine, 0)
	n.contains(after(time.Hour, nine, 1), "1 fixed · cost unknown")
	n.contains(after(5*day, nine, 2), "Since Tue 3 Mar 09:03", "Nothing happened")
	after(-time.Hour, nine, 2)
	after(4*time.Hour, nine, 2)
	after(0, "0 11 * * *", 2)
	after(0, "", 2)
	after(3*day, nine, 2)
	after(-300*day, nine, 2)
	after(day, nine, 3)
}
