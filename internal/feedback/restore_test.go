package feedback_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuses(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a refusal that says %q", err, cause)
	}
}

func TestRestoringAnItemGivesBackWhatItWas(t *testing.T) {
	for name, arrange := range map[string]func(*feedback.Item){
		"untrusted": func(i *feedback.Item) {
			i.Status, i.Reason, i.Announced = feedback.Held, "a stranger", []string{"told"}
		},
		"approved": func(i *feedback.Item) { i.Verdict, i.Note = feedback.Approved, "Use a map." },
		"declined": func(i *feedback.Item) { i.Status, i.Reason = feedback.Declined, "the agent declined" },
		"disputed": func(i *feedback.Item) { i.Status, i.Cause, i.Hold = feedback.Held, feedback.CauseLost, "lost" },
		"failed":   func(i *feedback.Item) { i.Attempts, i.RetryAt = 1, start.Add(time.Hour) },
	} {
		state := sync(&feedback.State{}, start, comment("1", "Rename it."))
		item := state.Items[0]
		arrange(item)
		want := *item
		state.Run.ActiveAlert = "cap"
		succeeds(t, state.Dismiss(item, start))
		state.Run.ActiveAlert = ""
		succeeds(t, state.Dismiss(item, start))
		succeeds(t, state.RestoreItem(item, start))
		if diff := cmp.Diff(want, *item); diff != "" || state.Run.ActiveAlert != "cap" {
			t.Errorf("%s: active alert %q\n%s", name, state.Run.ActiveAlert, diff)
		}
		refuses(t, state.RestoreItem(item, start), "not ignored by you")
	}
}

func TestAnItemThatHasMovedOnIsNotRestored(t *testing.T) {
	resolved := comment("1", "Rename it.")
	resolved.Resolved = true
	for cause, since := range map[string]func(*feedback.State){
		"edited after you ignored it": func(s *feedback.State) { sync(s, start, comment("1", "Delete it.")) },
		"but new: approved by you":    func(s *feedback.State) { succeeds(t, s.Approve(s.Items[0], "", start)) },
		"withdrawn since":             func(s *feedback.State) { sync(s, start, resolved) },
		"is closed":                   func(s *feedback.State) { s.Run.PR.Open = false },
	} {
		state := sync(&feedback.State{}, start, comment("1", "Rename it."))
		succeeds(t, state.Approve(state.Items[0], "", start))
		succeeds(t, state.Dismiss(state.Items[0], start))
		since(state)
		refuses(t, state.RestoreItem(state.Items[0], start), cause)
	}
}

func TestARestoredItemHearsThatItsThreadWasReopened(t *testing.T) {
	for stillResolved, want := range map[bool]feedback.Status{true: feedback.Declined, false: feedback.Held} {
		thread := comment("1", "Rename it.")
		thread.Resolved = true
		state := sync(&feedback.State{}, start, thread)
		item := state.Items[0]
		item.Status = feedback.Declined
		succeeds(t, state.Dismiss(item, start))
		thread.Resolved = stillResolved
		sync(state, start, thread)
		if succeeds(t, state.RestoreItem(item, start)); item.Status != want {
			t.Errorf("got %s, want %s", item.Status, want)
		}
	}
}

func TestARestoredApprovalCoversOnlyTheTextThatWasApproved(t *testing.T) {
	state := sync(&feedback.State{}, start, comment("1", "- [ ] Drop the table"))
	item := state.Items[0]
	succeeds(t, state.Approve(item, "", start))
	succeeds(t, state.Dismiss(item, start))
	sync(state, start, comment("1", "- [x] Drop the table"))
	if succeeds(t, state.RestoreItem(item, start)); item.Body != "- [ ] Drop the table" {
		t.Errorf("the agent would read %q", item.Body)
	}
}

// objectedTo is work on item 1 that waits, since the user wrote item 2 meanwhile.
func objectedTo(t *testing.T) (state *feedback.State, work *feedback.Dispatch, comments []feedback.Content) {
	comments = []feedback.Content{comment("1", "Rename it."), comment("2", "Leave it.")}
	comments[1].Author = me
	state = sync(&feedback.State{}, start, comments[0])
	work = claim(t, state, start)
	sync(state, start, comments...)
	work.Stage, work.Job, work.Commit, work.Result = feedback.Awaiting, "", "abc", &feedback.Result{CostUSD: 2, Tokens: 20}
	work.Holds, work.Reworded = []feedback.Hold{{Cause: feedback.CauseSaid.About("2")}}, map[int64]string{1: "Done."}
	state.Items[0].Announced = []string{"told"}
	return state, work, comments
}

