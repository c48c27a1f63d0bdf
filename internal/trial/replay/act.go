package replay

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/screen"
)

// pollEvery is how often conditions that read the time are tried between stored decisions.
const pollEvery = 15 * time.Minute

// gate queues the runs that ask for a dispatch, so that a long backlog is not decided on again for every slot.
type gate struct {
	waiting queue[ticket]
	// shutUntil is when the cap opens, and full is set while every agent is at work.
	shutUntil time.Time
	full      bool
	// recent holds the dispatches that are at work or within the cap's window, oldest first.
	recent []*use
	// scratch saves an allocation for every ledger.
	scratch []feedback.Use
}

type ticket struct {
	run   *run
	turn  int
	place decide.Place
}

func (t ticket) void() bool { return t.turn != t.run.turn }

// join puts a run in line. Void tickets are swept out, since a backlog would never get to them.
func (r *run) join(decided *decide.Run) {
	waiting := &r.replay.gate.waiting
	if len(waiting.entries) > 2*len(r.replay.runs) {
		waiting.remove(ticket.void)
	}
	r.decided, r.decidedAt = decided, r.replay.clock
	waiting.push(ticket{r, r.turn, decided.Place()})
}

// use is a dispatch that would have been.
type use struct {
	feedback.Use
	ends    time.Time
	expired bool
}

// ledger holds what this run has used. What all have used is costly to sum, and needed only to take a slot.
func (r *run) ledger(shared bool) *decide.Ledger {
	p, now, g := r.replay.policy, r.replay.clock, &r.replay.gate
	g.recent = slices.DeleteFunc(g.recent, func(u *use) bool {
		u.expired = u.Stage == feedback.Settled && now.Sub(u.StartedAt) >= p.GitPR.ReviewFeedback.DispatchInterval
		return u.expired
	})
	r.uses = slices.DeleteFunc(r.uses, func(u *use) bool { return u.expired && u.StartedAt.Before(decide.Horizon(p, now)) })
	// So few cannot fill the cap or the agents.
	shared = shared && len(g.recent) >= min(p.GitPR.ReviewFeedback.AutoDispatchCapPerInterval, p.Agent.MaxConcurrent)
	g.scratch = g.scratch[:0]
	for _, u := range r.uses {
		if u.expired || !shared {
			g.scratch = append(g.scratch, u.Use)
		}
	}
	for _, u := range g.recent {
		if !shared {
			break
		}
		g.scratch = append(g.scratch, u.Use)
	}
	return decide.NewLedger(p, feedback.Usage{Recent: g.scratch}, now)
}

// reconsider screens the run and applies the rules, and then queues it at the gate or sets it a timer.
func (r *run) reconsider() {
	p, now := r.replay.policy, r.replay.clock
	r.turn++
	if ended, ok := r.replay.ended[r.state.Run.Key]; len(r.open) == 0 || ok && now.After(ended) && now.After(r.recordedAt) {
		return
	}
	if r.inStep() && !now.Equal(r.recordedAt) {
		return
	}
	screen.Apply(p, &r.state, now)
	r.state.Effects = feedback.Effects{Changes: r.state.Effects.Changes[:0]}
	ledger := r.ledger(false)
	decided := decide.For(p, &r.state, now).Evaluate(ledger)
	said := verdict{intent: string(decided.Verdict.Intent), own: decided.ByOwnRule(), wants: decided.Wants, autoRepairs: decided.Facts.Feedback.AutoRepairs > 0}
	if decided.Wants {
		if decided.Refusal = decided.Admit(ledger); decided.Refusal != nil {
			said.limit, said.until = decided.Refusal.Limit, decided.Refusal.Until
		}
	}
	for _, it := range r.open {
		outcome, why := said.outcome(it.live.Status, it.live.Source), it.live.Reason
		if it.live.Status == feedback.New && outcome.rank() > it.would.outcome.rank() {
			why = reasonFor(outcome, decided)
		}
		it.would.reach(outcome, now, why)
		it.would.busy = !decided.Facts.Run.Complete
	}
	if decided.Wants && (said.limit == "" || said.limit == decide.Concurrency || said.limit == decide.Cap && !said.until.IsZero()) {
		if !r.inStep() {
			r.join(decided)
		}
		return
	}
	r.sleep(decided)
}

// inStep reports whether the operator had this very batch before it under this very policy.
// It is then decided on and taken to the gate when the operator did so, which is better than a guess at its ticks.
func (r *run) inStep() bool {
	return r.samePolicy && !slices.ContainsFunc(r.open, func(it *item) bool { return it.live.Status == feedback.New && it.sent })
}

// sleep has the run decided on again when time alone may change the verdict.
func (r *run) sleep(decided *decide.Run) {
	now := r.replay.clock
	var times []time.Time
	for _, wait := range decided.Waits() {
		times = append(times, wait.Until)
	}
	if blocked := decided.Blocked(); blocked != nil {
		times = append(times, blocked.Until)
	}
	if r.replay.readsTime {
		times = append(times, now.Truncate(pollEvery).Add(pollEvery), now.Add(decided.Facts.Policy.QuietPeriod-decided.Facts.Feedback.QuietFor))
	}
	if times = slices.DeleteFunc(times, func(at time.Time) bool { return !at.After(now) }); len(times) > 0 {
		turn := r.turn
		r.replay.at(slices.MinFunc(times, time.Time.Compare), func() {
			if r.turn == turn {
				r.touch()
			}
		})
	}
}

