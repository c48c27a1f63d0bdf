package page

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// card shows one need. Held items get one each.
type card struct {
	view.Need
	// On is its run, if it has one that is listed.
	On *runControls
	// Items holds the held item, or those that the agent who asks is working on.
	Items []view.ItemDetail
}

// ID is the same for as long as the need lasts, and the run's first need has the run's own.
func (c card) ID() string {
	if c.On == nil || c.On.Need == c.Kind {
		return "need-" + c.Run
	}
	return "need-" + c.Run + "-" + c.Kind
}

// Pill names the need.
func (c card) Pill() pill {
	switch intents.Intent(c.Kind) {
	case view.NeedPublish:
		return waitPill(c.On.Holds)
	case view.NeedRepair:
		return pill{"bad", "Problem"}
	case view.NeedPosting:
		return pill{"warn", "Replies held back"}
	case view.NeedResume:
		return pill{"warn", "Paused"}
	case intents.EscalateBlocked:
		return pill{"bad", "Blocked"}
	case intents.CIFailed:
		return pill{"bad", "Checks failed"}
	case intents.MergeConflict:
		return pill{"bad", "Conflict"}
	case intents.ReadyToMerge:
		return pill{"good", "Ready to merge"}
	case intents.ReviewFeedbackReady:
		return pill{"info", "Feedback ready"}
	}
	return pill{"warn", "Your call"}
}

const mostSubjects = 3

// Subjects returns the first of the items that the agent who asks is working on, and MoreSubjects counts the rest.
func (c card) Subjects() []view.ItemDetail { return c.Items[:min(len(c.Items), mostSubjects)] }
func (c card) MoreSubjects() int           { return len(c.Items) - len(c.Subjects()) }

// InHand reports whether the person has given the order that meets the need.
func (c card) InHand() bool { return c.Dispatchable() && c.On.Waiting() != nil }

// runControls is a run with the page's orders on it, which together say what can be pressed.
type runControls struct {
	view.RunOverview
	orders []order
}

// API is the address of the run's routes.
func (r runControls) API() string { return "/api" + runPath(r.ID) }

// New counts the items that Dispatch would send now.
func (r runControls) New() int {
	if !r.Complete {
		return 0
	}
	return r.Feedback[feedback.New]
}

// Waiting returns an order whose agent has yet to start, or nil.
func (r runControls) Waiting() *order {
	at := slices.IndexFunc(r.orders, func(o order) bool { return o.Run == r.ID && o.Error == "" && o.needsAgent() })
	if at < 0 || !r.Complete || r.New() == 0 {
		return nil
	}
	return &r.orders[at]
}

// DispatchMeets reports whether Dispatch is the answer to a need.
func (r runControls) DispatchMeets(need view.Need) bool { return r.New() > 0 && need.Dispatchable() }

// TakesNote reports whether the work that waits could be sent back, which it can if nothing else holds up a dispatch.
func (r runControls) TakesNote() bool {
	return r.Refusal == nil || r.Refusal.Cause == decide.AwaitsPublish
}

// failedOrders leaves out an order to push whose work waits again, since that work's card says why.
func failedOrders(orders []order, awaits func(run string) bool) []order {
	return slices.DeleteFunc(slices.Clone(orders), func(o order) bool {
		return o.Error == "" || (o.Action == "publish" || o.Action == "undo") && awaits(o.Run)
	})
}

// mostCards bounds each kind of card under "Needs you". The list of runs leads to the rest.
const mostCards = 20

// cardsOf returns the first cards of each kind, how many things need the person, and how many of those have no card.
func cardsOf(all overview) (cards []card, count, more int) {
	runs := make(map[string]*runControls, len(all.Runs))
	for _, run := range all.Runs {
		runs[strings.ToLower(run.ID)] = &runControls{run, all.Orders}
	}
	held, atWork, shown := byRun(all.Held), byRun(all.AtWork), map[string]int{}
	add := func(c card) {
		if !c.InHand() {
			count++
		}
		if shown[c.Kind]++; shown[c.Kind] > mostCards {
			more++
		} else {
			cards = append(cards, c)
		}
	}
	for _, need := range all.Needs {
		run := strings.ToLower(need.Run)
		if need.Kind != view.NeedVerdict {
			add(card{need, runs[run], atWork[run]})
			continue
		}
		for i := range held[run] {
			add(card{need, runs[run], held[run][i : i+1]})
		}
	}
	return cards, count, more
}

func byRun(items []view.ItemDetail) map[string][]view.ItemDetail {
	runs := map[string][]view.ItemDetail{}
	for _, item := range items {
		run := strings.ToLower(item.Run)
		runs[run] = append(runs[run], item)
	}
	return runs
}
