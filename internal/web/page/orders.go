package page

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// order is an action that outlasts its request. It is listed while it runs and, if it fails, while that matters.
type order struct {
	ID     int       `json:"id"`
	Run    string    `json:"run"`
	Action string    `json:"action"`
	At     time.Time `json:"at"`
	// Text is what the person typed, so that a failure does not lose it.
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`

	failure failure
}

// Noun is what the page calls the order.
func (o order) Noun() string {
	switch o.Action {
	case "iterate":
		return "message"
	case "revise":
		return "note"
	}
	return o.Action
}

// needsAgent reports whether the order starts an agent, and so may have to wait for a free one.
func (o order) needsAgent() bool {
	return o.Action == "dispatch" || o.Action == "iterate" || o.Action == "revise"
}

// ending is what came of an order: words for its answer, which tell of a failure if there is one.
type ending struct {
	words   string
	failure *failure
}

type orders struct {
	background func(func(context.Context))
	now        func() time.Time

	mu     sync.Mutex
	lastID int
	all    []order
}

// answerWithin lets an order that is refused at once be refused in its own answer.
const answerWithin = 400 * time.Millisecond

// start runs an order in the background. The message is the answer if it goes on for a while.
func (o *orders) start(asked order, message string, do func(context.Context) ending) (any, error) {
	id, err := o.add(asked)
	if err != nil {
		return nil, err
	}
	ended := make(chan ending, 1)
	o.background(func(ctx context.Context) {
		end := do(ctx)
		o.end(id, end)
		ended <- end
	})
	select {
	case <-time.After(answerWithin):
		return done{Message: message, Order: id}, nil
	case end := <-ended:
		if end.failure != nil {
			o.dismiss(id)
			return nil, refuse(http.StatusConflict, "%s", end.words)
		}
		return done{Message: end.words}, nil
	}
}

func (o *orders) add(asked order) (id int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	same := func(other order) bool {
		return other.Run == asked.Run && other.Action == asked.Action && other.Text == asked.Text
	}
	if slices.ContainsFunc(o.all, func(other order) bool { return same(other) && other.Error == "" }) {
		return 0, refuse(http.StatusConflict, "this order on %s is being carried out already; wait for it to end", asked.Run)
	}
	o.lastID++
	asked.ID, asked.At = o.lastID, o.now()
	o.all = append(slices.DeleteFunc(o.all, same), asked) // A new try replaces the failure of the last.
	return asked.ID, nil
}

func (o *orders) end(id int, end ending) {
	o.mu.Lock()
	defer o.mu.Unlock()
	at := slices.IndexFunc(o.all, func(one order) bool { return one.ID == id })
	if end.failure == nil {
		o.all = slices.Delete(o.all, at, at+1)
	} else {
		o.all[at].Error, o.all[at].failure = end.words, *end.failure
	}
}

// dismiss forgets an order, if it has failed.
func (o *orders) dismiss(id int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(one order) bool { return one.ID == id && one.Error != "" })
}

// list returns the orders of a run, or with an empty run all.
func (o *orders) list(run string) []order {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(append([]order{}, o.all...), func(one order) bool { return run != "" && one.Run != run })
}
