package decide

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// loop plays ticks that decide only what an agenda has due.
type loop struct {
	agenda   Agenda
	policy   *policy.Policy
	now      time.Time
	usage    feedback.Usage
	states   []*feedback.State
	versions map[int64]int64
}

func (l *loop) due() (due []*feedback.State) {
	var watched []feedback.RunVersion
	for _, state := range l.states {
		watched = append(watched, feedback.RunVersion{Key: state.Run.Key, Version: l.versions[state.Run.Key]})
	}
	for _, key := range l.agenda.Due(l.policy, watched, l.usage, l.now) {
		due = append(due, l.states[key])
	}
	return due
}

// tick has the full pass as its oracle: that must find nothing to do on a run at rest, and gate the others alike.
func (l *loop) tick(t rapid.TB) (decided int) {
	due := l.due()
	for _, state := range l.states {
		if !state.NeedsScreening(screen.For(l.policy, state, l.now).Judge) {
			continue
		}
		if !slices.Contains(due, state) {
			t.Fatalf("run %d rests, but needs screening", state.Run.Key)
		}
		screen.Apply(l.policy, state, l.now)
		l.versions[state.Run.Key]++
	}
	round := ApplyRules(l.policy, due, l.usage, l.now).Gate(nil, nil)
	for _, full := range All(l.policy, l.states, l.usage, l.now) {
		if at := slices.Index(due, full.State); at >= 0 {
			if got, want := round.Runs[at].decision(), full.decision(); got.Digest != want.Digest {
				t.Fatalf("decided %+v, and the full pass %+v", got, want)
			}
		} else if full.Changed() || full.HasNews() || full.Wants || full.Blocked() != nil || len(full.Verdict.Failures()) > 0 {
			t.Fatalf("run %d rests at %+v, but the full pass has %+v", full.State.Run.Key, full.State.Decision, full.decision())
		}
	}
	l.agenda.Rest(round, func(*feedback.State) bool { return false })
	for _, run := range round.Runs {
		if run.Changed() || run.HasNews() {
			run.Announce()
			if err := run.Store(); err != nil {
				t.Fatal(err)
			}
			l.versions[run.State.Run.Key]++
		}
	}
	return len(due)
}

func (l *loop) add(state *feedback.State, content feedback.Content) {
	item := &feedback.Item{ID: int64(len(state.Items) + 1), Content: content, Status: feedback.New, WrittenAt: l.now, SeenAt: l.now}
	state.Items = append(state.Items, item)
}

// changes are what can happen to one run. Each takes a span for whatever lasts.
func (l *loop) changes() map[string]func(*feedback.State, time.Duration) {
	dispatch := func(s *feedback.State, d *feedback.Dispatch) {
		if s.Unsettled() == nil {
			s.Dispatches = append(s.Dispatches, d)
			l.usage.Recent = append(l.usage.Recent, feedback.Use{Run: s.Run.Key, StartedAt: l.now, Stage: feedback.Settled, Outcome: feedback.Completed, CostUSD: 1})
		}
	}
	return map[string]func(*feedback.State, time.Duration){
		"comment": func(s *feedback.State, _ time.Duration) {
			l.add(s, feedback.Content{Source: feedback.Inline, Author: feedback.Actor{Login: "reviewer", CanWrite: true}})
		},
		"retry": func(s *feedback.State, span time.Duration) {
			for _, item := range s.Items {
				item.RetryAt = l.now.Add(span)
			}
		},
		"pause": func(s *feedback.State, span time.Duration) {
			s.Run.Pause = feedback.Pause{Reason: "mine", Until: l.now.Add(span)}
		},
		"bot": func(s *feedback.State, _ time.Duration) { s.Run.HeadStatus.ReviewingSince = l.now },
		"new head": func(s *feedback.State, _ time.Duration) {
			s.Items, s.Run.HeadStatus = nil, feedback.HeadStatus{Since: l.now, ReadAt: l.now}
		},
		"failed check": func(s *feedback.State, _ time.Duration) {
			s.Run.HeadStatus.ReadAt, s.Run.HeadStatus.Checks = l.now, []feedback.Check{{Name: "unit", ID: "1", Job: 1, State: feedback.Failing}}
			l.add(s, feedback.Content{Source: feedback.FailedCheck, Key: "check::unit"})
		},
		"push": func(s *feedback.State, _ time.Duration) {
			result := &feedback.Result{}
			dispatch(s, &feedback.Dispatch{Stage: feedback.Settled, Outcome: feedback.Completed, Commit: "fix", Result: result, SettledAt: l.now})
		},
		"stuck": func(s *feedback.State, _ time.Duration) {
			dispatch(s, &feedback.Dispatch{Stage: feedback.Publishing, Stuck: feedback.Obstacle{Reason: "no network"}, StuckSince: l.now})
		},
		"obstacle": func(s *feedback.State, span time.Duration) {
			s.Run.Obstacle, s.Run.RetryAt = feedback.Obstacle{Reason: "dirty"}, l.now.Add(span)
		},
		"label":  func(s *feedback.State, _ time.Duration) { s.Run.PR.Labels = []string{"autofix"}[len(s.Run.PR.Labels):] },
		"settle": func(s *feedback.State, _ time.Duration) { s.Dispatches = nil },
	}
}

