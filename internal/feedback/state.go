package feedback

import (
	"slices"
	"time"
)

// State is everything known about one run. The store loads it, a transition
// changes it, and the store saves it with its side effects in one transaction.
type State struct {
	Run Run
	// Items, Dispatches and Replies are oldest first.
	Items      []*Item
	Dispatches []*Dispatch
	Replies    []Reply
	// ResolvedAt says, by thread, when reviewloop last set out to resolve it.
	ResolvedAt map[string]time.Time
	Decision   Decision
	// Roles stands in for the threads in a replay, which has none. It is by item, and is not stored.
	Roles map[int64]Role

	// Effects collects what the transitions since loading have to record and send.
	Effects Effects
}

// Effects are the by-products of transitions.
type Effects struct {
	Changes []Change
	Alerts  []Alert
	Writes  []Reply
	// Syncs says in words what each merged snapshot changed.
	Syncs []SyncEvent
}

// Change is one step in an item's history.
type Change struct {
	Item     *Item
	Revision string
	Ruling
	At time.Time
}

// SyncEvent is a sync that changed something or failed.
type SyncEvent struct {
	At      time.Time
	Failed  bool
	Summary string
}

// Decision is what the rules and the gate last said about a run.
type Decision struct {
	At     time.Time
	Intent string
	// Rule is empty when none matched.
	Rule   string
	Reason string
	// Gate is the gate's answer, or empty when no dispatch was asked for.
	Gate string
	// Until is when a refusal by the gate ends, if it ends by itself.
	Until time.Time
	// Next is the command that a person would type now.
	Next string
	// Needs is what it leaves to a person.
	Needs []Need
	// Digest changes whenever the decision or its facts do, but not as time passes.
	Digest string
	// Record holds the facts and each rule's result as JSON. It is not loaded with the State.
	Record []byte
}

// Need is something that only a person can do for a run. The JSON names are a storage format.
type Need struct {
	Intent string `json:"intent"`
	What   string `json:"what"`
	Next   string `json:"next,omitempty"`
	// Orderable is set for a block that holds only automatic work, so that a person's order gets past it.
	Orderable bool `json:"orderable,omitempty"`
}

// Item returns the item with the given id, or nil.
func (s *State) Item(id int64) *Item {
	if at := slices.IndexFunc(s.Items, func(i *Item) bool { return i.ID == id }); at >= 0 {
		return s.Items[at]
	}
	return nil
}

// With returns the items that have the given status.
func (s *State) With(status Status) []*Item {
	var found []*Item
	for _, item := range s.Items {
		if item.Status == status {
			found = append(found, item)
		}
	}
	return found
}

// Post has the writes made on GitHub, in order.
func (s *State) Post(now time.Time, writes ...Write) {
	for _, write := range writes {
		s.Effects.Writes = append(s.Effects.Writes, Reply{Write: write, CreatedAt: now})
	}
}

func (s *State) move(item *Item, to Status, reason string, now time.Time) {
	s.apply(item, Ruling{Status: to, Reason: reason}, now)
}

func (s *State) apply(item *Item, ruling Ruling, now time.Time) {
	if ruling == item.ruling() {
		return
	}
	item.Status, item.Cause, item.Reason = ruling.Status, ruling.Cause, ruling.Reason
	s.Effects.Changes = append(s.Effects.Changes, Change{item, item.Revision, ruling, now})
}

// Ruling is an item's status, and why it has it.
type Ruling struct {
	Status Status
	Cause  Cause
	Reason string
}

func (i *Item) ruling() Ruling { return Ruling{i.Status, i.Cause, i.Reason} }

// Screener says which of New, Held and Ignored an item should be, and why.
// For an item that is New and stays so, the reason is not used.
type Screener func(*Item) Ruling

// Screen applies the screener to every item that no dispatch has claimed or settled.
func (s *State) Screen(screen Screener, now time.Time) {
	for _, item := range s.Items {
		if ruling, differs := rescreen(item, screen); differs {
			s.apply(item, ruling, now)
		}
	}
}

// NeedsScreening reports whether Screen would change anything.
func (s *State) NeedsScreening(screen Screener) bool {
	return slices.ContainsFunc(s.Items, func(item *Item) bool {
		_, differs := rescreen(item, screen)
		return differs
	})
}

func rescreen(item *Item, screen Screener) (ruling Ruling, differs bool) {
	if !item.screened() {
		return ruling, false
	}
	ruling = screen(item)
	// A new item keeps its reason, which may tell of a failed attempt.
	return ruling, ruling.Status != item.Status || ruling.Status != New && ruling != item.ruling()
}

func (i *Item) screened() bool { return i.Status == New || i.Status == Held || i.Status == Ignored }

// Unannounced reports whether any of the items has yet to be alerted under the intent.
func Unannounced(items []*Item, intent string) bool {
	return slices.ContainsFunc(items, func(i *Item) bool { return !slices.Contains(i.Announced, intent) })
}

// maxQuotes and maxQuoteRunes keep an alert short; `review list` has the rest.
const (
	maxQuotes     = 5
	maxQuoteRunes = 500
)

// Announce raises an alert about the run that quotes the items, those that are news first.
func (s *State) Announce(alert Alert, items []*Item) {
	var news, known []*Item
	for _, item := range items {
		if slices.Contains(item.Announced, alert.Intent) {
			known = append(known, item)
			continue
		}
		item.Announced = append(item.Announced, alert.Intent)
		news = append(news, item)
	}
	for _, item := range append(news, known...)[:min(len(items), maxQuotes)] {
		alert.Items = append(alert.Items, item.quote())
	}
	alert.More = len(items) - len(alert.Items)
	alert.Run, alert.Title, alert.URL = s.Run.ID(), s.Run.PR.Title, s.Run.PR.URL
	alert.Order, alert.OrderURL = s.orderFor(alert.Next, items)
	s.Effects.Alerts = append(s.Effects.Alerts, alert)
}

func (i *Item) quote() Quote {
	quote := Quote{ID: i.ID, Author: i.Author.String(), Place: i.Place(), URL: i.URL, Text: i.Body}
	if runes := []rune(i.Body); len(runes) > maxQuoteRunes {
		quote.Text = string(runes[:maxQuoteRunes]) + "…"
	}
	if i.Status != New {
		quote.Reason = i.Reason
	}
	return quote
}
