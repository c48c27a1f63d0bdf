package replay_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/trial/replay"
)

const assist = "{}"

func auto(settings string) string {
	return "git_pr: {review_feedback: {mode: auto, " + settings + "}}\n"
}

// expect checks the dispatches in fact and replayed, and the differences as "was would [items]".
func expect(t *testing.T, report replay.Report, was, would int, differences ...string) {
	t.Helper()
	var got []string
	for _, batch := range report.Differences {
		got = append(got, fmt.Sprint(batch.Was, " ", batch.Would, " ", batch.Items))
	}
	if report.Dispatches != (replay.Pair{Was: was, Would: would}) || !slices.Equal(got, differences) {
		t.Errorf("got %+v and %q, want %d, %d and %q", report.Dispatches, got, was, would, differences)
	}
}

func TestABatchThatWaitedInAssistModeIsOneDispatch(t *testing.T) {
	p := newPast(t, assist, 1)
	p.comment(1, reviewer, "a")
	p.wait(10 * time.Second)
	p.comment(1, reviewer, "b")
	p.comment(1, stranger, "c")
	for i := range 5 { // Each is another decision on the same batch.
		p.wait(10 * time.Minute)
		p.states[0].Run.PR.Title = fmt.Sprint(i)
	}
	later := p.now
	p.comment(1, bot, "d")
	p.wait(time.Minute)

	report := p.replay(auto(""))
	expect(t, report, 0, 2, "alerted dispatched [1 2]", "alerted dispatched [4]")
	if len(report.Held) != 1 || !strings.Contains(report.Held[0].Reason, "stranger has no write permission") {
		t.Errorf("held: %+v", report.Held)
	}
	expect(t, p.replaySince(auto(""), later), 0, 1, "alerted dispatched [4]")
	expect(t, p.replay(auto("quiet_period: 0s")), 0, 3, "alerted dispatched [1]", "alerted dispatched [2]", "alerted dispatched [4]")
	expect(t, p.replay(auto("trusted_authors: stranger")), 0, 2, "alerted dispatched [1 2]", "held dispatched [3]", "alerted dispatched [4]")
	expect(t, p.replay(auto("max_dispatches_per_day: 1")), 0, 1, "alerted dispatched [1 2]", "alerted blocked [4]")
	expect(t, p.replay(auto("")+"filters: [{name: people, when: not item.bot, action: hold}]"), 0, 1, "alerted held [1]", "alerted held [2]", "alerted dispatched [4]")
	expect(t, p.replay(auto("")+"operator: {llm: {mode: auto, model: m}}"), 0, 2, "alerted dispatched [1 2]", "alerted dispatched [4]")
}

func TestAutoWhenFollowsTheLabelsAndTheClockOfThePast(t *testing.T) {
	p := newPast(t, assist, 2)
	p.states[1].Run.PR.Labels = []string{"autofix"}
	p.comment(1, reviewer, "a")
	p.comment(2, reviewer, "b")
	p.wait(2 * time.Hour)
	expect(t, p.replay(auto(`auto_when: '"autofix" in pr.labels'`)), 0, 1, "alerted dispatched [2]")
	expect(t, p.replay(auto(`auto_when: 'hour("UTC") == 10 && pr.number == 1'`)), 0, 1, "alerted dispatched [1]")
}

func TestWhatAFilterIgnoredComesBackWithoutIt(t *testing.T) {
	p := newPast(t, auto("")+"filters: [{name: bots, when: item.bot, action: ignore}]", 1)
	p.wait(time.Minute)
	p.comment(1, bot, "a")
	p.wait(time.Minute)
	expect(t, p.replay(auto("")), 0, 1, "ignored dispatched [1]")
}

func TestALongerQuietPeriodJoinsBatchesThatWereDispatched(t *testing.T) {
	p := newPast(t, auto(""), 1)
	for _, body := range []string{"a", "b", "c"} {
		p.comment(1, reviewer, body)
		p.wait(3 * time.Minute)
	}
	p.wait(10 * time.Minute)
	expect(t, p.replay(auto("quiet_period: 5m")), 3, 1)
	expect(t, p.replay(assist), 3, 0, "dispatched alerted [1]", "dispatched alerted [2]", "dispatched alerted [3]")
}

func TestWhatEndedFirstIsNotDispatched(t *testing.T) {
	p := newPast(t, assist, 3)
	for run := range int64(3) {
		p.comment(run+1, reviewer, "a")
	}
	p.wait(time.Minute)
	p.comments[1][0].Resolved, p.ended[2] = true, p.now
	p.claim(p.states[2], p.states[2].Items, true)
	p.wait(20 * time.Minute)
	expect(t, p.replay(auto("quiet_period: 5m")), 0, 0, "alerted waiting [1]", "alerted waiting [2]", "alerted waiting [3]")
}

func TestRunsShareTheCapAndPeopleGoFirst(t *testing.T) {
	p := newPast(t, assist, 3)
	p.comment(1, bot, "a")
	p.comment(2, reviewer, "b")
	p.comment(3, bot, "c")
	p.wait(30 * time.Minute)
	report := p.replay(auto("dispatch_interval: 10m"))
	expect(t, report, 0, 3, "alerted dispatched [2]", "alerted dispatched [1]", "alerted dispatched [3]")
	if report.Delayed != 2 || report.LongestDelaySeconds != 20*60 {
		t.Errorf("%d delayed, by %v s at most", report.Delayed, report.LongestDelaySeconds)
	}
	expect(t, p.replay(auto("auto_dispatch_cap_per_interval: 0")), 0, 0, "alerted blocked [1]", "alerted blocked [2]", "alerted blocked [3]")
}

