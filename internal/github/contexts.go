package github

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Check is a check run or a commit status.
type Check struct {
	feedback.Check
	// Identity is the same for this check on any commit, whatever set it off.
	Identity string
	// Result is GitHub's word for how it ended, and Description a commit status's one line.
	Result, Description string
	// Run is set for a check run, which has an Output under its ID.
	Run bool
}

// checkContext is a CheckRun or a StatusContext.
type checkContext struct {
	ID string

	DatabaseID                   int64
	Name, Conclusion, DetailsURL string
	CheckSuite                   struct {
		App         struct{ Slug string }
		WorkflowRun struct {
			Event    string
			Workflow struct{ Name string }
		}
	}

	Context, State, Description, TargetURL string
	CreatedAt                              time.Time
	Creator                                Account
}

const actionsApp = "github-actions"

// reviewers holds the review bots' apps, and the names of their checks: not all report through their own app.
var reviewers = []string{
	"coderabbitai", "coderabbit", "copilot-pull-request-reviewer", "copilot code review", "cursor", "cursor bugbot", "bugbot",
	"gemini-code-assist", "gemini code assist", "chatgpt-codex-connector", "codex review", "greptile-apps", "greptile", "greptile review",
}

func (c checkContext) name() string {
	const longest = 200
	return cmp.Or(safetext.Line(c.Name+c.Context, longest), "unnamed")
}

func (c checkContext) app() string { return cmp.Or(c.CheckSuite.App.Slug, c.Creator.Actor().Login) }

func (c checkContext) identity() string {
	return fmt.Sprintf("%q %q %q %q", c.CheckSuite.App.Slug, c.CheckSuite.WorkflowRun.Workflow.Name, c.Name, c.Context)
}

func (c checkContext) check() Check {
	check := Check{
		Check:    feedback.Check{ID: c.ID, State: feedback.Pending, App: c.app()},
		Identity: c.identity(), Result: strings.ToLower(c.Conclusion + c.State), Description: c.Description, Run: c.Context == "",
	}
	if link := c.DetailsURL + c.TargetURL; strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://") {
		check.URL = link
	}
	if !check.Run {
		check.ID += "@" + c.CreatedAt.UTC().Format(time.RFC3339)
	}
	switch check.Result {
	case "success", "neutral", "skipped":
		check.State = feedback.Passing
	case "failure", "error", "timed_out", "startup_failure":
		check.State = feedback.Failing
	case "", "pending", "expected":
	default:
		// Cancelled, stale or waiting for a person: it says nothing about the code, and nobody is at work on it.
		return check
	}
	check.Reviewer = slices.Contains(reviewers, check.App) || slices.Contains(reviewers, strings.ToLower(c.name()))
	if check.Run && check.App == actionsApp {
		check.Job = c.DatabaseID
	}
	return check
}

// latestChecks keeps the latest run of each check, and gives each a name of its own.
func latestChecks(all []checkContext) []Check {
	latest := map[string]checkContext{}
	for _, c := range all {
		key := c.identity() + c.CheckSuite.WorkflowRun.Event
		if was, ok := latest[key]; !ok || cmp.Or(cmp.Compare(c.DatabaseID, was.DatabaseID), c.CreatedAt.Compare(was.CreatedAt)) >= 0 {
			latest[key] = c
		}
	}
	var kept []checkContext
	var checks []Check
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		check := latest[key].check()
		check.Name = latest[key].name()
		kept, checks = append(kept, latest[key]), append(checks, check)
	}
	qualify(checks, func(i int, name string) string {
		source := cmp.Or(safetext.Line(kept[i].CheckSuite.WorkflowRun.Workflow.Name, 100), kept[i].CheckSuite.App.Slug, "status")
		return source + " / " + name
	})
	qualify(checks, func(i int, name string) string {
		return name + " (" + cmp.Or(kept[i].CheckSuite.WorkflowRun.Event, "other") + ")"
	})
	qualify(checks, func(i int, name string) string { return fmt.Sprintf("%s #%d", name, i+1) })
	slices.SortFunc(checks, func(a, b Check) int { return strings.Compare(a.Name, b.Name) })
	return checks
}

// qualify lengthens the names that several checks share.
func qualify(checks []Check, longer func(i int, name string) string) {
	uses := map[string]int{}
	for _, check := range checks {
		uses[check.Name]++
	}
	for i, check := range checks {
		if uses[check.Name] > 1 {
			checks[i].Name = longer(i, check.Name)
		}
	}
}
