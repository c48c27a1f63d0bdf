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
	// Agents divides CostUSD and Tokens, by name.
	Agents map[string]Cost `json:"agents,omitempty"`
	// Fixes counts addressed items by the time from comment to fix. The last counts those past every bound.
	Fixes      [len(FixBounds) + 1]uint64 `json:"fixes"`
	FixSeconds float64                    `json:"fix_seconds"`
}

// Cost is what an agent has reported of its use.
type Cost struct {
	USD    float64 `json:"cost_usd"`
	Tokens int64   `json:"tokens"`
}

// AddCost adds what a dispatch's agent has reported to the costs by agent, which may be nil, and returns them.
func AddCost(costs map[string]Cost, dispatch *Dispatch) map[string]Cost {
	if dispatch.Result == nil {
		return costs
	}
	if costs == nil {
		costs = map[string]Cost{}
	}
	sum := costs[dispatch.Agent]
	costs[dispatch.Agent] = Cost{sum.USD + dispatch.Result.CostUSD, sum.Tokens + dispatch.Result.Tokens}
	return costs
}

// Add counts a dispatch that has just been settled, with the changes that settling made.
func (t *Totals) Add(dispatch *Dispatch, changes []Change) {
	if t.Dispatches == nil {
		t.Dispatches = map[Outcome]int{}
	}
	if t.Agents == nil && (t.CostUSD > 0 || t.Tokens > 0) { // From a release that had only the one agent.
		t.Agents = map[string]Cost{"default": {t.CostUSD, t.Tokens}}
	}
	// Restored work was counted when it was discarded. Counters never fall, so only another ending is added.
	if !dispatch.Restored || dispatch.Outcome != Discarded {
		t.Dispatches[dispatch.Outcome]++
	}
	if result := dispatch.Result; result != nil && !dispatch.Restored {
		t.CostUSD, t.Tokens, t.Agents = t.CostUSD+result.CostUSD, t.Tokens+result.Tokens, AddCost(t.Agents, dispatch)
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
