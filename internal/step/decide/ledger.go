package decide

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

// day is the window of the daily limits. It slides, so that midnight does not double them.
const day = 24 * time.Hour

// Horizon is how far back the gate looks.
func Horizon(p *policy.Policy, now time.Time) time.Time {
	return now.Add(-max(day, p.GitPR.ReviewFeedback.DispatchInterval))
}

// Ledger sums up what has been used of the limits that runs share.
type Ledger struct {
	pauseOfAll  feedback.Pause
	agentPauses map[string]feedback.Pause
	// inWindow and today hold when automatic dispatches began, oldest first.
	inWindow []time.Time
	today    map[int64][]time.Time
	working  map[int64]bool
	// Spent is the agents' cost in the last 24 hours, in US dollars.
	Spent float64
	// SpentBy divides it by agent.
	SpentBy map[string]float64
	// UnknownCosts counts the dispatches of that time whose agent has finished, and reported no cost.
	UnknownCosts int
}

// NewLedger sums up the usage since Horizon.
func NewLedger(p *policy.Policy, usage feedback.Usage, now time.Time) *Ledger {
	ledger := &Ledger{
		pauseOfAll: PauseOfAll(p, usage, now), agentPauses: usage.AgentPauses,
		today: map[int64][]time.Time{}, working: map[int64]bool{}, SpentBy: map[string]float64{},
	}
	for _, use := range usage.Recent {
		age := now.Sub(use.StartedAt)
		if (use.Stage == feedback.Working || use.Stage == feedback.Publishing) && !use.Idle {
			ledger.working[use.Run] = true
		}
		if age < day {
			ledger.Spent += use.CostUSD
			ledger.SpentBy[use.Agent] += use.CostUSD
			if use.CostUSD == 0 && use.Stage != feedback.Working && use.Counts() && !use.Revert {
				ledger.UnknownCosts++
			}
		}
		if use.Ordered || !use.Counts() {
			continue
		}
		if age < p.GitPR.ReviewFeedback.DispatchInterval {
			ledger.inWindow = append(ledger.inWindow, use.StartedAt)
		}
		if age < day {
			ledger.today[use.Run] = append(ledger.today[use.Run], use.StartedAt)
		}
	}
	return ledger
}

// Reserve counts an automatic dispatch that is about to be claimed.
func (l *Ledger) Reserve(run int64, now time.Time) {
	if !l.working[run] {
		l.working[run], l.inWindow = true, append(l.inWindow, now)
	}
}

// InWindow counts the automatic dispatches in the present dispatch_interval.
func (l *Ledger) InWindow() int { return len(l.inWindow) }

// Working counts the dispatches that take up an agent's place.
func (l *Ledger) Working() int { return len(l.working) }

// Today counts a run's automatic dispatches in the last 24 hours.
func (l *Ledger) Today(run int64) int { return len(l.today[run]) }

// BudgetLeft returns what remains of the daily budget, and false if there is no budget.
func (l *Ledger) BudgetLeft(p *policy.Policy) (float64, bool) {
	return max(p.Agent.DailyBudgetUSD-l.Spent, 0), p.Agent.DailyBudgetUSD > 0
}

// nextSlot is when fewer than limit of the starts will lie within the window. It is zero if never.
func nextSlot(starts []time.Time, limit int, window time.Duration) time.Time {
	if limit <= 0 {
		return time.Time{}
	}
	return starts[len(starts)-limit].Add(window)
}
