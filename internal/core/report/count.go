package report

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Tally counts items by what happened to them in the span. docs/reference/report.md has the rules.
type Tally struct {
	Fixed    int `json:"fixed"`
	Answered int `json:"answered"`
	Declined int `json:"declined"`
	Held     int `json:"held"`
	Ignored  int `json:"ignored"`
	Noise    int `json:"noise"`
	Resolved int `json:"resolved"`
	LeftOpen int `json:"left_open"`
	Disputed int `json:"disputed"`
	Undone   int `json:"undone"`
}

func (t Tally) plus(u Tally) Tally {
	return Tally{
		t.Fixed + u.Fixed, t.Answered + u.Answered, t.Declined + u.Declined, t.Held + u.Held, t.Ignored + u.Ignored,
		t.Noise + u.Noise, t.Resolved + u.Resolved, t.LeftOpen + u.LeftOpen, t.Disputed + u.Disputed, t.Undone + u.Undone,
	}
}

// findings counts all but the noise.
func (t Tally) findings() int {
	return t.Fixed + t.Answered + t.Declined + t.Held + t.Ignored + t.Resolved + t.LeftOpen + t.Disputed + t.Undone
}

// counter goes through the history of one run's items.
type counter struct {
	store.Activity
	span
	tallies map[*feedback.Item]*Tally
	replies []Reply
	// lastFix holds, by thread, the latest of the items read so far that was fixed.
	lastFix map[string]fix
}

type fix struct {
	item *feedback.Item
	at   time.Time
}

func count(run store.Activity, covered span) (map[*feedback.Item]*Tally, []Reply) {
	c := counter{run, covered, map[*feedback.Item]*Tally{}, []Reply{}, map[string]fix{}}
	for _, item := range run.Items {
		steps, closedAt := c.stepsOf(item)
		if len(steps) == 0 {
			continue
		}
		c.countObjection(item, steps)
		for at := 1; at < len(steps); at++ {
			c.countWork(item, steps[at-1].Status, steps[at:])
		}
		c.countEnd(item, steps, closedAt)
	}
	return c.tallies, c.replies
}

func (c *counter) of(item *feedback.Item) *Tally {
	if c.tallies[item] == nil {
		c.tallies[item] = &Tally{}
	}
	return c.tallies[item]
}

// stepsOf returns the changes that gave an item another status: a new reason is no event. Closing a pull request
// has every unsettled item ignored, which is no judgement of it, so that change is left out and its time returned.
func (c *counter) stepsOf(item *feedback.Item) (steps []feedback.Change, closedAt time.Time) {
	steps = slices.Clone(c.Changes[item.ID])
	if n := len(steps); n > 1 && !c.Run.PR.Open && steps[n-1].Status == feedback.Ignored {
		closedAt = steps[n-1].At
		for len(steps) > 1 && steps[len(steps)-1].Status == feedback.Ignored && steps[len(steps)-1].At.Equal(closedAt) {
			steps = steps[:len(steps)-1]
		}
	}
	return slices.CompactFunc(steps, func(a, b feedback.Change) bool { return a.Status == b.Status }), closedAt
}

// countObjection counts a comment that asks for more after a fix, against the finding that was fixed.
func (c *counter) countObjection(item *feedback.Item, steps []feedback.Change) {
	first := steps[0]
	// A comment is new until the model has labelled it, also if it only says thanks.
	if !c.holds(first.At) || first.Status == feedback.Ignored || steps[len(steps)-1].Cause == feedback.CauseModel {
		return
	}
	fixed, follows := c.lastFix[item.ThreadID]
	switch {
	case follows && first.At.After(fixed.at) && (first.Status == feedback.New || item.Author == fixed.item.Author):
		c.of(fixed.item).Disputed = 1
	case item.Stance == feedback.Repeats && item.Notice != "": // Screening lets such a notice pass only if it follows a fix.
		c.of(item).Disputed = 1
	}
}

// countWork counts the first of the steps if a dispatch made it, or if it takes a fix back.
func (c *counter) countWork(item *feedback.Item, from feedback.Status, steps []feedback.Change) {
	step := steps[0]
	if from == feedback.Queued && step.Status == feedback.Addressed && item.ThreadID != "" {
		c.lastFix[item.ThreadID] = fix{item, step.At}
	}
	restored := len(steps) > 1 && steps[1].Status == feedback.Addressed
	switch {
	case !c.holds(step.At):
	case from == feedback.Queued:
		c.countClaim(item, step)
	case from != feedback.Addressed || restored:
	case step.Cause == feedback.CauseReopened:
		c.of(item).Disputed = 1
	case step.Cause == feedback.CauseUndone || step.Cause == feedback.CauseLost:
		c.of(item).Undone++
	}
}

func (c *counter) countClaim(item *feedback.Item, step feedback.Change) {
	at := slices.IndexFunc(c.Dispatches, func(d *feedback.Dispatch) bool { return d.SettledAt.Equal(step.At) })
	if at < 0 {
		return
	}
	d := c.Dispatches[at]
	claim, _ := d.Claim(item.ID)
	switch step.Status {
	case feedback.Addressed:
		if !c.Undone(d.Commit) && !d.Proof.Unknown && !slices.Contains(d.Proof.Lost, item.ID) {
			c.of(item).Fixed++
		}
	case feedback.Answered:
		c.of(item).Answered++
	case feedback.Declined:
		c.of(item).Declined++
	default:
	}
	forUser := claim.Reply != "" && d.Outcome == feedback.Completed && (item.Source == feedback.Typed || claim.Outcome == feedback.ClaimNeedsHuman)
	if forUser || step.Status == feedback.Answered || step.Status == feedback.Declined {
		c.replies = append(c.replies, Reply{item.ID, step.Status, item.Author.String(), item.Place(), claim.Reply})
	}
}

// countEnd counts where an item has come to rest without a dispatch's having settled it.
func (c *counter) countEnd(item *feedback.Item, steps []feedback.Change, closedAt time.Time) {
	last := steps[len(steps)-1]
	wasSettled := slices.ContainsFunc(steps, func(step feedback.Change) bool {
		return step.Status == feedback.Addressed || step.Status == feedback.Answered || step.Status == feedback.Declined
	})
	switch {
	case last.Status != feedback.Ignored && !closedAt.IsZero():
		if c.holds(closedAt) && !item.Repair() {
			c.of(item).LeftOpen++
		}
	case !c.holds(last.At):
	case last.Status == feedback.Held:
		c.of(item).Held++
	case last.Status != feedback.Ignored || wasSettled || item.Repair():
	case item.Verdict == feedback.Dismissed:
		c.of(item).Ignored++
	case c.Run.IsViewer(item.Author):
	case item.Notice != "" || last.Cause == feedback.CauseModel:
		c.of(item).Noise++
	case last.Cause != feedback.CauseOver:
		c.of(item).Ignored++
	case len(steps) > 1: // One that was over when it was first read is older history.
		c.of(item).Resolved++
	}
}