// admit dispatches the waiting runs in their order, until the gate refuses.
func (r *replay) admit() {
	g := &r.gate
	for len(g.waiting.entries) > 0 && !g.full && !r.clock.Before(g.shutUntil) {
		next := g.waiting.pop()
		if next.void() {
			continue
		}
		if !next.run.decidedAt.Equal(r.clock) {
			next.run.queued = true
			next.run.reconsider()
			continue
		}
		switch refusal := next.run.decided.Admit(next.run.ledger(true)); {
		case refusal == nil:
			next.run.dispatch(next.run.decided.Due())
		case refusal.Limit == decide.Cap:
			g.shutUntil = refusal.Until
			g.waiting.push(next)
			r.at(refusal.Until, func() {})
		case refusal.Limit == decide.Concurrency:
			g.full = true
			g.waiting.push(next)
		}
	}
}

func (r *run) dispatch(due []*feedback.Item) {
	now, report := r.replay.clock, &r.replay.report
	d, wanted := &feedback.Dispatch{}, now
	for _, it := range r.open {
		if slices.Contains(due, it.live) {
			d.Personal = d.Personal || it.live.Personal()
			if it.would.outcome == Dispatched && it.would.at.Before(wanted) && !it.approved {
				wanted = it.would.at
			}
			it.would.reach(Dispatched, now, "")
			it.done, it.would.batch, it.live.Status = true, now, feedback.Queued
		}
	}
	if r.replay.counts(now) {
		if report.Dispatches.Would++; r.queued && wanted.Before(now) {
			report.Delayed++
			report.LongestDelaySeconds = max(report.LongestDelaySeconds, now.Sub(wanted).Seconds())
		}
	}
	r.queued = false
	r.begin(d, now.Add(r.replay.work))
}

// begin keeps the run busy until the given time.
func (r *run) begin(d *feedback.Dispatch, ends time.Time) {
	if d.Personal {
		r.state.Dispatches = nil // Earlier ones no longer count as rounds.
	}
	d.Stage, r.state.Dispatches = feedback.Working, append(r.state.Dispatches, d)
	u := &use{Use: feedback.Use{Run: r.state.Run.Key, StartedAt: r.replay.clock, Ordered: d.Ordered, Stage: feedback.Working, Outcome: d.Outcome}}
	r.uses, r.replay.gate.recent = append(r.uses, u), append(r.replay.gate.recent, u)
	r.turn++
	r.endAt(ends)
}

func (r *run) endAt(ends time.Time) {
	u, d := r.uses[len(r.uses)-1], r.state.Unsettled()
	if u.ends = ends; ends.IsZero() {
		return // It is still at work.
	}
	r.replay.at(ends, func() {
		if u.ends.Equal(ends) && u.Stage != feedback.Settled {
			u.Stage, d.Stage, r.replay.gate.full = feedback.Settled, feedback.Settled, false
			r.drop(func(it *item) bool { return it.done })
			r.touch()
		}
	})
}

// happened takes note of a dispatch that there was in fact.
func (r *run) happened(d *feedback.Dispatch) {
	now := r.replay.clock
	fresh := false
	for _, given := range d.Batch {
		it := r.item(given)
		fresh, it.sent = fresh || !it.sent, true
		if !d.Ordered {
			it.was.reach(Dispatched, now, "")
		}
	}
	if fresh && !d.Ordered && r.replay.counts(now) {
		r.replay.report.Dispatches.Was++
	}
	if !d.Ordered && r.samePolicy {
		r.reconsider()
		r.replay.admit()
	}
	wouldGo := slices.ContainsFunc(d.Batch, func(given feedback.BatchItem) bool { return r.item(given).done })
	wouldWait := slices.ContainsFunc(d.Batch, func(given feedback.BatchItem) bool { return r.item(given).live != nil && !r.item(given).done })
	r.touch()
	switch busy := r.state.Unsettled() != nil; {
	case d.Ordered:
		// A person's order works under any policy, but they would not have given it for what was done already.
		r.finish(d.Batch, true)
		if !busy && (wouldWait || !wouldGo) {
			r.begin(d, d.SettledAt)
		}
	case wouldGo && busy:
		// The same dispatch, so its length is known, and so is what joined it at the last moment.
		r.finish(d.Batch, false)
		r.endAt(d.SettledAt)
	case wouldGo && !fresh:
		r.begin(d, d.SettledAt) // Another attempt, which uses up the limits like any dispatch.
	}
}

// finish takes a batch out of the run: all of it, or only what no decision has shown yet.
func (r *run) finish(batch []feedback.BatchItem, all bool) {
	for _, given := range batch {
		if it := r.item(given); all {
			it.done = true
		} else if it.seenIn == 0 {
			it.done, it.would = true, it.was
		}
	}
	r.drop(func(it *item) bool { return it.done && it.live.Status != feedback.Queued })
}
