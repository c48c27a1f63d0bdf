// Package replay lives the stored history again under another policy, with the
// real screening, rules, gate and guards. Each run gets a state of its own, which the
// decisions feed with what arrived and what was withdrawn. A batch that is
// dispatched leaves that state, however long it went on waiting in fact.
package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"encoding/json"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// History is what the store knows about the past.
type History interface {
	Decisions(visit func(run int64, decision feedback.Decision) error) error
	Dispatches(visit func(run int64, dispatch *feedback.Dispatch)) error
	Ended() (map[int64]time.Time, error)
	Text(item int64, revision string) (text string, found bool, err error)
}

// assumedWork is how long an agent takes when the history has no dispatch to go by.
const assumedWork = 5 * time.Minute

type replay struct {
	policy  *policy.Policy
	history History
	// What the user's conditions depend on.
	readsText, readsTime, readsTicket bool

	work         time.Duration
	ended        map[int64]time.Time
	fingerprints map[string]string

	clock time.Time
	runs  map[int64]*run
	// touched holds the runs to decide on before the clock moves.
	touched []*run
	timers  queue[timer]
	gate    gate

	report     Report
	unlabelled bool
	overflowed bool
}

// Run replays all of the history, since what came before shapes what follows, and reports on the part from since to now.
func Run(p *policy.Policy, history History, since, now time.Time) (Report, error) {
	r := &replay{policy: p, history: history, runs: map[int64]*run{}, fingerprints: map[string]string{}, report: Report{Since: since, Until: now, Fixes: Fixes{Guarded: []Fix{}}}}
	r.timers.less = func(a, b timer) bool { return a.at.Before(b.at) }
	r.gate.waiting.less = func(a, b ticket) bool {
		order := a.place.Compare(b.place)
		return order < 0 || order == 0 && a.run.state.Run.Key < b.run.state.Run.Key
	}
	r.survey()
	var err error
	if r.ended, err = history.Ended(); err != nil {
		return Report{}, err
	}
	if err := r.loadDispatches(); err != nil {
		return Report{}, err
	}
	if err := history.Decisions(r.read); err != nil {
		return Report{}, err
	}
	r.advance(now)
	return r.conclude(), nil
}

// read decodes a stored decision, and follows it.
func (r *replay) read(run int64, decision feedback.Decision) error {
	var record decide.Record
	if err := json.Unmarshal(decision.Record, &record); err != nil {
		return fmt.Errorf("cannot read the decision of %s: %w", decision.At.Format(time.RFC3339), err)
	}
	decision.Record = nil // The store reuses these bytes.
	return r.follow(run, decision, &record)
}

func (r *replay) survey() {
	var facts []string
	survey := func(condition string) {
		facts = append(facts, rules.Reads(condition)...)
		if strings.Contains(condition, "string") { // string(item) reads every field, and names none.
			facts = append(facts, "item.body", "run.ticket")
		}
	}
	for _, rule := range r.policy.Rules {
		survey(rule.When)
		r.readsTicket = r.readsTicket || strings.Contains(rule.Reason, "run.ticket")
	}
	for _, filter := range r.policy.Filters {
		survey(filter.When)
	}
	survey(r.policy.GitPR.ReviewFeedback.AutoWhen)
	for _, entry := range r.policy.Repos {
		survey(entry.ReviewFeedback.AutoWhen)
	}
	r.readsTicket = r.readsTicket || slices.Contains(facts, "run.ticket")
	r.readsText = slices.ContainsFunc(facts, func(fact string) bool { return strings.HasSuffix(fact, ".body") })
	r.readsTime = slices.ContainsFunc(facts, func(fact string) bool { return fact == rules.Clock || strings.HasSuffix(fact, "_for") })
}

func (r *replay) fingerprint(repo string) string {
	if r.fingerprints[repo] == "" {
		r.fingerprints[repo] = decide.PolicyFingerprint(r.policy, repo)
	}
	return r.fingerprints[repo]
}

func (r *replay) loadDispatches() error {
	var lengths []time.Duration
	var unreadable error
	err := r.history.Dispatches(func(key int64, d *feedback.Dispatch) {
		unreadable = cmp.Or(unreadable, r.judgeFix(d))
		d.Inspection = nil // The dispatch is kept for long, and its record is large.
		if d.Outcome == feedback.Abandoned {
			return
		}
		if d.Outcome == feedback.Completed {
			lengths = append(lengths, d.SettledAt.Sub(d.StartedAt))
		}
		// Just after the decision that led to it, which may have the same time.
		r.at(d.StartedAt.Add(time.Nanosecond), func() { r.run(key).happened(d) })
	})
	slices.Sort(lengths)
	if r.work = assumedWork; len(lengths) > 0 {
		r.work = max(lengths[len(lengths)/2], time.Second)
	}
	return cmp.Or(err, unreadable)
}

func (r *replay) follow(key int64, decision feedback.Decision, record *decide.Record) error {
	if decision.At.After(r.clock) {
		r.advance(decision.At)
	}
	if r.report.Begins.IsZero() {
		r.report.Begins = decision.At
	}
	run := r.run(key)
	if r.counts(r.clock) {
		if r.report.Decisions++; !r.counts(run.recordedAt) {
			r.report.Runs++
		}
	}
	return run.observe(decision, record)
}

func (r *replay) counts(at time.Time) bool { return !at.IsZero() && !at.Before(r.report.Since) }

type timer struct {
	at time.Time
	do func()
}

func (r *replay) at(at time.Time, do func()) { r.timers.push(timer{at, do}) }

// advance moves the clock, and stops wherever something is due.
func (r *replay) advance(to time.Time) {
	for r.tick(); len(r.timers.entries) > 0 && !r.timers.entries[0].at.After(to); r.tick() {
		if due := r.timers.entries[0].at; due.After(r.clock) {
			r.clock = due
		}
		for len(r.timers.entries) > 0 && !r.timers.entries[0].at.After(r.clock) {
			r.timers.pop().do()
		}
	}
	r.clock = to
}

func (r *replay) tick() {
	for _, run := range r.touched {
		run.touched = false
		run.reconsider()
	}
	r.touched = r.touched[:0]
	r.admit()
}
