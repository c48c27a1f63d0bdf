package decide_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

var recordedAt = time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC)

func runWith(items ...*feedback.Item) *feedback.State {
	pr := feedback.PullRequest{Repo: "acme/web", Number: 1, Author: feedback.Actor{Login: "me"}, Open: true}
	for i, item := range items {
		item.ID, item.Status, item.WrittenAt, item.SeenAt = int64(i+1), feedback.New, recordedAt, recordedAt.Add(time.Duration(i))
	}
	return &feedback.State{Run: feedback.Run{PR: pr, Viewer: "me", Tracking: feedback.Tracked}, Items: items}
}

func itemBy(author feedback.Actor, body string) *feedback.Item {
	return &feedback.Item{Content: feedback.Content{Source: feedback.Inline, Author: author, Body: body}}
}

func evaluated(t *testing.T, text string, state *feedback.State, after time.Duration) *decide.Run {
	t.Helper()
	p, err := policy.Parse([]byte(text), "policy")
	if err != nil {
		t.Fatal(err)
	}
	screen.Apply(p, state, recordedAt.Add(after))
	return decide.All(p, []*feedback.State{state}, feedback.Usage{}, recordedAt.Add(after))[0]
}

func recordOf(t *testing.T, run *decide.Run) (record decide.Record) {
	t.Helper()
	if err := run.Store(); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(run.State.Decision.Record, &record); err != nil {
		t.Fatal(err)
	}
	return record
}

func TestARecordIsBoundedAndKeepsWhatTheRulesRead(t *testing.T) {
	items := []*feedback.Item{itemBy(feedback.Actor{Login: "me"}, strings.Repeat("€", 20_000))}
	for range 500 {
		items = append(items, itemBy(feedback.Actor{Login: "stranger"}, strings.Repeat("x", 60_000)))
	}
	state := runWith(items...)
	record := recordOf(t, evaluated(t, "{}", state, 0))
	if size := len(state.Decision.Record); size > 64<<10 || len(record.Items) != decide.MaxRecordedItems || record.Omitted != 401 {
		t.Errorf("%d bytes, %d items kept and %d left out", size, len(record.Items), record.Omitted)
	}
	if seen := record.Seen().Feedback.Items; len(seen) != 1 || seen[0].Body != strings.Repeat("€", 66)+"…" {
		t.Errorf("the rules' items: %+v", seen)
	}
}

func TestARecordLeavesOutWhatNoPolicyCouldSend(t *testing.T) {
	bot := feedback.Actor{Login: "cursor", Bot: true}
	dismissed, repeat, resolved := itemBy(bot, "a"), itemBy(bot, "a"), itemBy(bot, "b")
	dismissed.Verdict, dismissed.Fingerprint, repeat.Fingerprint, resolved.Resolved = feedback.Dismissed, "a", "a", true
	rerun := &feedback.Item{Content: feedback.Content{Source: feedback.FailedCheck, Key: "check:head:build"}}
	state := runWith(dismissed, repeat, resolved, rerun, itemBy(feedback.Actor{Login: "noisy"}, "c"))
	state.Run.HeadStatus.ReadAt = recordedAt
	state.Run.HeadStatus.Checks = []feedback.Check{{Name: "build", State: feedback.Failing, Job: 1}}
	record := recordOf(t, evaluated(t, "git_pr: {review_feedback: {mode: auto, ignore_authors: noisy}, checks: {mode: auto, rerun_once: true}}", state, 0))
	if len(record.Items) != 1 || record.Items[0].Author != "noisy" {
		t.Errorf("recorded: %+v", record.Items)
	}
}

func TestADecisionChangesWithItsRulesButNotWithTime(t *testing.T) {
	state := runWith(itemBy(feedback.Actor{Login: "me"}, "a"))
	recordOf(t, evaluated(t, "rules: [{name: r, when: pr.draft, intent: noop}]", state, time.Hour))
	if evaluated(t, "rules: [{name: r, when: pr.draft, intent: noop}]", state, 2*time.Hour).Changed() {
		t.Error("time alone changed it")
	}
	if !evaluated(t, "rules: [{name: r, when: pr.fork, intent: noop}]", state, time.Hour).Changed() {
		t.Error("another condition did not change it")
	}
}

func TestWaitsSayHowLongIsLeft(t *testing.T) {
	state := runWith(itemBy(feedback.Actor{Login: "me"}, "a"))
	state.Run.HeadStatus = feedback.HeadStatus{ReadAt: recordedAt, ReviewingSince: recordedAt}
	var got []string
	for _, wait := range evaluated(t, "operator: {llm: {mode: auto, model: m}}", state, 5*time.Second).Waits() {
		got = append(got, wait.Timed(recordedAt.Add(5*time.Second)))
	}
	const want = "the model has yet to label 1 item | a review bot is still at work; 9m55s left | the quiet period of 20s has not passed; 15s left"
	if strings.Join(got, " | ") != want {
		t.Errorf("got %q", got)
	}
}
