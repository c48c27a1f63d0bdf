package runner

import (
	"testing"
	"time"
)

func TestWaitingIsExcusedUpToALimit(t *testing.T) {
	l := limits{total: time.Second, idle: time.Second, silent: 9 * tick, excusable: 30 * tick}
	excused := 0
	for l.excuse(tick) {
		excused++
	}
	if err := l.advance(tick, false); excused != 30 || err != nil || l.spent != tick || l.silent != tick {
		t.Fatalf("after %d ticks: %+v, %v", excused, l, err)
	}
}

func TestAQuestionPastItsDeadlineStopsNoClock(t *testing.T) {
	var w waiting
	deadline := time.Now()
	w.until.Store(&deadline)
	if !w.at(deadline.Add(-tick)) || w.at(deadline) {
		t.Fatal("the deadline is not where waiting ends")
	}
}
