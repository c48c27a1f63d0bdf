package page

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
)

var (
	failedTest = []feedback.Check{{Name: "test", ID: "1", State: feedback.Failing, Details: "FAIL"}}
	byStranger = feedback.Content{
		Key: "a", Source: feedback.Inline, Author: feedback.Actor{Login: "stranger"}, Body: "Change it.", Path: "cart.py", Line: 2, DiffHunk: "@@ -1 +1 @@\n+total = 0",
	}
)

func (s *stored) lacks(path string, parts ...string) {
	s.Helper()
	body := s.shows(path)
	for _, part := range parts {
		if strings.Contains(body, part) {
			s.Errorf("%s has %q:\n%s", path, part, body)
		}
	}
}

func (s *stored) change(id string, change func(*feedback.State)) {
	found, err := s.core.FindRun(s.Context(), id)
	s.check(err)
	s.check(s.core.Store.Update(s.Context(), found.Run.Key, func(state *feedback.State) error {
		change(state)
		return nil
	}))
}

// ask has an agent's question wait until the test ends.
func (s *stored) ask(question questions.Question) {
	asked := make(chan struct{})
	server, err := questions.Listen(questions.Config{
		Home: s.core.Home, Secrets: s.core.Secrets, Log: slog.New(slog.DiscardHandler),
		Wait: func(questions.Question) time.Duration { return time.Hour }, Asked: func(context.Context, questions.Question) { close(asked) },
	})
	s.check(err)
	s.Cleanup(func() { s.check(server.Close()) })
	go func() { _, _ = questions.Client{Home: s.core.Home}.Ask(s.Context(), question) }()
	<-asked
}

func TestARunNeedsSeveralThingsAndEachGoesWithItsCause(t *testing.T) {
	s := newStored(t, "git_pr: {review_feedback: {mode: auto}}")
	s.add(feedback.PullRequest{Title: "Sum the cart"}, failedTest, byStranger)
	overview := s.shows("/", "<title>(2) ", ">Checks failed<", "git_pr.checks.mode is assist", "Dispatch 1 item")
	_, held, _ := strings.Cut(overview, ">Held<")
	for _, part := range []string{"Sum the cart", "total = 0", "Should the agent act on this?"} {
		if card, _, _ := strings.Cut(held, "</article>"); !strings.Contains(card, part) {
			t.Errorf("the card lacks %q:\n%s", part, card)
		}
	}
	s.shows("/api/runs/acme/api/1", `"cause":"mode","reason":"1 check failed: test; git_pr.checks.mode is assist`)

	_, err := s.core.Ignore(t.Context(), []core.Seen{{ID: 1}})
	s.check(err)
	s.shows("/runs/acme/api/1", "not asked: git_pr.checks.mode is assist", `<a href="#dispatch">Press Dispatch`)

	// No decision follows this claim.
	s.change("acme/api#1", func(state *feedback.State) {
		check := state.With(feedback.New)[0]
		s.check(state.Claim(&feedback.Dispatch{ID: "work", Batch: []feedback.BatchItem{{Item: check.ID, Revision: check.Revision}}}, s.now))
	})
	s.shows("/", "Nothing needs you", "agent at work")
}

func TestNeedsComeByUrgencyEachWithItsNextStep(t *testing.T) {
	s := newStored(t)
	s.add(feedback.PullRequest{Mergeable: feedback.Mergeable, Approved: true}, []feedback.Check{{Name: "lint", ID: "2", State: feedback.Passing}})
	s.add(feedback.PullRequest{}, failedTest, byStranger)
	_, err := s.core.Pause(t.Context(), nil, 0)
	s.check(err)
	_, err = s.core.Store.RaiseAlert(t.Context(), "any", feedback.Alert{Message: "the token has expired"})
	s.check(err)
	s.ask(questions.Question{Kind: questions.Feedback, Text: "Right?"})
	status, err := view.ReadStatus(t.Context(), s.core)
	s.check(err)
	var got []string
	for _, need := range status.Needs {
		words := strings.Fields(need.Next)
		got = append(got, need.Kind+": "+strings.Join(words[:min(len(words), 2)], " "))
	}
	want := "question: reviewloop answer, problem: reviewloop doctor, pause: reviewloop resume, held: reviewloop review, ci_failed: reviewloop fix, ready_to_merge: https://example.com/pull"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
}

