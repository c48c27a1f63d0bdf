package report

import (
	"cmp"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Dispatch is one piece of an agent's work, or the undoing of one.
type Dispatch struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Result is one of the constants below, or else the dispatch's outcome, or its stage if it has none yet.
	Result string `json:"result"`
	// Commit is set if it was pushed, and Reverts names the fix that it takes back.
	Commit  string `json:"commit,omitempty"`
	Reverts string `json:"reverts,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Kind    string `json:"agent_kind,omitempty"`
	// CostUSD is nil unless the agent reported a cost.
	CostUSD *float64 `json:"cost_usd"`
}

// The results of a dispatch that completed.
const (
	pushed   = "pushed"   // its fix is on the branch
	undone   = "undone"   // its fix was pushed, and the user has had it reverted
	lost     = "lost"     // its fix was pushed, and all or part of it is not found on the branch
	reverted = "reverted" // it is the revert of a fix
	replied  = "replied"  // it pushed nothing, and answered or declined something
)

// Cost is what agents spent in the span.
type Cost struct {
	USD float64 `json:"known_cost_usd"`
	// Unknown counts the dispatches whose agent reported no cost.
	Unknown int `json:"unknown_costs"`
}

// dispatchesOf returns the dispatches that began, ended their work or settled in the span. Each cost counts
// where the agent's work ended, so that work which waits overnight is not paid for in two reports.
func dispatchesOf(state *feedback.State, covered span) (dispatches []Dispatch, cost Cost) {
	dispatches = []Dispatch{}
	for _, d := range state.Dispatches {
		var result feedback.Result
		if d.Result != nil {
			result = *d.Result
		}
		ended := cmp.Or(result.ReadAt, d.SettledAt)
		shown := Dispatch{ID: d.ID, At: cmp.Or(d.SettledAt, ended, d.StartedAt), Result: resultOf(state, d), Reason: d.Reason}
		if !covered.holds(shown.At) && !covered.holds(ended) {
			continue
		}
		if d.Pushed() {
			shown.Commit = d.Commit
		}
		if d.Undoes != "" {
			shown.Reverts = state.Dispatch(d.Undoes).Commit
		} else {
			shown.Agent, shown.Kind = d.Agent, d.AgentKind
		}
		if result.CostUSD > 0 {
			shown.CostUSD = &result.CostUSD
		}
		if covered.holds(ended) && d.Undoes == "" {
			if cost.USD += result.CostUSD; shown.CostUSD == nil && d.Counts() {
				cost.Unknown++
			}
		}
		dispatches = append(dispatches, shown)
	}
	return dispatches, cost
}

func resultOf(state *feedback.State, d *feedback.Dispatch) string {
	switch {
	case d.Outcome == feedback.Completed && !d.Pushed() && d.HasAnswers():
		return replied
	case !d.Pushed():
		return cmp.Or(string(d.Outcome), string(d.Stage))
	case d.Undoes != "":
		return reverted
	case state.Undone(d.Commit):
		return undone
	case d.Proof.Unknown || len(d.Proof.Lost) > 0:
		return lost
	}
	return pushed
}
