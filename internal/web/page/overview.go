package page

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

type overview struct {
	view.Overview
	Orders []order `json:"orders"`
}

func (p *page) overview(ctx context.Context) (all overview, err error) {
	// An order that ends in between is then shown as pending a moment longer, and not as never given.
	if all.Orders, err = p.currentOrders(ctx, ""); err == nil {
		all.Overview, err = view.ReadOverview(ctx, p.core)
	}
	return all, err
}

type overviewView struct {
	overview
	Filter string
	Cards  []card
	Failed []order
	// Count is how many things need the person, and More how many of those have no card.
	Count, More int
	Rows        []view.RunOverview
	Chart       chart
}

func (p *page) overviewView(r *http.Request) (any, error) {
	all, err := p.overview(r.Context())
	shown := overviewView{overview: all, Filter: r.URL.Query().Get("q"), Chart: chartOf(all.Fixes)}
	shown.Cards, shown.Count, shown.More = cardsOf(all)
	shown.Failed = failedOrders(all.Orders, func(id string) bool {
		return slices.ContainsFunc(all.Needs, func(need view.Need) bool { return need.Run == id && need.Kind == view.NeedPublish })
	})
	shown.Count += len(shown.Failed)
	words := strings.Fields(strings.ToLower(shown.Filter))
	for _, run := range all.Runs {
		if matches(run, words) {
			shown.Rows = append(shown.Rows, run)
		}
	}
	slices.SortStableFunc(shown.Rows, func(a, b view.RunOverview) int { return cmp.Compare(activity(b), activity(a)) })
	return shown, err
}

func matches(run view.RunOverview, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(strings.ToLower(run.ID+" "+run.Title+" "+run.Ticket), word)
	})
}

func activity(run view.RunOverview) int {
	switch {
	case run.NeedsYou:
		return 1 + run.Needs[0].Urgency()
	case !run.Complete || run.Feedback[feedback.New] > 0:
		return 1
	}
	return 0
}
