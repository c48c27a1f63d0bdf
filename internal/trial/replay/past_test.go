package replay_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/trial/replay"
	"github.com/reviewloop/reviewloop/policy"
)

var (
	monday   = time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC)
	reviewer = feedback.Actor{Login: "reviewer", CanWrite: true}
	stranger = feedback.Actor{Login: "stranger"}
	bot      = feedback.Actor{Login: "cursor", Bot: true}
)

// past is an operator that ticks every ten seconds, and the history that it leaves.
type past struct {
	t        *testing.T
	policy   *policy.Policy
	now      time.Time
	states   []*feedback.State
	comments map[int64][]feedback.Content
	ended    map[int64]time.Time
	stored   []stored
	lastID   int64
	// fails makes agents fail, which otherwise fix everything in a minute.
	fails bool
}

type stored struct {
	run int64
	feedback.Decision
}

func parse(t *testing.T, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(text), "policy")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func newPast(t *testing.T, text string, runs int) *past {
	p := &past{t: t, policy: parse(t, text), now: monday, comments: map[int64][]feedback.Content{}, ended: map[int64]time.Time{}}
	for i := range runs {
		pr := feedback.PullRequest{Repo: "acme/web", Number: i + 1, Author: feedback.Actor{Login: "me"}, Open: true, Head: "a"}
		p.states = append(p.states, &feedback.State{Run: feedback.Run{Key: int64(i + 1), PR: pr, Viewer: "me", Tracking: feedback.Tracked}})
	}
	return p
}

func (p *past) comment(run int64, author feedback.Actor, body string) {
	content := feedback.Content{Key: fmt.Sprint(len(p.comments[run])), Source: feedback.Inline, Author: author, Body: body, PublishedAt: p.now}
	p.comments[run] = append(p.comments[run], content)
}

// wait ticks, and then lets the time pass.
func (p *past) wait(length time.Duration) {
	for end := p.now.Add(length); p.now.Before(end); p.now = p.now.Add(10 * time.Second) {
		var usage feedback.Usage
		var watched []*feedback.State
		for _, state := range p.states {
			if _, ended := p.ended[state.Run.Key]; !ended {
				p.sync(state)
				watched = append(watched, state)
			}
			for _, d := range state.Dispatches {
				usage.Recent = append(usage.Recent, feedback.Use{Run: state.Run.Key, StartedAt: d.StartedAt, Ordered: d.Ordered, Stage: d.Stage})
			}
		}
		slices.SortFunc(usage.Recent, func(a, b feedback.Use) int { return a.StartedAt.Compare(b.StartedAt) })
		for _, run := range decide.All(p.policy, watched, usage, p.now) {
			if run.Changed() {
				p.check(run.Store())
				p.stored = append(p.stored, stored{run.State.Run.Key, run.State.Decision})
			}
			if run.Admitted() {
				p.claim(run.State, run.Due(), false)
			}
		}
	}
}

func (p *past) sync(state *feedback.State) {
	if d := state.Unsettled(); d != nil && p.now.Sub(d.StartedAt) >= time.Minute {
		ending := feedback.Ending{Outcome: feedback.Completed, Proof: "b"}
		if p.fails {
			ending = feedback.Ending{Outcome: feedback.Failed}
		}
		state.Settle(ending, feedback.Retry{MaxAttempts: 2, Backoff: time.Minute}, p.now)
	}
	state.Merge(feedback.Snapshot{PR: state.Run.PR, Viewer: "me", Items: p.comments[state.Run.Key]}, feedback.Intake{Limit: 1000}, p.now)
	for _, item := range state.Items {
		if item.ID == 0 {
			p.lastID++
			item.ID = p.lastID
		}
	}
	screen.Apply(p.policy, state, p.now)
}

func (p *past) claim(state *feedback.State, items []*feedback.Item, ordered bool) {
	d := &feedback.Dispatch{Ordered: ordered}
	for _, item := range items {
		d.Batch = append(d.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision})
	}
	p.check(state.Claim(d, p.now))
}

func (p *past) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *past) replay(text string) replay.Report { return p.replaySince(text, monday) }

func (p *past) replaySince(text string, since time.Time) replay.Report {
	p.t.Helper()
	report, err := replay.Run(parse(p.t, text), p, since, p.now)
	p.check(err)
	return report
}

func (p *past) Decisions(visit func(int64, feedback.Decision) error) error {
	for _, s := range p.stored {
		if err := visit(s.run, s.Decision); err != nil {
			return err
		}
	}
	return nil
}

func (p *past) Dispatches(visit func(int64, *feedback.Dispatch)) error {
	for _, state := range p.states {
		for _, d := range state.Dispatches {
			visit(state.Run.Key, new(*d))
		}
	}
	return nil
}

func (p *past) Ended() (map[int64]time.Time, error) { return p.ended, nil }

func (p *past) Text(id int64, revision string) (string, bool, error) {
	for _, state := range p.states {
		if item := state.Item(id); item != nil && item.Revision == revision {
			return item.Body, true, nil
		}
	}
	return "", false, nil
}
