package notify

import (
	"maps"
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

// taskOrder is what the notices of one task have ordered. It does no I/O.
type taskOrder struct {
	// again holds a notice that came while looking.
	again chan struct{}

	// saving is held while the order is stored, and guards saved.
	saving sync.Mutex
	saved  map[int64]itemVersion

	mu sync.Mutex
	noticeProgress
	ordered map[int64]itemVersion
	// prompts holds the typed items that were accepted, and that a look may not have found yet.
	prompts map[int64]itemVersion
	// sent holds the revision of each item that went out, so that one order never tries a failed item twice.
	sent map[int64]string
	// grown is set when more was ordered during a try.
	grown bool
	// found is set once the latest notice has found something.
	found   bool
	alerted string
}

func newTaskOrder() *taskOrder {
	return &taskOrder{again: make(chan struct{}, 1), ordered: map[int64]itemVersion{}, prompts: map[int64]itemVersion{}, sent: map[int64]string{}}
}

func (t *taskOrder) report() noticeProgress {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := t.noticeProgress
	report.looking = t.looking && !t.found
	return report
}

// notice calls startLooking unless a look is under way. Typed is the notice's prompt, or nil.
func (t *taskOrder) notice(typed *feedback.Item, startLooking func(*taskOrder)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.found = false; !t.sending {
		clear(t.sent) // The person has seen how those ended, and asks again.
	}
	if typed != nil {
		delete(t.sent, typed.ID)
		t.prompts[typed.ID] = versionOf(typed)
	}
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
func (t *taskOrder) endLooking() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.looking = len(t.again) > 0; !t.looking {
		clear(t.prompts)
	}
	return !t.looking
}

// order adds the new items, and reports whether the caller must start sending.
func (t *taskOrder) order(items []*feedback.Item) (start bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, item := range items {
		if t.sent[item.ID] == item.Revision {
			continue
		}
		if _, known := t.ordered[item.ID]; !known {
			t.grown, t.found = true, true
		}
		t.ordered[item.ID] = versionOf(item)
	}
	start = len(t.ordered) > 0 && !t.sending
	t.sending = t.sending || start
	return start
}

// wants is the order. While we look, it also takes what the dispatch's own reading finds first.
func (t *taskOrder) wants(item *feedback.Item) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, ordered := t.ordered[item.ID]
	return ordered || t.looking && t.sent[item.ID] != item.Revision
}

// owed returns what is ordered and not yet sent.
func (t *taskOrder) owed() map[int64]itemVersion {
	t.mu.Lock()
	defer t.mu.Unlock()
	owed := maps.Clone(t.prompts)
	maps.Copy(owed, t.ordered)
	return owed
}

func (t *taskOrder) beginTry() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grown = false
}

func (t *taskOrder) markSent(batch []feedback.BatchItem) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure, t.alerted = "", ""
	for _, batchItem := range batch {
		delete(t.ordered, batchItem.Item)
		delete(t.prompts, batchItem.Item)
		t.sent[batchItem.Item] = batchItem.Revision
	}
}

// endSending drops the order, unless it grew during the last try.
func (t *taskOrder) endSending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sending = t.grown; !t.sending {
		clear(t.ordered)
	}
	return !t.sending
}

func (t *taskOrder) setFailure(failure string, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure, t.failedAt = failure, now
}

func (t *taskOrder) isNews(alerted string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	news := alerted != t.alerted
	t.alerted = alerted
	return news
}
