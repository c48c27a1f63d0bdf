package page

import (
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func functions(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"prose": newMarkdown().render, "plain": safetext.Reveal, "web": web, "runPath": runPath,
		"diffLines": diffLines, "hunkLines": hunkLines, "pillsOf": pillsOf, "tally": tally, "sentence": safetext.Sentence,
		"waitPill": waitPill, "outcome": outcome, "withoutLinksTo": withoutLinksTo,
		"count": feedback.Count, "short": feedback.ShortCommit,
		"gist":     func(text string) string { return safetext.Line(text, 70) },
		"excerpt":  func(text string) string { return safetext.Line(text, 300) },
		"span":     func(d time.Duration) string { return decide.Span(max(d.Round(time.Second), time.Second)) },
		"percent":  func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"dollars":  feedback.Dollars,
		"cost":     func(usd float64) string { return feedback.Spending(usd, usd == 0) },
		"ago":      func(at time.Time) string { return ago(now().Sub(at)) },
		"left":     func(until time.Time) string { return left(until.Sub(now())) },
		"spending": func(knownUSD float64, unknown int) string { return feedback.Spending(knownUSD, unknown > 0) },
	}
}

// ago and left are coarse, so that a page at rest stays the same from one second to the next.
func ago(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%dm ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh ago", d/time.Hour)
	}
	return fmt.Sprintf("%dd ago", d/(24*time.Hour))
}

func left(d time.Duration) string {
	switch {
	case d <= 0:
		return ""
	case d < time.Minute:
		return "under a minute"
	}
	return decide.Span(d.Round(time.Minute))
}

// web returns an address if it is http or https, and else nothing. A check's link is whatever its app chose.
func web(address string) string {
	if link, err := url.Parse(address); err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https" {
		return ""
	}
	return address
}

// runPath is the address of a run's page. An agent may name anything as its run, which then has none.
func runPath(id string) string {
	ref, err := feedback.ParseRef(id)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("/runs/%s/%d", ref.Repo, ref.Number)
}

// pill is a word or two, with a class that colours it.
type pill struct{ Tone, Text string }

// outcome is how a dispatch ended, or how far it has got.
func outcome(d view.DispatchDetail) pill {
	switch d.Outcome {
	case "":
		return pill{"info", string(d.Stage)}
	case feedback.Completed:
		return pill{"good", string(d.Outcome)}
	case feedback.Failed:
		return pill{"bad", string(d.Outcome)}
	case feedback.Revised:
		return pill{"calm", "sent back"}
	case feedback.Stranded:
		return pill{"bad", "stuck on its worker"}
	}
	return pill{"calm", string(d.Outcome)}
}

// pillsOf is what is worth saying about a run at a glance.
func pillsOf(run view.RunOverview) (pills []pill) {
	add := func(holds bool, tone, text string) {
		if holds {
			pills = append(pills, pill{tone, text})
		}
	}
	ready, waits := run.Need == string(intents.ReadyToMerge), waitPill(run.Holds)
	add(run.Intent == string(intents.EscalateBlocked), "bad", "blocked")
	add(run.NeedsYou && run.Needs[0].Kind == view.NeedAnswer, "warn", "asks you")
	if work := run.Work; work != nil {
		add(work.AwaitsPerson(), waits.Tone, strings.ToLower(waits.Text))
		add(work.PushWaits(), "warn", "push waiting")
		add(work.Job != "" && work.Result == nil, "info", "agent at work")
		add(work.Result != nil && !work.AwaitsPerson() && !work.PushWaits() && work.Cancel == "", "info", "publishing")
	}
	add(run.Checks == string(feedback.Failing), "bad", feedback.Count(len(run.FailingChecks), "check")+" failing")
	add(run.Checks == string(feedback.Passing) && !ready, "good", "checks pass")
	add(run.Mergeable == feedback.Conflicting, "bad", "conflict")
	add(ready, "good", "ready to merge")
	add(run.WhyAssist != "", "calm", "in assist by auto_when")
	add(run.Paused, "warn", "paused")
	add(run.Draft, "calm", "draft")
	return pills
}

func tally(counts map[feedback.Status]int) (pills []pill) {
	for _, status := range feedback.Statuses {
		if counts[status] > 0 {
			pills = append(pills, pill{string(status), fmt.Sprint(counts[status], " ", status)})
		}
	}
	return pills
}

// codeLine is a line of a diff, with a class that colours it.
type codeLine struct{ Class, Text string }

func diffLines(diff string) (lines []codeLine) {
	const mostLines, mostBytes = 3000, 512 << 10
	inHunk, size := false, 0
	for line := range strings.Lines(diff) {
		if size += len(line); len(lines) == mostLines || size > mostBytes {
			return append(lines, codeLine{"del file", "The diff goes on, and is too long for this page. See all of it with: reviewloop diff"})
		}
		class := ""
		switch {
		case strings.HasPrefix(line, "diff "):
			class, inHunk = "file", false
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "meta", true
		case !inHunk:
			class = "meta"
		case line[0] == '+':
			class = "add"
		case line[0] == '-':
			class = "del"
		}
		lines = append(lines, codeLine{class, strings.TrimSuffix(safetext.Reveal(line), "\n")})
	}
	return lines
}

// hunkLines is the end of a comment's hunk, which is where its line is.
func hunkLines(hunk string) []codeLine {
	const most = 6
	lines := strings.Split(strings.TrimRight(hunk, "\n"), "\n")
	return diffLines("@@\n" + strings.Join(lines[max(len(lines)-most, 0):], "\n"))[1:]
}