func discard(state *feedback.State) {
	state.Unsettled().Cancel = feedback.Discarded
	state.Settle(feedback.Ending{Outcome: feedback.Discarded, Reason: "discarded"}, retry, start)
}

func TestRestoredWorkWaitsAsBeforeAndIsPaidForOnce(t *testing.T) {
	state, work, _ := objectedTo(t)
	want, item, objection := *work, *state.Items[0], *state.Items[1]
	want.Restored = true
	var totals feedback.Totals
	for range 2 {
		state.NoteWaiting(start)
		// One Publish could not be carried out yet, and another is read but not taken.
		work.Released, work.Waived = true, []feedback.Cause{feedback.CauseTokenShape}
		state.Run.Orders.Open = []feedback.PostedOrder{{Dispatch: work.ID, Work: state.Work()}}
		discard(state)
		totals.Add(work, nil)
		if state.Items[0].Status != feedback.Held || state.Items[1].Verdict != feedback.Dismissed {
			t.Fatalf("discarding left %+v and %+v", state.Items[0], state.Items[1])
		}
		succeeds(t, state.RestoreWork("", start))
		diff := cmp.Diff(want, *work) + cmp.Diff(item, *state.Items[0], cmpopts.IgnoreFields(item, "Reason")) + cmp.Diff(objection, *state.Items[1])
		if covered := !state.WaitsUnnoted() || state.Run.Orders.Next().Work == state.Work(); diff != "" || covered {
			t.Errorf("earlier orders cover it: %t\n%s", covered, diff)
		}
	}
	refuses(t, state.RestoreWork("d", start), "not discarded")
	state.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: "abc"}, retry, start)
	totals.Add(work, nil)
	if diff := cmp.Diff(feedback.Totals{
		Dispatches: map[feedback.Outcome]int{feedback.Discarded: 1, feedback.Completed: 1},
		CostUSD:    2, Tokens: 20, Agents: map[string]feedback.Cost{"": {USD: 2, Tokens: 20}},
	}, totals); diff != "" {
		t.Error(diff)
	}
}

func TestWorkThatWasOvertakenIsNotRestored(t *testing.T) {
	type since func(s *feedback.State, comments []feedback.Content)
	for _, row := range []struct {
		cause string
		since since
	}{
		{"item 1 was edited", func(s *feedback.State, c []feedback.Content) { sync(s, start, comment("1", "Delete it."), c[1]) }},
		{"item 2 was edited", func(s *feedback.State, c []feedback.Content) {
			s.Merge(snapshot(c[0], comment("2", "Go on.")), feedback.Intake{}, start)
		}},
		{"judged item 1", func(s *feedback.State, _ []feedback.Content) { succeeds(t, s.Approve(s.Items[0], "", start)) }},
		{"judged item 1", func(s *feedback.State, _ []feedback.Content) { succeeds(t, s.Dismiss(s.Items[0], start)) }},
		{"judged item 2", func(s *feedback.State, _ []feedback.Content) { succeeds(t, s.Approve(s.Items[1], "", start)) }},
		{"item 1 is now ignored", func(s *feedback.State, _ []feedback.Content) { s.Items[0].Status = feedback.Ignored }},
		{"is closed", func(s *feedback.State, _ []feedback.Content) { s.Run.PR.Open = false }},
		{"is untracked", func(s *feedback.State, _ []feedback.Content) { s.Run.Tracking = feedback.Untracked }},
		{"a later dispatch", func(s *feedback.State, _ []feedback.Content) {
			s.Type("Something else.", start)
			number(s)
			claim(t, s, start).ID = "later"
		}},
	} {
		state, work, comments := objectedTo(t)
		discard(state)
		row.since(state, comments)
		if refuses(t, state.RestoreWork("d", start), row.cause); work.Outcome != feedback.Discarded {
			t.Errorf("%s: the refusal left %+v", row.cause, work)
		}
	}
	state, work, _ := objectedTo(t)
	work.Stage = feedback.Publishing
	discard(state)
	refuses(t, state.RestoreWork("", start), "not recorded")
}

func TestResendingTypedWordsIsNoEdit(t *testing.T) {
	state := sync(&feedback.State{}, start)
	state.Type("Use a map.", start).Attempts = 1
	if item := state.Type("Use a map.", start); item.Version != 1 || item.Attempts != 0 {
		t.Errorf("got %+v", item)
	}
}