func TestARefusedActionIsNotOffered(t *testing.T) {
	s := newStored(t)
	s.add(feedback.PullRequest{}, failedTest)
	const run = "/runs/acme/api/1"
	_, err := s.core.Pause(t.Context(), nil, 0)
	s.check(err)
	for _, path := range []string{"/", run} {
		s.shows(path, "Paused · ", ">All paused<", "No dispatch can start, since all dispatch is paused: you paused it; press Resume all first")
		s.lacks(path, "/dispatch", "<button>Send<", "reviewloop resume", "waits for your word")
	}
	s.check(s.core.Resume(t.Context(), nil))
	s.shows(run, "/dispatch", "<button>Send<")
	s.change("acme/api#1", func(state *feedback.State) { state.Run.Pause = feedback.Pause{Reason: "you paused it"} })
	for _, path := range []string{"/", run} {
		s.shows(path, "press Resume first", `action="/api`+run+`/resume"`)
	}
	s.change("acme/api#1", func(state *feedback.State) { state.Run.Pause = feedback.Pause{} })

	s.change("acme/api#1", func(state *feedback.State) { state.Run.Tracking = feedback.Untracked })
	s.shows(run, "reviewloop track acme/api#1")
	s.lacks(run, "/dispatch", "/iterate", "/pause")
}

func TestAMissingAgentIsNamedEvenWhileAllAreBusy(t *testing.T) {
	s := newStored(t, "agent: {max_concurrent: 1}")
	s.add(feedback.PullRequest{}, failedTest)
	s.add(feedback.PullRequest{}, failedTest)
	s.change("acme/api#1", func(state *feedback.State) {
		check := state.Items[0]
		s.check(state.Claim(&feedback.Dispatch{ID: "work", Batch: []feedback.BatchItem{{Item: check.ID, Revision: check.Revision}}}, s.now))
	})
	s.shows("/runs/acme/api/2", "/dispatch")
	s.check(os.Remove(filepath.Join(s.home, "claude")))
	s.shows("/runs/acme/api/2", "is not on PATH")
	s.lacks("/runs/acme/api/2", "/dispatch")
}

func TestAUsedBudgetStartsNothing(t *testing.T) {
	s := newStored(t, "git_pr: {review_feedback: {mode: auto}}", "agent: {daily_budget_usd: 2}")
	s.add(feedback.PullRequest{}, failedTest)
	s.change("acme/api#1", func(state *feedback.State) {
		work := &feedback.Dispatch{ID: "work", Batch: []feedback.BatchItem{{Item: state.Items[0].ID, Revision: state.Items[0].Revision}}}
		s.check(state.Claim(work, s.now))
		work.Stage, work.Result = feedback.Awaiting, &feedback.Result{CostUSD: 2.5}
	})
	s.shows("/", "budget used up: nothing starts")
	s.shows("/runs/acme/api/1", "It cannot be sent back, since the agents have used up")
	s.lacks("/runs/acme/api/1", "<button>Send back", "Resume all", "It can be sent once")
}

func withDeclinedCheck(t *testing.T) *stored {
	s := newStored(t)
	s.add(feedback.PullRequest{}, failedTest)
	s.change("acme/api#1", func(state *feedback.State) {
		check := state.Items[0]
		s.check(state.Claim(&feedback.Dispatch{ID: "work", Batch: []feedback.BatchItem{{Item: check.ID, Revision: check.Revision}}}, s.now))
		state.Unsettled().Result = &feedback.Result{Report: &feedback.Report{Items: []feedback.Claim{{ID: check.ID, Outcome: feedback.ClaimDeclined, Reply: "It is flaky."}}}}
		state.Settle(feedback.Ending{Outcome: feedback.Completed}, feedback.Retry{}, s.now)
	})
	s.check(s.core.Reconsider(t.Context()))
	s.shows("/", "<title>(1) ", "the check test still fails, and the agent declined")
	return s
}

func TestADeclinedRepairNeedsNobodyOnceThePolicyLeavesItOut(t *testing.T) {
	for _, checks := range []string{"{ignore: [test]}", "{mode: 'off'}"} {
		s := withDeclinedCheck(t)
		s.open("git_pr: {checks: " + checks + "}")
		s.check(s.core.Reconsider(t.Context()))
		s.shows("/", "Nothing needs you")
	}
}

