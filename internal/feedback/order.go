package feedback

import (
	"slices"
	"time"
)

// Verb is what an order on GitHub says to do. The values are what the user writes, and a storage format.
type Verb string

// The verbs of an order.
const (
	VerbFix     Verb = "fix"
	VerbPublish Verb = "publish"
	VerbDiscard Verb = "discard"
	VerbStop    Verb = "stop"
	VerbUndo    Verb = "undo"
	VerbIgnore  Verb = "ignore"
	VerbPause   Verb = "pause"
	VerbResume  Verb = "resume"
)

// Verbs lists every verb.
var Verbs = []Verb{VerbFix, VerbPublish, VerbDiscard, VerbStop, VerbUndo, VerbIgnore, VerbPause, VerbResume}

// Line is the order as the user writes it.
func (v Verb) Line() string { return "/reviewloop " + string(v) }

// OrderLine is a line of a comment that speaks to reviewloop. The JSON names are a storage format.
type OrderLine struct {
	// Text is the line as it was written. Verb is empty if that is mistyped.
	Text string `json:"text"`
	Verb Verb   `json:"verb,omitempty"`
	// Note is all that follows fix, up to the next order.
	Note string `json:"note,omitempty"`
}

// OrderComment is a comment under the user's login that holds orders. Its Body is the text beside them.
type OrderComment struct {
	Content
	Lines []OrderLine
}

// PostedOrder is an order from GitHub that is not finished. The JSON names are a storage format.
type PostedOrder struct {
	// Number counts the run's orders from 1.
	Number int64 `json:"number"`
	OrderLine
	// Comment is the node id of its comment, and Beside the comment's other text.
	Comment  string `json:"comment"`
	Beside   string `json:"beside,omitempty"`
	Edited   bool   `json:"edited,omitempty"`
	ThreadID string `json:"thread_id,omitempty"`
	Place    string `json:"place,omitempty"`
	// WrittenAt is the start of the second in which it was written, and SeenAt when it was first read, both by our clock.
	WrittenAt time.Time `json:"written_at"`
	SeenAt    time.Time `json:"seen_at"`
	// Refusal says why it must not run. The user has yet to be told.
	Refusal string `json:"refusal,omitempty"`
	// Claimed is set once this machine has taken an order of the comment, so that the reaction there is its own.
	Claimed bool `json:"claimed,omitempty"`

	// Above holds the comments of its thread as they stood when it was written.
	Above []Text `json:"above,omitempty"`
	// Dispatch is the one that it is about, and Work what of that waited when it was written.
	Dispatch string `json:"dispatch,omitempty"`
	Work     string `json:"work,omitempty"`

	// Taken is set in the transaction that stores its effect. What is left to do can be repeated.
	Taken bool `json:"taken,omitempty"`
	// Earlier counts the dispatches from before it was taken, and Batch holds what a fix is to send.
	Earlier int    `json:"earlier,omitempty"`
	Batch   []Text `json:"batch,omitempty"`
}

// Text names one revision of an item that may have no id yet. The JSON names are a storage format.
type Text struct {
	Key      string `json:"key"`
	Revision string `json:"revision"`
	Edited   bool   `json:"edited,omitempty"`
}

