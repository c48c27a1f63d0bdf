package feedback

import (
	"slices"
	"time"
)

// FixBounds are the upper bounds of Totals.Fixes. They are a storage format.
var FixBounds = [...]time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour}

// Totals counts all that a home has ever settled. Pruning history leaves it alone. The JSON names are a storage format.
type Totals struct {
	Dispatches map[Outcome]int `json:"dispatches"`
	CostUSD    float64         `json:"cost_usd"`
	Tokens     int64           `json:"tokens"`
	// Fixes counts addressed items by the time from comment to fix. The last counts those past every bound.
	Fixes      [len(FixBounds) + 1]uint64 `json:"fixes"`
	FixSeconds float64                    `json:"fix_seconds"`
}

// Add counts a dispatch that has just been settled, with the changes that settling made.
func (t *Totals) Add(dispatch *Dispatch, changes []Change) {
	if t.Dispatches == nil {
		t.Dispatches = map[Outcome]int{}
	}
	t.Dispatches[dispatch.Outcome]++
	if result := dispatch.Result; result != nil {
		t.CostUSD, t.Tokens = t.CostUSD+result.CostUSD, t.Tokens+result.Tokens
	}
	for _, change := range changes {
		if change.Status == Addressed {
			took := max(change.At.Sub(change.Item.WrittenAt), 0)
			bucket, _ := slices.BinarySearch(FixBounds[:], took)
			t.Fixes[bucket]++
			t.FixSeconds += took.Seconds()
		}
	}
}
