package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Explain reads a run's last decision back, and adds what the run waits for now. It changes nothing and does not ask GitHub.
func Explain(ctx context.Context, c *core.Core, runKey int64) (Explanation, error) {
	r, readingErr := newReading(ctx, c)
	p, now := r.policy, r.now
	state, stateErr := c.Store.Decided(ctx, runKey)
	readAt, readErr := c.Store.ReadAt(ctx, runKey)
	if err := cmp.Or(readingErr, stateErr, readErr); err != nil {
		return Explanation{}, err
	}
	run, decision := state.Run, state.Decision
	record, book, err := recordOf(ctx, c, decision)
	if err != nil {
		return Explanation{}, fmt.Errorf("cannot read the decision on %s: %w", run.ID(), err)
	}
	screen.Apply(p, state, now) // On our own copy, which is not saved.
	e := Explanation{
		Run: run.ID(), URL: run.PR.URL, Title: run.PR.Title, Mode: cmp.Or(record.Facts.Policy.Mode, p.For(run.PR.Repo).ReviewFeedback.Mode),
		Intent: cmp.Or(decision.Intent, string(intents.Noop)), Rule: decision.Rule, Reason: cmp.Or(decision.Reason, "not decided yet"), Next: decision.Next,
		DecidedAt: decision.At, ReadAt: readAt, OperatorRunning: c.OperatorRunning(), Notes: []string{},
		AutoWhen: explainAutoWhen(record, decision.At), Rules: explainRules(record, book, decision.At), Gate: explainGate(record, book, decision, now),
		Items: explainItems(state), Checks: explainChecks(p, run), Mergeable: cmp.Or(run.PR.Mergeable, "unknown"),
	}
	if record.Omitted > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("The decision kept %d items and left out %d, so lists of their values may be short.", len(record.Items), record.Omitted))
	}
	if record.Rules != "" && record.Rules != p.RuleSet().Fingerprint() {
		e.Notes = append(e.Notes, "The rules have changed since. Those shown are the ones that decided.")
	} else if record.Policy != "" && record.Policy != decide.PolicyFingerprint(p, run.PR.Repo) {
		e.Notes = append(e.Notes, "The policy has changed since. The items are shown under the present one.")
	}
	if err := e.addGuards(state); err != nil {
		return Explanation{}, err
	}
	present := decide.All(p, []*feedback.State{state}, r.usage, now)[0]
	e.addPresent(present, r.ledger, now)
	e.addAgent(p.AgentsFor(run.PR.Repo), present, r.ledger, now)
	e.addProblems(r, present)
	e.Next = c.WithPolicy(e.Next)
	return e, nil
}

func recordOf(ctx context.Context, c *core.Core, decision feedback.Decision) (record *decide.Record, book decide.RuleBook, err error) {
	record = &decide.Record{}
	if len(decision.Record) == 0 {
		return record, book, nil
	}
	if err = json.Unmarshal(decision.Record, record); err == nil && record.Rules != "" {
		_, err = c.Store.Rules(ctx, record.Rules, &book)
	}
	return record, book, err
}

// addPresent adds what holds now, as opposed to when the decision was stored.
func (e *Explanation) addPresent(present *decide.Run, ledger *decide.Ledger, now time.Time) {
	e.Waits = []Wait{}
	waits := present.Halts(ledger)
	if len(waits) > 0 && waits[0].Limit == decide.Unwatched {
		// Such a run is not decided on any more, so its last decision says nothing about now.
		if !e.DecidedAt.IsZero() && e.Reason != waits[0].Reason {
			e.Notes = append(e.Notes, fmt.Sprintf("The rules and the gate are shown as they last decided: %s, %s.", e.Intent, e.Reason))
		}
		e.Intent, e.Rule, e.Reason, e.Next = string(intents.Noop), "", waits[0].Reason, waits[0].Next
		e.Waits = append(e.Waits, Wait{Cause: causeOf(waits[0]), Reason: waits[0].Reason})
		return
	}
	if work := present.State.Unsettled(); work != nil && work.PushWaits() { // That can begin and end between two decisions.
		e.Reason = work.Doing()
	}
	waits = append(waits, present.Waits()...)
	for _, refusal := range []*decide.Refusal{present.Blocked(), present.Refusal} {
		if refusal != nil && !slices.ContainsFunc(waits, func(w decide.Refusal) bool { return w.Limit == refusal.Limit }) {
			waits = append(waits, *refusal)
		}
	}
	for _, wait := range waits {
		e.Waits = append(e.Waits, Wait{causeOf(wait), wait.Timed(now), wait.Until})
	}
	if verdict := present.Verdict; string(verdict.Intent) != e.Intent || verdict.Rule != e.Rule || present.Wants != e.Gate.Asked || present.Reason() != e.Reason {
		e.Notes = append(e.Notes, fmt.Sprintf("Decided now, it would be %s: %s.", verdict.Intent, present.Reason()))
	}
	if !e.OperatorRunning {
		e.Notes = append(e.Notes, "No operator is running, so nothing happens by itself; start one with: reviewloop operator")
	}
}

