package decide

import (
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// head plays what GitHub says about a pull request's head.
type head struct {
	t      *testing.T
	policy *policy.Policy
	state  *feedback.State
	pr     feedback.PullRequest
	items  []feedback.Content
	// age is how long ago the readings are made.
	age time.Duration
}

func newHead(t *testing.T, gitPR string) *head {
	t.Helper()
	p, err := policy.Parse([]byte("git_pr: {"+gitPR+"}"), "policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	state := run(1)
	state.Run.PR.Head, state.Run.PR.Base, state.Run.PR.Mergeable = "aaa", "main", feedback.Mergeable
	return &head{t: t, policy: p, state: state, pr: state.Run.PR}
}

// read syncs the pull request and its checks, and returns what a tick then alerts.
func (h *head) read(checks ...feedback.Check) []intents.Intent {
	h.t.Helper()
	h.state.Merge(feedback.Snapshot{PR: h.pr, Viewer: "me", Items: h.items}, feedback.Intake{Limit: 9}, ago(h.age))
	h.state.MergeChecks(feedback.CheckReading{Head: h.pr.Head, Checks: checks, ReadAt: now}, ago(h.age))
	screen.Apply(h.policy, h.state, now)
	return announce(h.t, h.policy, h.state)
}

// batch returns the sources of what would be dispatched now.
func (h *head) batch(want ...feedback.Source) {
	h.t.Helper()
	var got []feedback.Source
	if decided := one(h.policy, h.state, feedback.Usage{}); decided.Admitted() {
		for _, item := range decided.Due() {
			got = append(got, item.Source)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		h.t.Fatalf("would dispatch %v, want %v: %+v", got, want, h.state.Decision)
	}
}

func (h *head) comment(author string, age time.Duration) {
	h.items = append(h.items, feedback.Content{Key: author, Source: feedback.Inline, Author: feedback.Actor{Login: author}, Body: "Rename it.", PublishedAt: ago(age)})
}

func check(name, id string, state feedback.CheckState) feedback.Check {
	return feedback.Check{Name: name, ID: id, State: state, Job: 7, Details: "output of " + id}
}

const allAuto = "review_feedback: {mode: auto}, checks: {mode: auto}, conflicts: {mode: auto}"

func TestAFailedCheckIsOneItemPerHead(t *testing.T) {
	h := newHead(t, "checks: {mode: auto}")
	expect(t, h.read(check("unit", "1", feedback.Failing)), intents.CIFailed)
	h.batch()
	expect(t, h.read(check("unit", "2", feedback.Pending)))
	if item := h.state.Items[0]; item.Status != feedback.Ignored {
		t.Fatalf("during a rerun it is %s", item.Status)
	}
	expect(t, h.read(check("unit", "2", feedback.Failing)))
	if item := h.state.Items[0]; len(h.state.Items) != 1 || item.Status != feedback.New || item.Body != "output of 2" {
		t.Fatalf("after a second failure: %+v", item)
	}
	expect(t, h.read(check("unit", "3", feedback.Passing)))
	expect(t, h.read(check("unit", "4", feedback.Failing)), intents.CIFailed)
	h.pr.Head = "bbb"
	expect(t, h.read(check("unit", "5", feedback.Failing)), intents.CIFailed)
	if h.state.Items[0].Status != feedback.Ignored || h.state.Items[1].Status != feedback.New {
		t.Fatal("the newer commit did not supersede the older item")
	}
}

func TestSomeFailuresAreNotThisPullRequestsToFix(t *testing.T) {
	h := newHead(t, `review_feedback: {mode: auto}, checks: {mode: auto, ignore: ["Codecov/*", "e2e [linux]"]}`)
	onBase, bots := check("unit", "1", feedback.Failing), check("Bugbot", "2", feedback.Failing)
	onBase.FailsOnBase, bots.Reviewer = true, true
	expect(t, h.read(onBase, bots, check("codecov/patch/go", "3", feedback.Failing), check("e2e [linux]", "4", feedback.Failing)))
	h.batch()
	if got := one(h.policy, h.state, feedback.Usage{}).Facts.PR.FailingChecks; !slices.Equal(got, []string{"unit", "Bugbot"}) {
		t.Errorf("failing: %v", got)
	}
}

func TestFeedbackAndFailuresGoOutTogether(t *testing.T) {
	h := newHead(t, allAuto)
	h.pr.Mergeable = feedback.Conflicting
	h.comment("me", time.Second)
	expect(t, h.read(check("unit", "1", feedback.Failing)))
	h.batch()
	h.state.Items[0].WrittenAt = ago(time.Minute)
	h.batch(feedback.FailedCheck, feedback.Conflict, feedback.Inline)
}

func TestNeitherHidesTheOther(t *testing.T) {
	h := newHead(t, "review_feedback: {mode: auto}")
	h.comment("me", time.Minute)
	expect(t, h.read(check("unit", "1", feedback.Failing)), intents.CIFailed)
	h.batch(feedback.Inline)

	h = newHead(t, "review_feedback: {mode: auto}, checks: {mode: auto}")
	h.pr.Mergeable = feedback.Conflicting
	h.comment("stranger", time.Minute)
	expect(t, h.read(check("unit", "1", feedback.Failing)), intents.MergeConflict, intents.EscalateGuidance)
	h.batch(feedback.FailedCheck)
}

func TestAnUnknownMergeabilityChangesNothing(t *testing.T) {
	h := newHead(t, "")
	h.pr.Mergeable = ""
	expect(t, h.read())
	h.pr.Mergeable = feedback.Conflicting
	expect(t, h.read(), intents.MergeConflict)
	for _, c := range []struct {
		mergeable string
		want      feedback.Status
	}{{"", feedback.New}, {feedback.Mergeable, feedback.Ignored}} {
		h.pr.Mergeable = c.mergeable
		if expect(t, h.read()); h.state.Items[0].Status != c.want {
			t.Errorf("at %q the conflict is %s", c.mergeable, h.state.Items[0].Status)
		}
	}
}

func TestTheWaitForAReviewBotIsBounded(t *testing.T) {
	reviewing := feedback.Check{Name: "CodeRabbit", ID: "1", State: feedback.Pending, Reviewer: true}
	for age, want := range map[time.Duration][]feedback.Source{9 * time.Minute: nil, 10 * time.Minute: {feedback.Inline}} {
		h := newHead(t, allAuto)
		h.age = age
		h.comment("me", time.Hour)
		h.read(reviewing)
		h.age = 0
		h.read(reviewing)
		h.batch(want...)
	}
}

func TestAJobIsRunAgainOnceBeforeTheAgentGetsIt(t *testing.T) {
	h := newHead(t, "review_feedback: {mode: auto}, checks: {mode: auto, rerun_once: true}")
	h.read(check("unit", "1", feedback.Failing), check("lint", "2", feedback.Pending))
	if len(h.state.Effects.Writes) != 0 {
		t.Fatal("asked for a rerun while the workflow runs")
	}
	for _, id := range []string{"1", "1"} {
		h.read(check("unit", id, feedback.Failing))
		h.batch()
	}
	h.read(check("unit", "3", feedback.Failing))
	if h.batch(feedback.FailedCheck); len(h.state.Effects.Writes) != 1 {
		t.Errorf("asked for %d reruns", len(h.state.Effects.Writes))
	}
}

func TestReadyToMergeAlertsOncePerHead(t *testing.T) {
	h, green := newHead(t, ""), check("unit", "1", feedback.Passing)
	expect(t, h.read(green))
	h.pr.Approved, h.pr.Draft = true, true
	expect(t, h.read(green))
	h.pr.Draft = false
	expect(t, h.read(green, check("lint", "2", feedback.Pending)))
	expect(t, h.read(green), intents.ReadyToMerge)
	expect(t, h.read(check("unit", "3", feedback.Pending)))
	expect(t, h.read(green))

	h.pr.Head = "bbb"
	expect(t, h.read())
	h.pr.Head, h.age = "ccc", 2*time.Minute
	expect(t, h.read(), intents.ReadyToMerge)
}

func TestTheHeadBeforeOurPushIsNotReady(t *testing.T) {
	h := newHead(t, "")
	h.pr.Approved = true
	h.state.Dispatches = []*feedback.Dispatch{{Stage: feedback.Settled, Outcome: feedback.Completed, Base: "aaa", Commit: "bbb", Result: &feedback.Result{}, SettledAt: now}}
	expect(t, h.read(check("unit", "1", feedback.Passing)))
}
