package ruletest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// timeline is an operator whose GitHub, store, agent and clock are the steps of a case.
type timeline struct {
	policy     *policy.Policy
	start, now time.Time
	pulls      []*pull
	// named finds a comment's pull request by the comment's name, which is its key.
	named  map[string]*pull
	pause  feedback.Pause
	lastID int64

	// dispatches and alerts are those since the last expectation.
	dispatches int
	alerts     []string
	log        []string
	// broken holds the failures of filters, guards and agents' conditions. They hold an item or a fix, so a test of a hold would pass by accident.
	broken []string
}

// pull is a pull request: what GitHub would say about it, and its run.
type pull struct {
	pr       feedback.PullRequest
	comments []feedback.Content
	checks   map[string]feedback.Check
	// stale is set while the run has yet to read a change.
	stale   bool
	state   *feedback.State
	decided *decide.Run
	// judged is about the fix that waits, if one does.
	judged judgement
}

func newTimeline(p *policy.Policy, start time.Time) *timeline {
	return &timeline{policy: p, start: start, now: start, named: map[string]*pull{}}
}

func (t *timeline) run(steps []*step) *Failure {
	for _, s := range steps {
		if err := t.apply(s); err != nil {
			return &Failure{Line: s.line, Mismatches: []string{err.Error()}, Trace: t.recentLog()}
		}
		t.tick()
		t.wait(s.Wait)
		if s.Expect != nil {
			if failure := t.expect(s.Expect, t.pull(s.Run)); failure != nil {
				return failure
			}
		}
	}
	return nil
}

// pull returns the pull request with an id, opening it if need be. No id stands for the first one.
func (t *timeline) pull(id string) *pull {
	ref, err := feedback.ParseRef(id)
	if err != nil && len(t.pulls) > 0 {
		return t.pulls[0]
	} else if err != nil {
		ref = defaultRun
	}
	for _, p := range t.pulls {
		if strings.EqualFold(p.pr.Repo, ref.Repo) && p.pr.Number == ref.Number {
			return p
		}
	}
	p := &pull{
		pr: feedback.PullRequest{
			NodeID: ref.String(), Repo: ref.Repo, Number: ref.Number, Author: actor(viewer, nil), Open: true,
			Branch: "feature", Base: "main", Head: t.newID(), Mergeable: feedback.Mergeable,
		},
		checks: map[string]feedback.Check{}, stale: true,
		state: &feedback.State{Run: feedback.Run{Key: int64(len(t.pulls) + 1), Tracking: feedback.Tracked}},
	}
	t.pulls = append(t.pulls, p)
	return p
}

func (t *timeline) newID() string {
	t.lastID++
	return strconv.FormatInt(t.lastID, 10)
}

// maxTicks bounds one wait. A longer one skips some ticks, evenly.
const maxTicks = 5000

// wait ticks on the policy's schedule, and once more at the end.
func (t *timeline) wait(length time.Duration) {
	for end := t.now.Add(length); t.now.Before(end); t.tick() {
		if next := t.policy.Schedule().Next(t.now.Add(length / maxTicks)); next.After(t.now) && next.Before(end) {
			t.now = next.In(t.start.Location())
		} else {
			t.now = end
		}
	}
}

func (t *timeline) tick() {
	states, usage := make([]*feedback.State, len(t.pulls)), feedback.Usage{UserPause: t.pause}
	for i, p := range t.pulls {
		t.sync(p)
		states[i] = p.state
		for _, d := range p.state.Dispatches {
			usage.Recent = append(usage.Recent, feedback.Use{Run: p.state.Run.Key, StartedAt: d.StartedAt, Stage: d.Stage, Outcome: d.Outcome})
		}
	}
	slices.SortStableFunc(usage.Recent, func(a, b feedback.Use) int { return a.StartedAt.Compare(b.StartedAt) })
	for i, decided := range decide.All(t.policy, states, usage, t.now) {
		p := t.pulls[i]
		p.decided = decided
		if decided.Announce(); decided.Admitted() {
			t.dispatch(p)
		}
		t.collect(p)
	}
}