func (e *Explanation) addProblems(r *reading, present *decide.Run) {
	run := present.State.Run
	if e.Problems, e.SyncedAt = []string{}, e.ReadAt; !run.Watched() {
		return
	}
	if r.lastSync.After(e.ReadAt) {
		e.SyncedAt = r.lastSync
	}
	for _, problem := range r.problems {
		// An agent's limit is among the waits.
		shared := problem.syncFailure == "" && problem.agent == "" && problem.run == ""
		if blinds := problem.blinds(run.PR.Repo); blinds || shared || problem.run == run.ID() {
			e.Problems, e.Unread = append(e.Problems, problem.message), e.Unread || blinds
		}
	}
	if e.Unread && e.Rule == "" && present.State.Unsettled() == nil && len(present.State.With(feedback.New)) == 0 {
		e.Reason = "GitHub cannot be read, so it is not known whether there is new feedback"
	}
}

func (e *Explanation) addAgent(roster policy.Roster, present *decide.Run, ledger *decide.Ledger, now time.Time) {
	e.Agents = []ExplainedRule{}
	batch := present.Waiting()
	if len(batch) == 0 {
		if last := present.State.LastDispatch(); last != nil {
			e.Agent, e.AgentReason = last.Agent, "had the last dispatch, "+last.ID
		}
		return
	}
	choice := present.Choose(batch, ledger)
	e.Agent, e.AgentReason = choice.Agent, "is next, since "+choice.Reason
	if choice.Refusal != nil {
		e.AgentReason += ", but it is paused"
	}
	for _, step := range choice.Trace {
		agent, _ := roster.Named(step.Rule)
		entry := ExplainedRule{Name: step.Rule, When: agent.When, Result: string(step.Result), Error: step.Error, Values: []FactValue{}}
		if step.Result != rules.Skipped {
			entry.Values = valuesIn(agent.When, &choice.Facts, now)
		}
		e.Agents = append(e.Agents, entry)
	}
}

// causeOf is the Cause of a Wait. Outages are all one to it.
func causeOf(refusal decide.Refusal) string {
	if refusal.Cause == "" || refusal.Limit == decide.Outage {
		return string(refusal.Limit)
	}
	return string(refusal.Cause)
}

func valuesIn(condition string, facts *rules.Facts, at time.Time) []FactValue {
	values := []FactValue{}
	for _, name := range rules.Reads(condition) {
		values = append(values, FactValue{name, facts.Value(name, at)})
	}
	return values
}

func explainAutoWhen(record *decide.Record, at time.Time) *ExplainedRule {
	step := record.AutoWhen
	if step.When == "" {
		return nil
	}
	return &ExplainedRule{Name: rules.AutoWhenName, When: step.When, Result: string(step.Result), Error: step.Error, Values: valuesIn(step.When, &record.Facts, at)}
}

func explainRules(record *decide.Record, book decide.RuleBook, at time.Time) []ExplainedRule {
	explained, facts := []ExplainedRule{}, record.Seen()
	for i, rule := range book.Rules {
		entry := ExplainedRule{
			Name: rule.Name, BuiltIn: i >= book.Own, When: rule.When, Intent: string(rule.Intent),
			Result: string(record.Result(i)), Error: record.Errors[i], Values: []FactValue{},
		}
		if record.Result(i) != rules.Skipped {
			entry.Values = valuesIn(rule.When, &facts, at)
		}
		explained = append(explained, entry)
	}
	return explained
}

