// Package report says what happened in a span of time, and what needs the user now.
// The command, the digest, the page and the API all show what Read returns.
package report

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Report is the account of one span. The JSON names are those of `report --json`.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Begins is set when Since is beyond retention. Nothing before it is counted.
	Begins          time.Time `json:"data_begins,omitzero"`
	OperatorRunning bool      `json:"operator_running"`
	LastSync        time.Time `json:"last_sync,omitzero"`

	Needs []view.Need `json:"needs_you"`
	Total Tally       `json:"total"`
	Cost
	PullRequests []PullRequest `json:"pull_requests"`
	Reviewers    []Reviewer    `json:"reviewers"`
}

// PullRequest is what happened on one pull request.
type PullRequest struct {
	Run   string `json:"run"`
	Title string `json:"title"`
	URL   string `json:"url"`
	// State is open, merged or closed.
	State string `json:"state"`
	Tally
	Cost
	Dispatches []Dispatch `json:"dispatches"`
	Replies    []Reply    `json:"replies"`
}

// Reviewer is what became of the findings of one person or bot.
type Reviewer struct {
	Name string `json:"name"`
	Bot  bool   `json:"bot"`
	Tally
}

// Reply is the agent's word on a finding that it answered, declined or left to the user, or on the user's own message.
type Reply struct {
	Item   int64           `json:"item"`
	Status feedback.Status `json:"status"`
	Author string          `json:"author"`
	Place  string          `json:"place,omitempty"`
	Text   string          `json:"text"`
}

// span includes its start and not its end, so that two in a row count nothing twice.
type span struct{ from, to time.Time }

func (s span) holds(at time.Time) bool { return !at.Before(s.from) && at.Before(s.to) }

// Read reports on the time from since until now, from the store alone.
func Read(ctx context.Context, c *core.Core, since time.Time) (Report, error) {
	// The store keeps milliseconds.
	r := Report{Since: since.Truncate(time.Millisecond), Until: c.Now().Truncate(time.Millisecond)}
	if horizon := r.Until.Add(-c.Retention()); r.Since.Before(horizon) {
		first, err := c.Store.FirstChange(ctx)
		if err != nil {
			return Report{}, err
		}
		if r.Begins = horizon; first.After(horizon) {
			r.Begins = first
		}
	}
	covered := span{cmp.Or(r.Begins, r.Since), r.Until}

	var status view.Status
	var statusErr error
	var reading sync.WaitGroup
	reading.Go(func() { status, statusErr = view.ReadStatus(ctx, c) })
	active, err := c.Store.ActiveSince(ctx, covered.from)
	reading.Wait()
	if err = cmp.Or(err, statusErr); err != nil {
		return Report{}, err
	}
	r.OperatorRunning, r.LastSync, r.Needs = status.OperatorRunning, status.LastSync, status.Needs
	r.add(active, covered)
	return r, nil
}

// add fills in what happened. The busiest pull requests and reviewers come first.
func (r *Report) add(active []store.Activity, covered span) {
	r.PullRequests, r.Reviewers = []PullRequest{}, []Reviewer{}
	reviewers := map[feedback.Actor]Tally{}
	for _, run := range active {
		pr := PullRequest{Run: run.Run.ID(), Title: run.Run.PR.Title, URL: run.Run.PR.URL, State: stateOf(run.Run.PR)}
		pr.Dispatches, pr.Cost = dispatchesOf(run.State, covered)
		var tallies map[*feedback.Item]*Tally
		tallies, pr.Replies = count(run, covered)
		for item, tally := range tallies {
			if pr.Tally = pr.plus(*tally); item.Public() {
				reviewers[item.Author] = reviewers[item.Author].plus(*tally)
			}
		}
		if pr.Tally != (Tally{}) || len(pr.Dispatches) > 0 {
			r.PullRequests, r.Total = append(r.PullRequests, pr), r.Total.plus(pr.Tally)
			r.USD, r.Unknown = r.USD+pr.USD, r.Unknown+pr.Unknown
		}
	}
	slices.SortStableFunc(r.PullRequests, func(a, b PullRequest) int {
		return cmp.Or(cmp.Compare(len(b.Dispatches), len(a.Dispatches)), cmp.Compare(b.findings(), a.findings()))
	})
	for author, tally := range reviewers {
		if tally.findings() > 0 || author.Bot && tally.Noise > 0 { // A person's thanks are no verdict on them.
			r.Reviewers = append(r.Reviewers, Reviewer{author.String(), author.Bot, tally})
		}
	}
	slices.SortFunc(r.Reviewers, func(a, b Reviewer) int {
		return cmp.Or(cmp.Compare(b.findings()+b.Noise, a.findings()+a.Noise), cmp.Compare(a.Name, b.Name))
	})
}

func stateOf(pr feedback.PullRequest) string {
	switch {
	case pr.Open:
		return "open"
	case pr.Merged:
		return "merged"
	}
	return "closed"
}
