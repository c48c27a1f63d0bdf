package operator

import (
	"sync"
	"time"
)

// Stats counts what an operator has done since it was opened.
type Stats struct {
	// Ticks and ModelCalls include those that failed. A call labels one run's new items.
	Ticks, FailedTicks           int
	ModelCalls, FailedModelCalls int
	// LastTick is when the last tick of Run ended, and before the first when the operator was opened.
	LastTick time.Time
}

// Stats returns the counts so far. Any goroutine may call it.
func (o *Operator) Stats() Stats {
	o.counts.mu.Lock()
	defer o.counts.mu.Unlock()
	return o.counts.Stats
}

type counts struct {
	mu sync.Mutex
	Stats
}

func (t *counts) addTick(failure error, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Ticks, t.LastTick = t.Ticks+1, now
	if failure != nil {
		t.FailedTicks++
	}
}

func (t *counts) addModelCall(failed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ModelCalls++; failed {
		t.FailedModelCalls++
	}
}