func (e *Explanation) addGuards(state *feedback.State) error {
	e.Guards = []ExplainedGuard{}
	for _, dispatch := range slices.Backward(state.Dispatches) {
		record, err := inspect.GuardsOf(dispatch)
		if err != nil {
			return err
		}
		if record != nil {
			e.InspectedDispatch, e.InspectedAt = dispatch.ID, record.At
			for _, step := range record.Trace {
				e.Guards = append(e.Guards, explainGuard(step, record.Values, dispatch.Holds))
			}
			break
		}
	}
	return nil
}

func explainGuard(step rules.GuardStep, values map[string]string, holds []feedback.Hold) ExplainedGuard {
	entry := ExplainedGuard{
		Name: step.Name, BuiltIn: step.BuiltIn, When: step.When, Action: step.Action,
		Result: string(step.Result), Reason: step.Reason, Error: step.Error, Values: []FactValue{}, Files: []string{},
	}
	if step.Ran() {
		for _, name := range rules.Reads(step.When) {
			entry.Values = append(entry.Values, FactValue{name, values[name]})
		}
	}
	for _, hold := range holds {
		if step.Holds() && hold.Cause == feedback.CauseGuard.About(step.Name) {
			entry.Files, entry.More = append(entry.Files, hold.Files...), hold.More
		}
	}
	return entry
}

func explainGate(record *decide.Record, book decide.RuleBook, decision feedback.Decision, now time.Time) ExplainedGate {
	gate := ExplainedGate{Asked: record.Wants, Open: record.Wants && record.Limit == "", Limit: string(record.Limit)}
	repairWaits := decide.WhyRepairWaits(intents.Intent(decision.Intent))
	ruleAssists := record.Match < len(book.Rules) && book.Rules[record.Match].Mode == policy.Assist
	switch ready := decision.Intent == string(intents.ReviewFeedbackReady) || repairWaits != ""; {
	case gate.Open:
		gate.Answer = "open, so the operator dispatches"
	case gate.Asked:
		gate.Until = decision.Until
		gate.Answer = decide.Refusal{Limit: record.Limit, Reason: cmp.Or(decision.Gate, decision.Reason), Until: gate.Until}.Timed(now)
	case ready && record.AutoWhen.WhyAssist() != "":
		gate.Answer = "not asked: " + record.AutoWhen.WhyAssist() + ", so the mode is assist and you are alerted instead"
	case ready && record.Facts.Policy.Mode != policy.Auto:
		gate.Answer = "not asked: the mode is assist, so you are alerted instead"
	case ready && len(record.Errors) > 0:
		gate.Answer = "not asked: a rule failed, so you are alerted instead"
	case repairWaits != "" && !ruleAssists:
		gate.Answer = "not asked: " + repairWaits + ", so you are alerted instead"
	case ready:
		gate.Answer = "not asked: the rule " + decision.Rule + " is in assist mode, so you are alerted instead"
	case record.Facts.Run.Blocked != "":
		gate.Answer = "not asked: the run is blocked"
	case record.Own:
		gate.Answer = "not asked: your rule " + decision.Rule + " says " + decision.Intent
	case record.Facts.Run.AwaitingPublish:
		gate.Answer = "not asked: the last dispatch's work is not published yet"
	case record.Rules != "" && !record.Facts.Run.Complete:
		gate.Answer = "not asked: a dispatch is under way"
	default:
		gate.Answer = "not asked: nothing is ready for an agent"
	}
	return gate
}

func explainItems(state *feedback.State) []ExplainedItem {
	const excerptRunes = 120
	items := []ExplainedItem{}
	for _, item := range state.Items {
		explained := ExplainedItem{
			ID: item.ID, Source: item.Source, Author: item.Author.String(), Place: item.Place(), URL: item.URL,
			Excerpt: safetext.Line(item.Body, excerptRunes), Status: item.Status, Reason: item.Reason,
		}
		if item.Label.Recorded() {
			explained.Label = new(item.Label)
		}
		items = append(items, explained)
	}
	return items
}

func explainChecks(p *policy.Policy, run feedback.Run) []ExplainedCheck {
	checks := []ExplainedCheck{}
	for _, check := range run.HeadStatus.Checks {
		explained := ExplainedCheck{Name: check.Name, State: check.State, URL: check.URL}
		switch {
		case screen.IgnoresCheck(p, check.Name):
			explained.Note = "in git_pr.checks.ignore"
		case check.Reviewer:
			explained.Note = "a review bot's"
		case check.FailsOnBase:
			explained.Note = "fails on the base branch too"
		}
		checks = append(checks, explained)
	}
	return checks
}