func (t *timeline) sync(p *pull) {
	if p.stale || p.state.Run.MoreToTake {
		settings := t.policy.For(p.pr.Repo).ReviewFeedback
		p.state.Merge(feedback.Snapshot{PR: p.pr, Viewer: viewer, Items: p.comments}, feedback.Intake{Limit: settings.MaxItemsPerSync}, t.now)
		reading := feedback.CheckReading{Head: p.pr.Head, ReadAt: t.now}
		for _, name := range slices.Sorted(maps.Keys(p.checks)) {
			reading.Checks = append(reading.Checks, p.checks[name])
		}
		p.state.MergeChecks(reading, t.now)
		for i, item := range p.state.Items {
			item.ID = int64(i + 1)
		}
		p.stale = false
	}
	screen.Apply(t.policy, p.state, t.now)
}

func (t *timeline) dispatch(p *pull) {
	d := &feedback.Dispatch{ID: t.newID(), Base: p.pr.Head, Agent: p.decided.Choice.Agent}
	for _, item := range p.decided.Due() {
		d.Batch = append(d.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision})
	}
	for _, failure := range p.decided.Choice.Failures() {
		t.broken = append(t.broken, "the condition of the agent "+failure.Rule+" failed: "+failure.Error)
	}
	if p.state.Claim(d, t.now) == nil {
		t.dispatches++
	}
}

// collect takes a run's effects, as the store would.
func (t *timeline) collect(p *pull) {
	note := func(format string, args ...any) {
		t.log = append(t.log, fmt.Sprintf("+%-7s  %s  ", decide.Span(t.now.Sub(t.start)), p.state.Run.ID())+fmt.Sprintf(format, args...))
	}
	for _, change := range p.state.Effects.Changes {
		name := change.Item.Key
		if change.Item.Repair() {
			_, check := change.Item.RepairOf()
			name = strings.TrimSpace(string(change.Item.Source) + " " + check)
		}
		note("%s is %s: %s", name, change.Status, change.Reason)
		if change.Cause == feedback.CauseFilterFailed {
			t.broken = append(t.broken, name+": "+change.Reason)
		}
	}
	for _, alert := range p.state.Effects.Alerts {
		t.alerts = append(t.alerts, alert.Intent)
		note("alert %s: %s", alert.Intent, alert.Message)
	}
	p.state.Effects = feedback.Effects{}
}

func (t *timeline) recentLog() []string {
	const lines = 30
	return slices.Clone(t.log[max(len(t.log)-lines, 0):])
}

func (t *timeline) expect(want *stepExpectation, p *pull) *Failure {
	f, decided := &Failure{Line: want.line}, p.decided
	f.compareVerdict(want.Verdict, decided.Verdict, decided.Facts.Policy.Mode, decided.AutoWhen())
	f.compare("gate", want.Gate, gateOf(decided))
	for _, name := range slices.Sorted(maps.Keys(want.Statuses)) {
		status := "not read yet"
		if item := t.named[name].item(name); item != nil {
			status = string(item.Status)
		}
		f.compare("status of "+name, new(want.Statuses[name]), status)
	}
	if want.Dispatches != nil {
		f.compare("dispatches", new(strconv.Itoa(*want.Dispatches)), strconv.Itoa(t.dispatches))
	}
	f.compare("agent", want.Agent, cmp.Or(p.state.LastAgent(), none))
	f.compareGuards(want.Guards, p.judged)
	f.compareLists("alerts", want.Alerts, t.alerts)
	f.Mismatches = append(f.Mismatches, t.broken...)
	t.dispatches, t.alerts = 0, nil

	if len(f.Mismatches) > 0 {
		f.Trace = append(t.recentLog(), fmt.Sprintf("+%-7s  %s  %s: %s", decide.Span(t.now.Sub(t.start)), p.state.Run.ID(), decided.Verdict.Intent, decided.Reason()))
		f.traceRules(t.policy.RuleSet(), decided.Verdict, decided.AutoWhen(), &decided.Facts, t.now)
		f.traceGuards(p.judged)
	}
	return f.orNil()
}

func gateOf(decided *decide.Run) string {
	switch {
	case !decided.Wants:
		return none
	case decided.Refusal == nil:
		return decide.GateOpen
	case decided.Refusal.Limit == decide.NothingDue:
		return "retry"
	}
	return string(decided.Refusal.Limit)
}

func (p *pull) item(name string) *feedback.Item {
	if at := slices.IndexFunc(p.state.Items, func(item *feedback.Item) bool { return item.Key == name }); at >= 0 {
		return p.state.Items[at]
	}
	return nil
}
