package notify

import (
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func commentWith(id int64) *feedback.Item {
	item := &feedback.Item{ID: id}
	item.Revision = "first"
	return item
}

func orderedOnce() *taskOrder {
	task := newTaskOrder()
	task.notice(nil, func(*taskOrder) {})
	return task
}

func TestOneOrderTriesAnItemOnce(t *testing.T) {
	task, item := orderedOnce(), commentWith(1)
	items := []*feedback.Item{item}
	if !task.order(items) || task.order(items) {
		t.Fatal("the first look, and only that, must start sending")
	}
	task.beginTry()
	task.markSent([]feedback.BatchItem{{Item: 1, Revision: "first"}})
	task.notice(nil, nil)
	if task.order(items); task.wants(item) || !task.endSending() {
		t.Fatal("a notice that came during the dispatch sends the failed item again")
	}
	if task.notice(nil, nil); !task.order(items) {
		t.Fatal("a notice after the failure does not send the item again")
	}
}

func TestAnOrderCoversOnlyWhatWasThereAtTheTime(t *testing.T) {
	task, seen, later := orderedOnce(), commentWith(1), commentWith(2)
	task.order([]*feedback.Item{seen})
	if !task.wants(later) {
		t.Error("a comment that shows up while looking is left out")
	}
	if !task.endLooking() || !task.wants(seen) || task.wants(later) {
		t.Error("once the looking is over, the order must be what was found")
	}
}

func TestNothingIsDroppedAtTheEnd(t *testing.T) {
	task := orderedOnce()
	task.order([]*feedback.Item{commentWith(1)})
	task.beginTry()
	task.order([]*feedback.Item{commentWith(2)})
	if task.endSending() {
		t.Error("sending ended though more was ordered during the try")
	}
	if task.notice(nil, nil); task.endLooking() {
		t.Error("looking ended though a notice waits")
	}
}

func TestAPromptIsOwedFromItsNoticeUntilItIsSent(t *testing.T) {
	task := newTaskOrder()
	task.notice(commentWith(1), func(*taskOrder) {})
	if _, owed := task.owed()[1]; !owed {
		t.Error("a prompt is not owed before the first look")
	}
	if task.markSent([]feedback.BatchItem{{Item: 1, Revision: "first"}}); len(task.owed()) > 0 {
		t.Error("a prompt that was sent is still owed")
	}
}
