package feedback

import "time"

// Usage is what all runs together have used up, as the gate needs to know it.
type Usage struct {
	// Recent holds the unsettled dispatches and the recent settled ones, oldest first.
	Recent []Use
	// UserPause is set by a person, and AgentPause by a usage limit or an expired login.
	UserPause  Pause
	AgentPause Pause
}

// Use is the gate's view of one dispatch.
type Use struct {
	Run       int64
	StartedAt time.Time
	Ordered   bool
	Stage     Stage
	// Idle marks an unsettled dispatch that is stuck with no job or no worker, and so needs no agent's place.
	Idle    bool
	Outcome Outcome
	CostUSD float64
}

// Counts reports whether the dispatch counts against the daily limit.
func (u Use) Counts() bool { return u.Outcome.counts() }

func (o Outcome) counts() bool { return o != Limited && o != Abandoned }
