package feedback_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var (
	start    = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	me       = feedback.Actor{Login: "me"}
	reviewer = feedback.Actor{Login: "reviewer", CanWrite: true}
	bot      = feedback.Actor{Login: "coderabbitai", Bot: true}
	stranger = feedback.Actor{Login: "stranger"}
	retry    = feedback.Retry{MaxAttempts: 3, Backoff: time.Minute}
)

func comment(id, body string) feedback.Content {
	return feedback.Content{Key: id, SourceID: id, Source: feedback.Inline, Author: reviewer, Body: body, ThreadID: "t" + id, PublishedAt: start, Marker: feedback.MarkerIn(body)}
}

func snapshot(items ...feedback.Content) feedback.Snapshot {
	return feedback.Snapshot{PR: feedback.PullRequest{NodeID: "pr", Repo: "acme/api", Number: 1, Open: true}, Viewer: "me", Items: items}
}

// number gives ids, as the store would.
func number(state *feedback.State) {
	for i, item := range state.Items {
		item.ID = int64(i + 1)
	}
}

func sync(state *feedback.State, now time.Time, items ...feedback.Content) *feedback.State {
	state.Merge(snapshot(items...), feedback.Intake{Limit: 100}, now)
	number(state)
	state.Screen(func(*feedback.Item) feedback.Ruling { return feedback.Ruling{Status: feedback.New, Reason: "waiting"} }, now)
	return state
}

func dispatchOf(items ...*feedback.Item) *feedback.Dispatch {
	dispatch := &feedback.Dispatch{ID: "d"}
	for _, item := range items {
		dispatch.Batch = append(dispatch.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision})
	}
	return dispatch
}

func claim(t *testing.T, state *feedback.State, now time.Time) *feedback.Dispatch {
	t.Helper()
	dispatch := dispatchOf(state.With(feedback.New)...)
	if err := state.Claim(dispatch, now); err != nil {
		t.Fatal(err)
	}
	return dispatch
}

func TestRevisionsIgnoreOnlyCosmeticEdits(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"Rename this.", "Rename this.\r\n", true},
		{"Rename\nthis.", " Rename  this.\n\n", true},
		{"Rename this.", "Rename that.", false},
		{"use count", "use Count", false},
		{"a b", "ab", false},
		{"```suggestion\n  x\n```", "```suggestion\r\n  x \r\n```", true},
		{"```suggestion\n  x\n```", "```suggestion\n    x\n```", false},
	} {
		if got := feedback.RevisionOf(c.a) == feedback.RevisionOf(c.b); got != c.same {
			t.Errorf("%q and %q: same = %v", c.a, c.b, got)
		}
	}
}

func TestParseRef(t *testing.T) {
	for text, want := range map[string]string{
		" acme/api#12 ": "acme/api#12", "https://github.com/acme/api.js/pull/12": "acme/api.js#12",
		"https://git.example/acme/api/pull/12/files#100%": "acme/api#12", "https://github.com/acme/api/pull/12.diff": "acme/api#12",
		"acme/api": "", "#12": "", "acme/api#0": "", "https://github.com/acme/api/issues/12": "", "https://github.com/acme/api/pull/12x": "",
	} {
		ref, err := feedback.ParseRef(text)
		if (err != nil) != (want == "") || err == nil && ref.String() != want {
			t.Errorf("%q gave %v, %v; want %q", text, ref, err, want)
		}
	}
}