func TestARepairThatTheAgentDeclinedNeedsThePersonWhileItIsRed(t *testing.T) {
	s := withDeclinedCheck(t)
	s.change("acme/api#1", func(state *feedback.State) {
		state.MergeChecks(feedback.CheckReading{Head: "abc", Checks: []feedback.Check{{Name: "test", ID: "2", State: feedback.Passing}}, ReadAt: s.now}, s.now)
	})
	s.check(s.core.Reconsider(t.Context()))
	s.shows("/", "Nothing needs you")
}

func TestAnOrderThatWouldBeRefusedIsNotSuggested(t *testing.T) {
	s := newStored(t)
	s.add(feedback.PullRequest{}, failedTest)
	s.change("acme/api#1", func(state *feedback.State) { state.Run.PR.Author = feedback.Actor{Login: "stranger"} })
	s.check(s.core.Reconsider(t.Context()))
	s.shows("/api/overview", "stranger, is not trusted", `"next":"reviewloop explain acme/api#1`)
	s.lacks("/api/overview", "reviewloop fix")
	s.add(feedback.PullRequest{Merged: true}, nil)
	s.lacks("/runs/acme/api/2", "reopen it")
}

func TestOnlyALimitAsksForADispatch(t *testing.T) {
	limited := newStored(t, "git_pr: {review_feedback: {mode: auto, max_dispatches_per_day: 0}, checks: {mode: auto}}")
	limited.add(feedback.PullRequest{}, failedTest)
	limited.shows("/", ">Blocked<", "Dispatch 1 item")
	limited.shows("/runs/acme/api/1", "Press Dispatch")

	s := newStored(t, "git_pr: {review_feedback: {mode: auto}, checks: {mode: auto}}")
	s.add(feedback.PullRequest{}, failedTest)
	s.change("acme/api#1", func(state *feedback.State) {
		state.Run.Obstacle, state.Run.RetryAt = feedback.Obstacle{Reason: "the agent is missing"}, s.now.Add(time.Hour)
	})
	s.check(s.core.Reconsider(t.Context()))
	s.shows("/", ">Blocked<", "the agent is missing", "Open the run")
	s.lacks("/runs/acme/api/1", "Press Dispatch")
}

func TestAPausedAgentIsResumedFromItsRun(t *testing.T) {
	s := newStored(t, "agents: [{name: quick, when: 'true'}]")
	s.add(feedback.PullRequest{}, failedTest)
	s.lacks("/runs/acme/api/1", "Resume all")
	s.check(s.core.Store.SetAgentPause(t.Context(), "quick", feedback.Pause{Reason: "it is at its limit"}))
	s.shows("/runs/acme/api/1", "press Resume all first", `action="/api/resume"`, `href="#resume-all"`, "<button>Send<")
}

func TestTheRunWhoseAgentAsksComesFirstWithItsCode(t *testing.T) {
	s := newStored(t)
	s.add(feedback.PullRequest{}, failedTest, byStranger)
	s.add(feedback.PullRequest{Title: "Sum the cart"}, nil, byStranger)
	s.change("acme/api#2", func(state *feedback.State) {
		item := state.Items[0]
		s.check(state.Approve(item, "", s.now))
		s.check(state.Claim(&feedback.Dispatch{ID: "work", Batch: []feedback.BatchItem{{Item: item.ID, Revision: item.Revision}}}, s.now))
	})
	s.ask(questions.Question{Kind: questions.Feedback, Run: "ACME/api#2", Text: "Is **zero** right?"})

	overview := s.shows("/", "<title>(3) ")
	_, first, _ := strings.Cut(overview, "<article")
	first, _, _ = strings.Cut(first, "</article>")
	for _, part := range []string{">Question<", "Sum the cart", "Is <strong>zero</strong> right?", "total = 0", "wants your word"} {
		if !strings.Contains(first, part) {
			t.Errorf("the first card lacks %q:\n%s", part, first)
		}
	}
	if strings.Index(overview, `id="run-acme/api#2"`) > strings.Index(overview, `id="run-acme/api#1"`) {
		t.Error("the run whose agent asks is not listed first")
	}
	status, err := view.ReadStatus(t.Context(), s.core)
	if s.check(err); !status.Runs[1].NeedsYou {
		t.Error("status says that the run needs nobody")
	}
	s.shows("/?q=cart", `<span class="pill">1 of 2</span>`)
}
