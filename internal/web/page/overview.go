package page

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
)

// waiting is what waits in the operator's memory, and not in the store.
type waiting struct {
	Questions []questions.Question `json:"questions"`
	Orders    []order              `json:"orders"`
}

// waiting returns what waits on a run, or with an empty run on any.
func (p *page) waiting(ctx context.Context, run string) (waiting, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	asked, err := p.questions.List(ctx)
	if errors.Is(err, questions.ErrNoOperator) { // Then no agent can ask, either.
		err = nil
	}
	asked = slices.DeleteFunc(append([]questions.Question{}, asked...), func(q questions.Question) bool {
		return run != "" && !strings.EqualFold(q.Run, run)
	})
	return waiting{asked, p.orders.list(run)}, err
}

// Failed returns the orders that have failed.
func (w waiting) Failed() []order {
	return slices.DeleteFunc(slices.Clone(w.Orders), func(o order) bool { return o.Error == "" })
}

type overview struct {
	view.Overview
	waiting
}

func (p *page) overview(ctx context.Context) (all overview, err error) {
	if all.Overview, err = view.ReadOverview(ctx, p.core); err != nil {
		return all, err
	}
	if all.waiting, err = p.waiting(ctx, ""); err != nil {
		all.Problems = append(all.Problems, "cannot read the agents' questions: "+p.words(err))
	}
	return all, nil
}

// mostCards bounds each kind of card under "Needs you". The list of runs leads to the rest.
const mostCards = 20

type overviewView struct {
	overview
	Filter string
	// Count is how many things need the person, and More how many of those have no card.
	Count, More int
	HeldCards   []view.ItemDetail
	// Urgent runs come before the held items, and Later ones after.
	Urgent, Later []view.RunOverview
	Rows          []view.RunOverview
	Chart         chart
}

func (p *page) overviewView(r *http.Request) (any, error) {
	all, err := p.overview(r.Context())
	shown := overviewView{overview: all, Filter: r.URL.Query().Get("q"), Chart: chartOf(all.Fixes)}
	words := strings.Fields(strings.ToLower(shown.Filter))
	for _, run := range all.Runs {
		switch run.Need {
		case "":
		case view.NeedPublish, string(intents.EscalateBlocked):
			shown.Urgent = append(shown.Urgent, run)
		default:
			shown.Later = append(shown.Later, run)
		}
		if matches(run, words) {
			shown.Rows = append(shown.Rows, run)
		}
	}
	slices.SortStableFunc(shown.Rows, func(a, b view.RunOverview) int { return cmp.Compare(activity(b), activity(a)) })
	shown.Count = len(all.Problems) + len(all.Questions) + len(all.Failed()) + len(all.Held) + len(shown.Urgent) + len(shown.Later)
	shown.HeldCards, shown.Urgent, shown.Later = first(all.Held, &shown.More), first(shown.Urgent, &shown.More), first(shown.Later, &shown.More)
	return shown, err
}

func first[T any](cards []T, left *int) []T {
	shown := min(len(cards), mostCards)
	*left += len(cards) - shown
	return cards[:shown]
}

func matches(run view.RunOverview, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(strings.ToLower(run.ID+" "+run.Title+" "+run.Ticket), word)
	})
}

func activity(run view.RunOverview) int {
	switch {
	case run.NeedsYou || run.Need != "":
		return 2
	case !run.Complete || run.Feedback[feedback.New] > 0:
		return 1
	}
	return 0
}