func TestTicket(t *testing.T) {
	for _, c := range []struct{ given, branch, title, want string }{
		{"OPS-1", "PAY-7-retry", "", "OPS-1"},
		{"", "fix/PAY-7_retry", "OPS-2: retry", "PAY-7"},
		{"", "pr-1", "Read UTF-8 names (OPS-2)", "OPS-2"},
		{"", "pr-1", "Use SHA-256", ""},
	} {
		run := feedback.Run{GivenTicket: c.given, PR: feedback.PullRequest{Branch: c.branch, Title: c.title}}
		if got := run.Ticket(); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestOurRepliesAreKnownByIDAndMarkerNotByAuthor(t *testing.T) {
	posted, lost := feedback.NewMarker("d.1"), feedback.NewMarker("d.2")
	for name, c := range map[string]struct {
		id, body string
		author   feedback.Actor
		ours     bool
	}{
		"by id, with the marker edited away": {"9", "Fixed.", me, true},
		"by marker, with the response lost":  {"10", "Fixed.\n\n" + lost, me, true},
		"a twin that landed late":            {"10", "Fixed.\n" + posted, me, true},
		"the user's own comment":             {"10", "Also rename it.", me, false},
		"the user quoting us":                {"10", "Still wrong.\n> Fixed.\n> " + lost, me, false},
		"the user pasting our reply":         {"10", "Still wrong: Fixed.\n" + posted, me, false},
		"a reviewer's copy of a marker":      {"10", "Still wrong.\n" + lost, reviewer, false},
	} {
		state := &feedback.State{Replies: []feedback.Reply{
			{Write: feedback.Write{Kind: feedback.WriteReply, Marker: posted, Body: "Fixed.\n" + posted}, SourceID: "9"}, {Write: feedback.Write{Kind: feedback.WriteReply, Marker: lost}},
		}}
		content := comment(c.id, c.body)
		content.Author = c.author
		if ours := len(sync(state, start, content).Items) == 0; ours != c.ours {
			t.Errorf("%s: ours = %v", name, ours)
		}
	}
}

func TestFeedbackThatAnotherDatabaseAnsweredIsHeld(t *testing.T) {
	inThread := func(id, body string, author feedback.Actor, minutes time.Duration) feedback.Content {
		content := comment(id, body)
		content.Author, content.ThreadID, content.PublishedAt = author, "t", start.Add(minutes*time.Minute)
		return content
	}
	state := sync(&feedback.State{}, start.Add(time.Hour), inThread("1", "Use a map.", reviewer, 0),
		inThread("2", "Fixed.\n"+feedback.NewMarker("d.1"), me, 1), inThread("3", "Still wrong.", reviewer, 2), comment("4", "Add a test."))
	for _, item := range state.Items {
		if (item.Hold != "") != (item.Key == "1") {
			t.Errorf("%s: hold %q", item.Body, item.Hold)
		}
	}
}

func TestAnEditMidRunLeavesTheDispatch(t *testing.T) {
	state := sync(&feedback.State{}, start, comment("1", "Use a map."), comment("2", "Add a test."))
	claim(t, state, start).Result = &feedback.Result{}
	sync(state, start, comment("1", "Use a set."), comment("2", "Add a test."))

	settled := state.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: "abc"}, retry, start)
	if len(settled) != 1 || state.Items[0].Status != feedback.New || state.Items[1].Status != feedback.Addressed {
		t.Errorf("settled %d; statuses %s and %s", len(settled), state.Items[0].Status, state.Items[1].Status)
	}
}

func TestADismissalOutlastsOnlyARestyling(t *testing.T) {
	finding := func(body, fingerprint string) feedback.Content {
		content := comment("1", body)
		content.Author, content.Fingerprint = bot, fingerprint
		return content
	}
	state := sync(&feedback.State{}, start, finding("Close the file.", "a"))
	state.Items[0].Verdict = feedback.Dismissed
	if sync(state, start, finding("**Close the file.**", "a")).Items[0].Verdict != feedback.Dismissed {
		t.Error("emphasis voided the dismissal")
	}
	if sync(state, start, finding("Close the socket.", "b")).Items[0].Verdict != "" {
		t.Error("the dismissal covers other words")
	}
}

