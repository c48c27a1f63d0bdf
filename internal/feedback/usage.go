package feedback

import "time"

// Usage is what all runs together have used up, as the gate needs to know it.
type Usage struct {
	// Recent holds the unsettled dispatches and the recent settled ones, oldest first.
	Recent []Use
	// UserPause is set by a person.
	UserPause Pause
	// AgentPauses holds, by name, the agents that have met a usage limit, an expired login or an outage.
	AgentPauses map[string]Pause
}

// Use is the gate's view of one dispatch.
type Use struct {
	Run       int64
	Agent     string
	StartedAt time.Time
	Ordered   bool
	// Revert marks a dispatch that has no agent.
	Revert bool
	Stage  Stage
	// Idle marks an unsettled dispatch that is stuck with no job or no worker, and so needs no agent's place.
	Idle    bool
	Outcome Outcome
	CostUSD float64
}

// Counts reports whether the dispatch counts against the cap and the daily limit.
func (u Use) Counts() bool { return u.Outcome.counts() }

func (o Outcome) counts() bool { return o != Limited && o != Abandoned }
