package page

import (
	"cmp"
	"net/http"

	"github.com/reviewloop/reviewloop/internal/core/report"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func spanOf(r *http.Request) string {
	return cmp.Or(r.URL.Query().Get("since"), decide.Span(report.DefaultSpan))
}

func (p *page) report(r *http.Request) (report.Report, error) {
	since, err := report.ParseSince(spanOf(r), p.core.Now())
	if err != nil {
		return report.Report{}, refuse(http.StatusBadRequest, "since: %w", err)
	}
	return report.Read(r.Context(), p.core, since)
}

type reportView struct {
	report.Report
	Span  string
	Spans []string
	// The cards are the first of the report's lists, and the counts say how many have none.
	NeedCards                   []view.Need
	PullRequestCards            []report.PullRequest
	MoreNeeds, MorePullRequests int
}

// MostReplies bounds those that are shown for one pull request.
func (reportView) MostReplies() int { return 5 }

func (p *page) reportView(r *http.Request) (any, error) {
	const mostPullRequests = 100
	all, err := p.report(r)
	shown := reportView{Report: all, Span: spanOf(r), Spans: []string{"12h", "24h", "3d", "7d", "30d"}}
	shown.NeedCards = all.Needs[:min(len(all.Needs), mostCards)]
	shown.MoreNeeds = len(all.Needs) - len(shown.NeedCards)
	shown.PullRequestCards = all.PullRequests[:min(len(all.PullRequests), mostPullRequests)]
	shown.MorePullRequests = len(all.PullRequests) - len(shown.PullRequestCards)
	return shown, err
}
