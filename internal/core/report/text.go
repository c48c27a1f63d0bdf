package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

// These keep a report near one screen.
const (
	mostNeeds        = 5
	mostPullRequests = 6
	mostEvents       = 3
	mostReviewers    = 5

	titleWidth  = 60
	quoteWidth  = 80
	reasonWidth = 200
	ownWidth    = 2000
)

// Count is one figure of a Tally, with its words.
type Count struct {
	N     int
	Words string
}

// Counts returns every figure, in the order in which they are shown.
func (t Tally) Counts() []Count {
	return []Count{
		{t.Fixed, "fixed"}, {t.Answered, "answered"}, {t.Declined, "declined"}, {t.Held, "held"}, {t.Ignored, "ignored"},
		{t.Noise, "dropped as noise"}, {t.Resolved, "resolved"}, {t.LeftOpen, "left open"}, {t.Disputed, "disputed"}, {t.Undone, "undone"},
	}
}

func summary(tally Tally, cost Cost) string {
	var parts []string
	for _, count := range tally.Counts() {
		if count.N > 0 {
			parts = append(parts, fmt.Sprint(count.N, " ", count.Words))
		}
	}
	if spent := feedback.Spending(cost.USD, cost.Unknown > 0); spent != "" {
		parts = append(parts, spent)
	}
	return strings.Join(parts, " · ")
}

// Summary is the totals and the cost on one line.
func (r Report) Summary() string { return summary(r.Total, r.Cost) }

// Summary is the counts and the cost on one line.
func (p PullRequest) Summary() string { return summary(p.Tally, p.Cost) }

// Events says on one inert line each what was pushed, and then what went otherwise.
func (p PullRequest) Events() (lines []string) {
	var agents []string
	commits := map[string][]string{}
	for _, d := range slices.Backward(p.Dispatches) {
		if d.Result != pushed && d.Result != replied {
			lines = append(lines, d.words())
		}
	}
	for _, d := range p.Dispatches {
		if agent := d.agent(); d.Result == pushed {
			if commits[agent] = append(commits[agent], feedback.ShortCommit(d.Commit)); len(commits[agent]) == 1 {
				agents = append(agents, agent)
			}
		}
	}
	for at, agent := range agents {
		const mostCommits = 6
		list := strings.Join(commits[agent][:min(len(commits[agent]), mostCommits)], ", ")
		if more := len(commits[agent]) - mostCommits; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		lines = slices.Insert(lines, at, "pushed "+list+" by "+agent)
	}
	return lines
}

// Heading says on one inert line what became of whose finding.
func (r Reply) Heading() string {
	line := string(r.Status) + " " + safetext.Line(r.Author, titleWidth)
	if r.Place != "" {
		line += " on " + safetext.Line(r.Place, titleWidth)
	}
	return line
}

// agent names the default agent by its kind, since the user gave it no name.
func (d Dispatch) agent() string {
	switch {
	case d.Agent != policy.DefaultAgent:
		return safetext.Line(d.Agent, titleWidth)
	case d.Kind == "" || d.Kind == "command":
		return "the agent"
	}
	return d.Kind
}

func (d Dispatch) words() string {
	commit, reason := feedback.ShortCommit(d.Commit), safetext.Line(d.Reason, reasonWidth)
	switch d.Result {
	case undone:
		return commit + " by " + d.agent() + " was undone"
	case lost:
		return commit + " by " + d.agent() + " is not on the branch any more, or only in part"
	case reverted:
		return "reverted " + feedback.ShortCommit(d.Reverts) + " in " + commit
	case string(feedback.Working):
		return d.agent() + " is at work"
	case string(feedback.Awaiting):
		return "work by " + d.agent() + " waits for you, and is not pushed"
	case string(feedback.Revised):
		return "a draft by " + d.agent() + " was sent back"
	case string(feedback.Publishing):
		return "a commit is being published"
	}
	return "nothing pushed; " + cmp.Or(reason, d.Result)
}