func TestATickThatLeavesRunsAtRestDoesWhatTheFullPassDoes(t *testing.T) {
	var policies []*policy.Policy
	for _, mode := range []string{"assist", "auto"} {
		for _, rest := range []string{
			"", "", "agent: {daily_budget_usd: 2}",
			"rules: [{name: hold, when: feedback.new > 1, intent: noop}]",
			`rules: [{name: late, when: 'feedback.waited_for > duration("5m")', intent: escalate_guidance}]`,
			`rules: [{name: says, when: feedback.new > 0, intent: noop, reason: "for {feedback.quiet_for}"}]`,
			`filters: [{name: night, when: 'hour("UTC") > 9', action: hold}]`,
			`repos: [{repo: "*", review_feedback: {auto_when: 'hour("UTC") % 2 == 0'}}]`,
			`repos: [{repo: "*", review_feedback: {auto_when: 'pr.green || "autofix" in pr.labels'}}]`,
		} {
			text := fmt.Sprintf("git_pr: {checks: {mode: auto, rerun_once: true}, review_feedback: {mode: %s, quiet_period: 1m, max_dispatches_per_day: 2}}\n%s", mode, rest)
			p, err := policy.Parse([]byte(text), "")
			if err != nil {
				t.Fatal(err)
			}
			policies = append(policies, p)
		}
	}
	spans := rapid.SampledFrom([]time.Duration{59 * time.Second, time.Second, time.Minute, 2 * time.Minute, 9 * time.Minute, time.Hour, day, -3 * time.Minute})
	anyPolicy := rapid.IntRange(0, len(policies)-1)
	rapid.Check(t, func(t *rapid.T) {
		l := &loop{policy: policies[anyPolicy.Draw(t, "policy")], now: now, versions: map[int64]int64{}}
		for key := range int64(2) {
			state := run(key)
			state.Run.PR.Approved, state.Run.PR.Mergeable = true, feedback.Mergeable
			state.Run.HeadStatus = feedback.HeadStatus{Since: now, ReadAt: now}
			l.states = append(l.states, state)
		}
		actions := map[string]func(*rapid.T){
			"policy": func(t *rapid.T) { l.policy = policies[anyPolicy.Draw(t, "policy")] },
			"pause all": func(t *rapid.T) {
				l.usage.UserPause = feedback.Pause{Reason: "lunch", Until: l.now.Add(spans.Draw(t, "for"))}
			},
			"trickle": func(*rapid.T) {
				for range 7 {
					l.changes()["comment"](l.states[0], 0)
					l.versions[0]++
					l.now = l.now.Add(50 * time.Second)
				}
			},
			"": func(t *rapid.T) {
				for range rapid.IntRange(1, 4).Draw(t, "ticks") {
					for range 3 { // A run comes to rest once its screening and its decision are stored.
						l.tick(t)
					}
					l.now = l.now.Add(spans.Draw(t, "wait"))
					l.tick(t)
				}
			},
		}
		for name, change := range l.changes() {
			actions[name] = func(t *rapid.T) {
				key := rapid.Int64Range(0, 1).Draw(t, "run")
				change(l.states[key], spans.Draw(t, "for"))
				l.versions[key]++
			}
		}
		t.Repeat(actions)
	})
}

func TestOnlyARunThatChangedOrReachedItsDeadlineIsDecided(t *testing.T) {
	l := &loop{policy: parse(t, "quiet_period: 1m", ""), now: now, versions: map[int64]int64{}, states: []*feedback.State{run(0), run(1), run(2)}}
	decided := []int{l.tick(t), l.tick(t), l.tick(t)}
	l.changes()["comment"](l.states[1], 0)
	l.versions[1]++
	for _, wait := range []time.Duration{0, 0, 59 * time.Second, time.Second} {
		l.now = l.now.Add(wait)
		decided = append(decided, l.tick(t))
	}
	if want := []int{3, 3, 0, 1, 1, 0, 1}; !slices.Equal(decided, want) {
		t.Errorf("runs decided by tick: %v, want %v", decided, want)
	}
}