func TestAClaimOfChangedTextChangesNothing(t *testing.T) {
	state := sync(&feedback.State{}, start, comment("1", "Use a map."), comment("2", "Add a test."))
	stale := dispatchOf(state.Items...)
	sync(state, start, comment("1", "Use a map."), comment("2", "Add two tests."))
	if err := state.Claim(stale, start); !errors.Is(err, feedback.ErrBatchChanged) || len(state.With(feedback.New)) != 2 {
		t.Errorf("got %v, with %d new", err, len(state.With(feedback.New)))
	}
}

func TestRetriesBackOffAndThenWaitForAPerson(t *testing.T) {
	state := sync(&feedback.State{}, start, comment("1", "Use a map."))
	item := state.Items[0]
	for _, wait := range []time.Duration{time.Minute, 2 * time.Minute} {
		claim(t, state, start)
		state.Settle(feedback.Ending{Outcome: feedback.Failed, Reason: "verify failed"}, retry, start)
		if item.Status != feedback.New || item.RetryAt.Sub(start) != wait {
			t.Fatalf("%s, retry after %s; want new after %s", item.Status, item.RetryAt.Sub(start), wait)
		}
	}
	claim(t, state, start)
	state.Settle(feedback.Ending{Outcome: feedback.Limited, Reason: "usage limit"}, retry, start)
	claim(t, state, start)
	state.Settle(feedback.Ending{Outcome: feedback.Failed, Reason: "verify failed"}, retry, start)
	if item.Status != feedback.Held || item.Reason != "attempt 3 of 3 failed: verify failed" {
		t.Errorf("%s: %s", item.Status, item.Reason)
	}
}

func TestTheUsersCommentsAreSuspectOnlyWhileTheAgentCouldPost(t *testing.T) {
	at := func(minutes int) time.Time { return start.Add(time.Duration(minutes) * time.Minute) }
	mine := func(id string, written time.Time) feedback.Content {
		content := comment(id, "Also do "+id)
		content.Author, content.PublishedAt = me, written
		return content
	}
	state := sync(&feedback.State{}, start, mine("before", start))
	claim(t, state, at(1)).GitHubAccess = true
	sync(state, at(2), mine("before", start), mine("during", at(2)), comment("reviewer", "More."))
	state.Settle(feedback.Ending{Outcome: feedback.Failed, Reason: "x"}, retry, at(4))
	sync(state, at(6), mine("during", at(2)), mine("seen late", at(3)), mine("after", at(5)))

	for _, item := range state.Items {
		if want := item.Key == "during" || item.Key == "seen late"; (item.Hold != "") != want {
			t.Errorf("%s: hold %q", item.Key, item.Hold)
		}
	}
}

func TestTheSameTypedWordsAreOneItemWhileTheyWait(t *testing.T) {
	state := sync(&feedback.State{}, start)
	state.Type("Use a map.", start)
	state.Type("Use a map. ", start)
	number(state)
	claim(t, state, start)
	state.Type("Use a map.", start)
	sync(state, start)
	if len(state.Items) != 2 || state.Items[0].Key == state.Items[1].Key || state.Items[0].Deleted {
		t.Errorf("got %d items: %+v", len(state.Items), state.Items[0])
	}
}

func TestAnAlertQuotesTheNewsFirst(t *testing.T) {
	var comments []feedback.Content
	for _, id := range strings.Fields("1 2 3 4 5 6 7") {
		comments = append(comments, comment(id, strings.Repeat("é", 600)))
	}
	state := sync(&feedback.State{}, start, comments...)
	state.Announce(feedback.Alert{Intent: "ready"}, state.Items[:6])
	if !feedback.Unannounced(state.Items, "ready") {
		t.Fatal("the seventh item counts as announced")
	}
	state.Announce(feedback.Alert{Intent: "ready"}, state.Items)
	alert := state.Effects.Alerts[1]
	if alert.Run != "acme/api#1" || alert.Items[0].ID != 7 || len(alert.Items) != 5 || alert.More != 2 || len([]rune(alert.Items[0].Text)) != 501 {
		t.Errorf("%+v", alert)
	}
}