// Notes says what limits the report: retention, and an operator that is not there to see anything.
func (r Report) Notes() (notes []string) {
	if !r.Begins.IsZero() {
		notes = append(notes, "The span goes back further than history is kept. The data begins on "+r.When(r.Begins)+".")
	}
	switch {
	case r.LastSync.IsZero():
		notes = append(notes, "GitHub has not been read yet.")
	case !r.OperatorRunning:
		notes = append(notes, "The operator is not running. GitHub was last read on "+r.When(r.LastSync)+".")
	}
	return notes
}

// When writes a time in the report's zone, with its year if that is another.
func (r Report) When(at time.Time) string {
	if at = at.In(r.Until.Location()); at.Year() != r.Until.Year() {
		return at.Format("Mon 2 Jan 2006 15:04")
	}
	return at.Format("Mon 2 Jan 15:04")
}

// Text is the report for a terminal or an alert. Other people's words are inert in it, and start no line.
func (r Report) Text(style safetext.Style) string {
	var out text
	out.line("%s", style.Bold("Since "+r.When(r.Since)))
	for _, note := range r.Notes() {
		out.line("%s", style.Yellow(note))
	}
	if len(r.Needs) == 0 {
		out.line("\nNothing needs you.")
	} else {
		out.line("\n%s", style.Bold("Needs you:"))
	}
	for _, need := range r.Needs[:min(len(r.Needs), mostNeeds)] {
		out.line("  %s  %s", style.Bold(safetext.Line(cmp.Or(need.Run, need.Kind), reasonWidth)), safetext.Line(need.What, 2*reasonWidth))
		out.line("    Next: %s", safetext.Line(need.Next, ownWidth))
	}
	out.more("  and %d more, which `reviewloop status` lists", len(r.Needs)-mostNeeds)

	if len(r.PullRequests) == 0 {
		out.line("\nNothing happened: no feedback was fixed, answered, held or dropped.")
		return out.String()
	}
	heading := style.Bold(feedback.Count(len(r.PullRequests), "pull request") + ":")
	if len(r.PullRequests) > 1 {
		heading += " " + r.Summary()
	}
	out.line("\n%s", heading)
	for _, pr := range r.PullRequests[:min(len(r.PullRequests), mostPullRequests)] {
		out.pullRequest(pr, style)
	}
	out.more("  and %d more, which `reviewloop report --json` lists", len(r.PullRequests)-mostPullRequests)

	if len(r.Reviewers) > 0 {
		out.line("\n%s", style.Bold("Reviewers:"))
	}
	for _, reviewer := range r.Reviewers[:min(len(r.Reviewers), mostReviewers)] {
		out.line("  %s  %s", style.Bold(safetext.Line(reviewer.Name, titleWidth)), summary(reviewer.Tally, Cost{}))
	}
	out.more("  and %d more", len(r.Reviewers)-mostReviewers)
	return out.String()
}

type text struct{ strings.Builder }

func (t *text) line(format string, args ...any) { fmt.Fprintf(t, format+"\n", args...) }

func (t *text) more(format string, n int) {
	if n > 0 {
		t.line(format, n)
	}
}

func (t *text) pullRequest(pr PullRequest, style safetext.Style) {
	name := style.Bold(pr.Run)
	if pr.State != "open" {
		name += " (" + pr.State + ")"
	}
	t.line("  %s  %s", name, safetext.Line(pr.Title, titleWidth))
	if summary := pr.Summary(); summary != "" {
		t.line("    %s", summary)
	}
	events := pr.Events()
	for _, reply := range pr.Replies {
		if reply.Text == "" {
			events = append(events, reply.Heading())
		} else {
			events = append(events, reply.Heading()+": “"+safetext.Line(reply.Text, quoteWidth)+"”")
		}
	}
	for _, event := range events[:min(len(events), mostEvents)] {
		t.line("    %s", event)
	}
	t.more("    and %d more", len(events)-mostEvents)
}
