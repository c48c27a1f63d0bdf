package prompt

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxConventionsBytes = 32_000
	maxOutputBytes      = 16_000
)

//go:embed report.md
var reportContract string

//go:embed selfreview.md
var selfReviewSteps string

// fields is what a template sees. Other people's text is quoted already, so no
// template can forget to do it. docs/reference/prompt.md lists these names.
type fields struct {
	Run, URL, Title, Branch, Base, Ticket string
	Description, Stack                    string
	Feedback, Report, SelfReview          string
	Verify, FailedOutput, Draft           string
	Conventions, ConventionsFile          string
	GitHubAccess                          bool
}

func fieldNames() string {
	var names []string
	for field := range reflect.TypeFor[fields]().Fields() {
		names = append(names, "."+field.Name)
	}
	return strings.Join(names, ", ")
}

func fieldsOf(b Batch) fields {
	pr := b.PR
	f := fields{
		Run: feedback.Run{PR: pr}.ID(), URL: pr.URL, Title: inline(pr.Title), Branch: inline(pr.Branch), Base: inline(pr.Base),
		Description: b.Brief.Description, Stack: stackText(b.Brief.Stack),
		Feedback: b.Brief.Feedback, Report: report(b), Draft: draftText(b.Brief.Draft), GitHubAccess: b.GitHubAccess,
	}
	if ticket := b.Brief.Ticket; ticket != "" {
		f.Ticket = inline(ticket)
	}
	if b.SelfReview {
		f.SelfReview = strings.TrimSpace(selfReviewSteps)
	}
	if len(b.Verify) > 0 {
		f.Verify = safetext.Fence("sh", strings.Join(b.Verify, "\n"))
	}
	if output := safetext.Terminal(b.Brief.FailedOutput); output != "" {
		end := tail(output, maxOutputBytes)
		f.FailedOutput = safetext.Fence("text", end) + leftOut(len(output)-len(end), "start")
	}
	if strings.TrimSpace(b.Conventions) != "" {
		start := safetext.Head(b.Conventions, maxConventionsBytes)
		f.Conventions = safetext.Fence("markdown", start) + leftOut(len(b.Conventions)-len(start), "end")
		f.ConventionsFile = inline(b.ConventionsFile)
	}
	return f
}

func leftOut(bytes int, where string) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf("\n\nThat is shortened: %s left out at its %s.", count(bytes, "byte"), where)
}

func report(b Batch) string {
	ids := slices.Sorted(slices.Values(b.Brief.ItemIDs))
	example := int64(1)
	if len(ids) > 0 {
		example = ids[0]
	}
	how := "write your report as JSON to the file that the environment variable `REVIEWLOOP_REPORT` names"
	if b.Structured {
		how = "give your report as your structured output"
	}
	return fmt.Sprintf("When you have finished, %s. It has exactly one entry for each of these ids: %s.\n\n", how, joinIDs(ids)) +
		fmt.Sprintf(reportContract, example) + subjectsText(b.Brief.Subjects)
}

func joinIDs(ids []int64) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(words, ", ")
}