func TestRoundsRunOut(t *testing.T) {
	p := newPast(t, assist, 1)
	for _, body := range []string{"a", "b"} {
		p.comment(1, bot, body)
		p.wait(10 * time.Minute)
	}
	expect(t, p.replay(auto("max_rounds: 1")), 0, 1, "alerted dispatched [1]", "alerted blocked [2]")
}

func TestARuleOnTheHourPostpones(t *testing.T) {
	p := newPast(t, auto(""), 1)
	p.comment(1, reviewer, "a")
	p.wait(2 * time.Minute)
	later := auto("") + `rules: [{name: early, when: 'hour("UTC") < 11', intent: noop}]`
	expect(t, p.replay(later), 1, 0, "dispatched deferred [1]")
	p.now = p.now.Add(3 * time.Hour)
	report := p.replay(later)
	if expect(t, report, 1, 1, "dispatched postponed [1]"); !report.Differences[0].At.Equal(monday.Add(2 * time.Hour)) {
		t.Errorf("dispatched at %v", report.Differences[0].At)
	}
}

func TestConditionsReadWholeTextsUnlessTheyAreGone(t *testing.T) {
	const filter = `filters: [{name: secrets, when: 'item.body contains "secret"', action: hold}]`
	p := newPast(t, assist, 1)
	p.comment(1, reviewer, strings.Repeat("a", 5000)+" secret")
	p.wait(time.Minute)
	expect(t, p.replay(filter), 0, 0, "alerted held [1]")
	expect(t, p.replay(strings.Replace(filter, "item.body", "string(item)", 1)), 0, 0, "alerted held [1]")

	p.comments[1][0].Body = "short"
	p.wait(time.Minute)
	report := p.replay(filter)
	if expect(t, report, 0, 0); report.Uncertain != 1 || !strings.Contains(fmt.Sprint(report.Unknown), "The outcome of 1 item") {
		t.Errorf("unknown: %q", report.Unknown)
	}
}

func TestConditionsReadTheTicket(t *testing.T) {
	p := newPast(t, assist, 2)
	p.states[0].Run.PR.Title = "ABC-1: add a cache"
	p.comment(1, reviewer, "a")
	p.comment(2, reviewer, "b")
	p.wait(time.Minute)
	expect(t, p.replay(`filters: [{name: f, when: 'run.ticket == ""', action: hold}]`), 0, 0, "alerted held [2]")
}

func TestABacklogKeepsItsOrderThroughManyDecisions(t *testing.T) {
	p := newPast(t, assist, 3)
	for i := range 30 {
		if i < 3 {
			p.comment(int64(3-i), reviewer, "a")
		}
		p.states[i%2].Run.PR.Title = fmt.Sprint(i)
		p.wait(10 * time.Second)
	}
	p.wait(30 * time.Minute)
	expect(t, p.replay(auto("dispatch_interval: 10m")), 0, 3, "alerted dispatched [1]", "alerted dispatched [2]", "alerted dispatched [3]")
}

func TestItSaysWhereItsKnowledgeEnds(t *testing.T) {
	p := newPast(t, assist, 1)
	p.wait(time.Minute)
	for text, want := range map[string]bool{auto("publish: ask"): true, auto(""): false} {
		report := p.replaySince(text, monday.Add(-time.Hour))
		if strings.Contains(fmt.Sprint(report.Unknown), "publish: ask") != want || !report.Begins.Equal(monday) {
			t.Errorf("%s: begins %v, unknown: %q", text, report.Begins, report.Unknown)
		}
	}
}

func TestAnotherAttemptIsNoDifference(t *testing.T) {
	p := newPast(t, auto(""), 1)
	p.fails = true
	p.comment(1, reviewer, "a")
	p.wait(10 * time.Minute)
	expect(t, p.replay(auto("")), 1, 1)

	p.check(p.states[0].Approve(p.states[0].Items[0], "", p.now))
	p.wait(10 * time.Minute)
	expect(t, p.replay(auto("")), 2, 2)
}

func TestTheSamePolicyMakesNoDifference(t *testing.T) {
	const own = `filters: [{name: f, when: 'item.bot && item.body endsWith "7"', action: ignore}]
rules: [{name: r, when: 'feedback.new > 0 && now().Minute() in 10..14', intent: noop}]`
	for seed := range uint64(4) {
		for _, text := range []string{assist, own, auto(""), auto("max_rounds: 2, dispatch_interval: 2m") + own} {
			p, random := newPast(t, text, 3), rand.New(rand.NewPCG(seed, 1))
			for step := range 40 {
				run := random.Int64N(3) + 1
				state, comments := p.states[run-1], p.comments[run]
				switch choice := random.IntN(10); {
				case choice < 6 || len(state.Items) == 0:
					p.comment(run, []feedback.Actor{reviewer, stranger, bot, bot}[random.IntN(4)], fmt.Sprint(step))
				case choice == 6:
					comments[random.IntN(len(comments))].Resolved = true
				case choice == 7:
					comments[random.IntN(len(comments))].Body = fmt.Sprint("edit ", step)
				case choice == 8 && len(state.With(feedback.Held)) > 0:
					p.check(state.Approve(state.With(feedback.Held)[0], "", p.now))
				case state.Unsettled() == nil && len(state.With(feedback.New)) > 0:
					p.claim(state, state.With(feedback.New), true)
				}
				p.wait(time.Duration(1+random.IntN(6)) * 10 * time.Second)
			}
			if report := p.replay(text); len(report.Differences) > 0 || report.Dispatches.Was != report.Dispatches.Would || report.Decisions < 20 {
				t.Errorf("seed %d, %s: %+v in %d decisions, %+v", seed, text, report.Dispatches, report.Decisions, report.Differences)
			}
		}
	}
}
