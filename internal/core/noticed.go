package core

import (
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// noticeProgress is how far the notices of one task have got.
type noticeProgress struct {
	looking, sending bool
	// failure is why the last look or try failed, other than a no from the gate.
	failure  string
	failedAt time.Time
}

// noticed is what the notices of one task have ordered. It does no I/O.
type noticed struct {
	// again holds a notice that came while looking.
	again chan struct{}

	mu sync.Mutex
	noticeProgress
	ordered map[int64]bool
	// sent holds the revision of each item that went out, so that one order never tries a failed item twice.
	sent map[int64]string
	// grown is set when more was ordered during a try.
	grown bool
	// found is set once the latest notice has found something.
	found     bool
	complaint string
}

func newNoticed() *noticed {
	return &noticed{again: make(chan struct{}, 1), ordered: map[int64]bool{}, sent: map[int64]string{}}
}

func (t *noticed) report() noticeProgress {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := t.noticeProgress
	report.looking = t.looking && !t.found
	return report
}

// notice calls startLooking unless a look is under way. Typed is the notice's prompt, or 0.
func (t *noticed) notice(typed int64, startLooking func(*noticed)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.found = false; !t.sending {
		clear(t.sent) // The person has seen how those ended, and asks again.
	}
	delete(t.sent, typed)
	if !t.looking {
		t.looking = true
		startLooking(t)
		return
	}
	select {
	case t.again <- struct{}{}:
	default:
	}
}

// endLooking reports false if a notice waits in again.
func (t *noticed) endLooking() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.looking = len(t.again) > 0
	return !t.looking
}

// order adds the new items, and reports whether the caller must start sending.
func (t *noticed) order(items []*feedback.Item) (start bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, item := range items {
		if t.sent[item.ID] != item.Revision && !t.ordered[item.ID] {
			t.ordered[item.ID], t.grown, t.found = true, true, true
		}
	}
	start = len(t.ordered) > 0 && !t.sending
	t.sending = t.sending || start
	return start
}

// wants is the order. While we look, it also takes what the dispatch's own reading finds first.
func (t *noticed) wants(item *feedback.Item) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ordered[item.ID] || t.looking && t.sent[item.ID] != item.Revision
}

func (t *noticed) beginTry() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grown = false
}

func (t *noticed) markSent(batch []feedback.Given) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure, t.complaint = "", ""
	for _, given := range batch {
		delete(t.ordered, given.Item)
		t.sent[given.Item] = given.Revision
	}
}

// endSending drops the order, unless it grew during the last try.
func (t *noticed) endSending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sending = t.grown; !t.sending {
		clear(t.ordered)
	}
	return !t.sending
}

func (t *noticed) setFailure(failure string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure, t.failedAt = failure, now
}

func (t *noticed) isNews(complaint string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	news := complaint != t.complaint
	t.complaint = complaint
	return news
}