// OrderBook is what a run remembers of the orders on its pull request. The JSON names are a storage format.
type OrderBook struct {
	// Current is set by a reading of a watched run. Until then all that is found is a backlog,
	// except what was written after Since, which an upgrade sets.
	Current bool      `json:"current,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Seen names every comment with orders that was ever read, with a hash of them.
	Seen []string `json:"seen,omitempty"`
	// Open holds the unfinished orders as they were written, and Count numbers them.
	Open  []PostedOrder `json:"open,omitempty"`
	Count int64         `json:"count,omitempty"`

	Waiting WaitingWork `json:"waiting,omitzero"`
	// PauseSetAt is when a command last paused or resumed the run.
	PauseSetAt time.Time `json:"pause_set_at,omitzero"`
}

// WaitingWork says since when work is known to wait for a person. The JSON names are a storage format.
type WaitingWork struct {
	Work  string    `json:"work"`
	Since time.Time `json:"since"`
	// Read is set once the pull request has been read since. An order that was not there then is the later of the two.
	Read bool `json:"read,omitempty"`
}

// Lapse forgets the open orders of a run that is no longer watched. Those written from now on are a backlog.
func (b *OrderBook) Lapse() { b.Current, b.Since, b.Open = false, time.Time{}, nil }

// forgetWork has the orders that were written so far cover no work, even if the same waits again.
func (b *OrderBook) forgetWork() {
	b.Waiting = WaitingWork{}
	for i := range b.Open {
		b.Open[i].Work = ""
	}
}

// Order returns the open order with the given number, or nil.
func (b *OrderBook) Order(number int64) *PostedOrder {
	return b.first(func(o PostedOrder) bool { return o.Number == number })
}

// Next returns the first order that is not taken, or nil.
func (b *OrderBook) Next() *PostedOrder { return b.first(func(o PostedOrder) bool { return !o.Taken }) }

func (b *OrderBook) first(match func(PostedOrder) bool) *PostedOrder {
	if at := slices.IndexFunc(b.Open, match); at >= 0 {
		return &b.Open[at]
	}
	return nil
}

// Close ends an order.
func (b *OrderBook) Close(number int64) {
	b.Open = slices.DeleteFunc(b.Open, func(o PostedOrder) bool { return o.Number == number })
}

// Work names what waits for a person, or is "". It changes with the commit and with the reasons for waiting.
func (s *State) Work() string {
	d := s.Unsettled()
	if d == nil || d.Stage != Awaiting {
		return ""
	}
	return RevisionOf(d.ID + " " + d.Commit + " " + d.WhyWaiting())
}

// WaitsUnnoted reports whether work waits that NoteWaiting has yet to hear of.
func (s *State) WaitsUnnoted() bool {
	work := s.Work()
	return work != "" && work != s.Run.Orders.Waiting.Work
}

// NoteWaiting lets the orders that are written from now on cover the work that waits.
func (s *State) NoteWaiting(now time.Time) {
	if s.WaitsUnnoted() {
		s.Run.Orders.Waiting = WaitingWork{Work: s.Work(), Since: now}
	}
}

// Acknowledge reacts to an order's comment.
func (s *State) Acknowledge(order PostedOrder, reaction Reaction, now time.Time) {
	s.Post(now, Write{Kind: WriteReact, Subject: order.Comment, Reaction: reaction})
	for i := range s.Run.Orders.Open {
		if other := &s.Run.Orders.Open[i]; other.Comment == order.Comment && reaction == Accepted {
			other.Claimed = true
		}
	}
}

// MustWait reports whether an order needs the outcome of an earlier one, or a comment that max_items_per_sync
// has not let in yet. No order keeps a stop waiting.
func (s *State) MustWait(order PostedOrder) bool {
	book, d := &s.Run.Orders, s.Unsettled()
	if !slices.Contains([]Verb{VerbFix, VerbUndo, VerbIgnore}, order.Verb) || order.Refusal != "" ||
		book.first(func(o PostedOrder) bool { return o.Verb == VerbStop && !o.Taken && o.Refusal == "" }) != nil {
		return false
	}
	undoing := book.first(func(o PostedOrder) bool { return o.Verb == VerbUndo && o.Taken }) != nil
	unread := s.Run.MoreToTake && slices.ContainsFunc(order.Above, func(text Text) bool { return s.ItemOf(text.Key) == nil })
	return undoing || unread || d != nil && d.Cancel != ""
}

// ItemOf returns the item with the given key, or nil.
func (s *State) ItemOf(key string) *Item {
	if at := slices.IndexFunc(s.Items, func(i *Item) bool { return i.Key == key }); at >= 0 {
		return s.Items[at]
	}
	return nil
}

// ItemWith returns the item that still has the given text, or nil.
func (s *State) ItemWith(text Text) *Item {
	if item := s.ItemOf(text.Key); item != nil && (item.Revision == text.Revision || item.revision() == text.Revision) {
		return item
	}
	return nil
}

// Sends reports whether a fix is for an item's present text.
func (o PostedOrder) Sends(item *Item) bool {
	return slices.Contains(o.Batch, Text{Key: item.Key, Revision: item.Revision})
}

// Begun returns the dispatches that have carried out any of an order that was taken.
func (s *State) Begun(order PostedOrder) (begun []*Dispatch) {
	for _, d := range s.Dispatches[order.Earlier:] {
		sends := slices.ContainsFunc(d.Batch, func(sent BatchItem) bool {
			return slices.Contains(order.Batch, Text{Key: s.Item(sent.Item).Key, Revision: sent.Revision})
		})
		if d.Outcome != Abandoned && (sends || order.Verb == VerbUndo && d.Undoes == order.Dispatch) {
			begun = append(begun, d)
		}
	}
	return begun
}

// Unsent returns the new items of a fix that no dispatch has been given since. One that came back from a failure is not sent again.
func (s *State) Unsent(order PostedOrder) (ids []int64) {
	begun := s.Begun(order)
	for _, wanted := range order.Batch {
		item := s.ItemOf(wanted.Key)
		sent := func(d *Dispatch) bool { return slices.Contains(d.Batch, BatchItem{item.ID, wanted.Revision}) }
		if item != nil && item.Status == New && order.Sends(item) && !slices.ContainsFunc(begun, sent) {
			ids = append(ids, item.ID)
		}
	}
	return ids
}

// CallOffFixes ends the fixes that were taken, and holds what they have yet to send. It reports whether there was any.
func (s *State) CallOffFixes(now time.Time) (found bool) {
	for _, order := range slices.Clone(s.Run.Orders.Open) {
		if !order.Taken || order.Verb != VerbFix {
			continue
		}
		for _, id := range s.Unsent(order) {
			s.hold(s.Item(id), "you stopped the agent before it began", now)
			found = true
		}
		s.Run.Orders.Close(order.Number)
	}
	return found
}
