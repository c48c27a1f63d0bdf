package ruletest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/rules"
)

// maxWait bounds a timeline, which is lived tick by tick.
const maxWait = 31 * 24 * time.Hour

// check finds the cases that could never say anything true about a policy.
func (r *reader) check(cases []*Case) {
	names := map[string]bool{}
	for _, c := range cases {
		if strings.TrimSpace(c.Name) == "" {
			r.fail(c.line, "the test has no name; add one that says what it shows")
		} else if names[c.Name] {
			r.fail(c.line, "there is already a test named %.80q; choose another name", c.Name)
		}
		names[c.Name] = true
		switch {
		case c.Steps != nil && (c.Facts != nil || c.Expect != nil):
			r.fail(c.line, "a test has either steps, or facts and expect; in a timeline, expect is part of a step")
		case c.Steps != nil:
			r.checkSteps(c)
		case c.Expect == nil || *c.Expect == factExpectation{place: c.Expect.place}:
			r.fail(c.line, "the test expects nothing; add something like expect: {intent: noop}")
		default:
			r.readFacts(c)
		}
	}
}

func (r *reader) checkSteps(c *Case) {
	var items []string
	var waited time.Duration
	r.checkRunsAreUsed(c.Steps)
	for _, s := range c.Steps {
		r.checkRun(s.line, s.Run)
		if r.checkDiff(s.Diff); s.Diff != nil && s.Agent != string(feedback.ClaimFixed) {
			r.fail(s.line, "a diff is that of a fix; add agent: fixed to the step")
		}
		for _, comment := range s.Comments {
			r.checkRun(comment.line, comment.Run)
			if slices.Contains(items, comment.Name) {
				r.fail(comment.line, "there is already a comment named %.60q; choose another name, or use edit", comment.Name)
			} else if comment.Name != "" {
				items = append(items, comment.Name)
			}
		}
		named := slices.Concat(slices.Sorted(maps.Keys(s.Edit)), s.Resolve, s.Delete, s.Approve, s.Ignore)
		for _, label := range s.Labels {
			if named = append(named, label.Item); label.Intent == "" {
				r.fail(label.line, "the label has no intent; add one, or intent: error for a model that fails")
			}
		}
		if e := s.Expect; e != nil {
			named = append(named, slices.Sorted(maps.Keys(e.Statuses))...)
			if e.isEmpty() {
				r.fail(e.line, "this expects nothing; add something like intent: noop")
			}
		}
		for _, name := range named {
			if !slices.Contains(items, name) {
				r.fail(s.line, "no comment so far is named %.60q; %s", name, suggest(name, items))
			}
		}
		if waited += s.Wait; waited > maxWait {
			r.fail(s.line, "the test waits for more than the limit of %d days in all; start it later with at", maxWait/(24*time.Hour))
			return
		}
	}
	if !slices.ContainsFunc(c.Steps, func(s *step) bool { return s.Expect != nil }) {
		r.fail(c.line, "the test expects nothing; add something like expect: {intent: noop} to a step")
	} else if last := c.Steps[len(c.Steps)-1]; last.Expect == nil {
		r.fail(last.line, "nothing checks what this last step does; add an expect to it, or remove it")
	}
}

func (e *stepExpectation) isEmpty() bool {
	return e.Verdict == (verdictExpectation{}) && e.Gate == nil && e.Agent == nil && len(e.Statuses) == 0 && e.Guards == nil && e.Dispatches == nil && e.Alerts == nil
}

// checkRunsAreUsed finds a mistyped run, which would be a fresh pull request that meets any expectation of quiet.
func (r *reader) checkRunsAreUsed(steps []*step) {
	var used []string
	use := func(id string) {
		if ref, err := feedback.ParseRef(id); err == nil {
			used = append(used, strings.ToLower(ref.String()))
		}
	}
	for i, s := range steps {
		if i == 0 && s.Run == "" && (len(s.Comments) == 0 || s.Comments[0].Run == "") {
			use(defaultRun.String())
		}
		if i == 0 || s.PR != nil || s.Push || s.Checks != nil || s.ReviewBot != "" {
			use(s.Run)
		}
		for _, comment := range s.Comments {
			use(cmp.Or(comment.Run, s.Run))
		}
		if ref, err := feedback.ParseRef(s.Run); err == nil && s.Expect != nil && !slices.Contains(used, strings.ToLower(ref.String())) {
			r.fail(s.line, "nothing has happened on %s so far; %s", ref, suggest(ref.String(), slices.Compact(slices.Sorted(slices.Values(used)))))
		}
	}
}

func (r *reader) checkRun(line int, id string) {
	if _, err := feedback.ParseRef(id); id != "" && err != nil {
		r.fail(line, "run: %v", err)
	}
}

// readFacts lays the given facts over those of an idle run under the case's policy.
func (r *reader) readFacts(c *Case) {
	read := func(repo string) bareFacts {
		facts := idleFacts(c, repo)
		if c.Facts != nil {
			r.decode(c.Facts, reflect.ValueOf(&facts).Elem(), key{name: "facts"})
		}
		return facts
	}
	// The repository, which is one of the facts, decides which settings apply.
	c.facts = read(read(defaultRun.Repo).Run.Repo)
	if tally := &c.facts.Feedback; tally.New == 0 {
		tally.New = len(tally.Items)
	}
	c.facts.Feedback.WaitedFor = max(c.facts.Feedback.WaitedFor, c.facts.Feedback.QuietFor)
	for i := range c.facts.Feedback.Items {
		readAuthor(&c.facts.Feedback.Items[i])
	}
	switch r.checkDiff(c.facts.Diff); {
	case c.facts.Diff == nil && c.Expect.Guards != nil:
		r.fail(c.Expect.line, "guards are about a fix; add it to the facts, as in diff: [{path: app.go, added: 3}]")
	case c.facts.Diff != nil && c.Expect.Guards == nil:
		r.fail(c.Expect.line, "only guards see diff; expect those that hold it, as in guards: [large-fix], or guards: none")
	}
	switch screens := c.Expect.Filter != nil || c.Expect.Action != nil; {
	case c.facts.Item == nil && screens:
		r.fail(c.Expect.line, "filter and action are about one item; add it to the facts, as in item: {bot: true}")
	case c.facts.Item != nil && !screens:
		r.fail(c.Expect.line, "only filters see item; expect a filter or an action, or give it to the rules as feedback: {items: [...]}")
	case c.facts.Item != nil:
		readAuthor(c.facts.Item)
	}
}

// readAuthor takes a login as a timeline does, so that "name[bot]" is a bot and me is you.
func readAuthor(item *rules.Item) {
	author := actor(item.Author, nil)
	item.Author, item.Bot = author.Login, item.Bot || author.Bot
	item.ByMe = item.ByMe || !item.Bot && strings.EqualFold(item.Author, viewer)
}
