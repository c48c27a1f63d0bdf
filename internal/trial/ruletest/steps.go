package ruletest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/rules"
)

// apply does what a step says. Its error is something that cannot happen at this point.
func (t *timeline) apply(s *step) error {
	if s.Run == "" && len(t.pulls) == 0 && len(s.Comments) > 0 {
		t.pull(s.Comments[0].Run)
	}
	p := t.pull(s.Run)
	p.stale = true
	if err := cmp.Or(t.endAgent(p, s.Agent, s.Diff), t.publish(p, s.Publish)); err != nil {
		return err
	}
	if s.PR != nil {
		s.PR.apply(p)
	}
	if s.Push {
		t.push(p)
	}
	for name, state := range s.Checks {
		p.checks[name] = feedback.Check{Name: name, ID: t.newID(), State: feedback.CheckState(state), Details: name + " is " + state}
	}
	if state := map[string]feedback.CheckState{"running": feedback.Pending, "done": feedback.Passing}[s.ReviewBot]; state != "" {
		p.checks["review bot"] = feedback.Check{Name: "review bot", State: state, Reviewer: true}
	}
	t.changeComments(s)
	if s.Pause != nil {
		if t.pause.Reason = ""; *s.Pause {
			t.pause.Reason = "by the test"
		}
	}
	return t.judge(s)
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func (c *prChange) apply(p *pull) {
	pr, run := &p.pr, &p.state.Run
	for field, value := range map[*string]*string{
		&pr.Title: c.Title, &pr.Branch: c.Branch, &pr.Base: c.Base, &pr.Mergeable: c.Mergeable, &run.GivenTicket: c.Ticket, &run.TaskType: c.TaskType,
	} {
		set(field, value)
	}
	for field, value := range map[*bool]*bool{&pr.Draft: c.Draft, &pr.Fork: c.Fork, &pr.Approved: c.Approved, &pr.Open: c.Open} {
		set(field, value)
	}
	set(&pr.DefaultBranch, c.DefaultBranch)
	set(&pr.Labels, c.Labels)
	if c.Author != nil {
		pr.Author = actor(*c.Author, nil)
	}
}

// actor reads a login. A person can write to the repository, unless they are called stranger.
func actor(name string, canWrite *bool) feedback.Actor {
	login, bot := strings.CutSuffix(strings.TrimPrefix(name, "@"), "[bot]")
	a := feedback.Actor{Login: login, Bot: bot, CanWrite: !bot && !strings.EqualFold(login, "stranger")}
	set(&a.CanWrite, canWrite)
	return a
}

func (t *timeline) push(p *pull) {
	p.pr.Head = t.newID()
	clear(p.checks)
	for _, d := range p.state.Dispatches { // No push of a test loses a fix.
		d.Proof.Head = p.pr.Head
	}
}

func (t *timeline) changeComments(s *step) {
	for _, c := range s.Comments {
		p, name := t.pull(cmp.Or(c.Run, s.Run)), cmp.Or(c.Name, "comment on line "+fmt.Sprint(c.line)+"/"+t.newID())
		content := feedback.Content{
			Key: name, Source: feedback.Source(cmp.Or(c.Source, string(feedback.Inline))), Author: actor(cmp.Or(c.Author, "reviewer"), c.CanWrite),
			Path: c.Path, Line: c.Line, Severity: c.Severity, Outdated: c.Outdated, PublishedAt: t.now.Add(-c.Age),
		}
		write(&content, cmp.Or(c.Body, "A remark on this line ("+name+")."))
		p.comments, p.stale, t.named[name] = append(p.comments, content), true, p
	}
	change := func(name string, do func(*feedback.Content)) {
		p := t.named[name]
		if at := slices.IndexFunc(p.comments, func(c feedback.Content) bool { return c.Key == name }); at >= 0 {
			do(&p.comments[at])
			p.stale = true
		}
	}
	for name, body := range s.Edit {
		change(name, func(c *feedback.Content) { write(c, body) })
	}
	for _, name := range s.Resolve {
		change(name, func(c *feedback.Content) { c.Resolved = true })
	}
	for _, name := range s.Delete {
		p := t.named[name]
		p.comments, p.stale = slices.DeleteFunc(p.comments, func(c feedback.Content) bool { return c.Key == name }), true
	}
}

// write gives a comment its text, and what reviewloop reads out of a text with one finding.
func write(c *feedback.Content, body string) {
	comment := findings.Comment{Source: c.Source, Body: body}
	if c.Body, c.Notice = body, ""; c.Author.Bot {
		comment.Bot, c.Fingerprint = c.Author.Login, findings.Fingerprint(c.Path, body)
	}
	if found := findings.Read(comment); len(found) == 1 {
		c.Body, c.Notice, c.Oversize, c.Severity = found[0].Body, found[0].Notice, found[0].Oversize, cmp.Or(c.Severity, found[0].Severity)
	}
}

// judge applies the model's labels and the user's verdicts, which are about items that have been read.
func (t *timeline) judge(s *step) (err error) {
	with := func(name string, do func(*feedback.State, *feedback.Item) error) {
		p := t.named[name]
		if p.stale {
			t.sync(p)
		}
		if item := p.item(name); item == nil {
			err = errors.Join(err, fmt.Errorf("%s has not been read, so nothing can be said about it", name))
		} else {
			err = errors.Join(err, do(p.state, item))
		}
	}
	for _, l := range s.Labels {
		with(l.Item, func(_ *feedback.State, item *feedback.Item) error {
			item.Label = feedback.Label{Intent: l.Intent, Confidence: *cmp.Or(l.Confidence, new(1.0)), Reason: "labelled by the test"}
			if l.Intent == "error" {
				item.Label = feedback.Label{Failure: "the test says so"}
			}
			return nil
		})
	}
	for _, name := range s.Approve {
		with(name, func(state *feedback.State, item *feedback.Item) error { return state.Approve(item, "", t.now) })
	}
	for _, name := range s.Ignore {
		with(name, func(state *feedback.State, item *feedback.Item) error { return state.Dismiss(item, t.now) })
	}
	return err
}

// endAgent ends the run's dispatch with one outcome for all of its items.
func (t *timeline) endAgent(p *pull, outcome string, diff []*fileChange) error {
	d := p.state.Unsettled()
	switch {
	case outcome == "":
		return nil
	case d == nil || d.Stage != feedback.Working:
		return fmt.Errorf("agent: expected an agent at work on %s, got none", p.pr.NodeID)
	case outcome == "failed":
		t.settle(p, feedback.Ending{Outcome: feedback.Failed, Reason: "the agent failed"})
		return nil
	case outcome == string(feedback.ClaimFixed):
		d.Commit, p.judged = t.newID(), t.judgeFix(p, d, diff)
	}
	d.Result = &feedback.Result{Report: &feedback.Report{}}
	for _, given := range d.Batch {
		d.Result.Report.Items = append(d.Result.Report.Items, feedback.Claim{ID: given.Item, Outcome: feedback.ClaimOutcome(outcome)})
	}
	screened := screen.For(t.policy, p.state, t.now)
	if asks := screened.Settings().Publish == "ask" || !d.Ordered && !screened.Automatic(); asks && (d.HasFix() || p.state.HasAnswersToPost()) || len(p.judged.trace.Holding()) > 0 {
		d.Stage = feedback.Awaiting
		t.ask(p, "the agent's work waits for you to publish or discard it", p.state.With(feedback.Queued))
		return nil
	}
	t.settle(p, feedback.Ending{Outcome: feedback.Completed, Proof: d.Commit})
	return nil
}

// judgeFix takes a fix with no diff to change one line in each file that its items are on.
func (t *timeline) judgeFix(p *pull, d *feedback.Dispatch, diff []*fileChange) judgement {
	files := filesOf(diff)
	if diff == nil {
		for _, given := range d.Batch {
			files = append(files, rules.File{Path: cmp.Or(p.state.Item(given.Item).Path, "file"), Added: 1})
		}
		slices.SortFunc(files, func(a, b rules.File) int { return strings.Compare(a.Path, b.Path) })
		files = slices.Compact(files)
	}
	judged := judge(t.policy.GuardsFor(p.pr.Repo), screen.For(t.policy, p.state, t.now).GuardFacts(d, files), t.now)
	t.broken = append(t.broken, judged.failures()...)
	return judged
}

func (t *timeline) publish(p *pull, publish *bool) error {
	switch d := p.state.Unsettled(); {
	case publish == nil:
	case d == nil || d.Stage != feedback.Awaiting:
		return fmt.Errorf("publish: expected work that waits for you on %s, got none", p.pr.NodeID)
	case *publish:
		t.settle(p, feedback.Ending{Outcome: feedback.Completed, Proof: d.Commit})
	default:
		t.settle(p, feedback.Ending{Outcome: feedback.Discarded, Reason: "discarded by you"})
	}
	return nil
}

func (t *timeline) settle(p *pull, ending feedback.Ending) {
	p.judged = judgement{}
	settings := t.policy.For(p.pr.Repo).ReviewFeedback
	settled := p.state.Settle(ending, feedback.Retry{MaxAttempts: settings.MaxAttempts, Backoff: settings.DispatchInterval}, t.now)
	if ending.Proof != "" {
		t.push(p)
		if slices.ContainsFunc(settled, func(item *feedback.Item) bool { return item.Source == feedback.Conflict }) {
			p.pr.Mergeable = feedback.Mergeable
		}
	}
	if declined := slices.DeleteFunc(settled, func(item *feedback.Item) bool { return item.Status != feedback.Declined || !item.Personal() }); len(declined) > 0 {
		t.ask(p, "the agent declined a person's feedback", declined)
	}
}

func (t *timeline) ask(p *pull, message string, items []*feedback.Item) {
	p.state.Announce(feedback.Alert{Time: t.now, Intent: string(intents.EscalateGuidance), Message: message}, items)
}
