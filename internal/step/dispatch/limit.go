package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/policy"
)

// LimitCause and its name are the active alert of an agent that cannot work. It lasts
// over several pauses, so that each further try does not alert again.
const LimitCause = "agent limit: "

const (
	// longestBackoff is where the wait stops doubling.
	longestBackoff = 30 * time.Minute
	// quietBackoff is the longest wait that wakes nobody. What needs a person begins with a longer one.
	quietBackoff = 2 * time.Minute
)

// noteLimit pauses the dispatch's agent if it could not work, and ends the matter if it could.
func (s *settling) noteLimit(ctx context.Context, result feedback.Result) error {
	now, agent := s.Now(), s.dispatch.Agent
	usage, err := s.Store.Usage(ctx, now)
	switch last := usage.AgentPauses[agent]; {
	case err != nil:
		return err
	case result.Limit != nil:
		// One of several may go unused for weeks, and so never be seen to work again. Its next limit is news.
		if len(s.Policy().Agents) > 0 && !last.Until.IsZero() && now.Sub(last.Until) > longestBackoff {
			last = feedback.Pause{}
			if _, err := s.Store.ClearAlert(ctx, LimitCause+agent, nil); err != nil {
				return err
			}
		}
		result.Limit.Reason = s.oneLine(result.Limit.Reason)
		return s.pauseAgent(ctx, usage, nextPause(last, *result.Limit, now), result.Limit.Backoff > quietBackoff)
	case last.Active(now) || result.Failure != "" && result.Tokens == 0: // A model that answered is back, even if its fix is bad.
		return nil
	case last.Backoff > 0:
		if err := s.Store.SetAgentPause(ctx, agent, feedback.Pause{}); err != nil {
			return err
		}
	}
	_, err = s.Store.ClearAlert(ctx, LimitCause+agent, &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: decide.TheAgent(agent) + " works again"})
	return err
}

// nextPause returns the pause that follows the last one, when an agent has met a limit.
func nextPause(last, limit feedback.Pause, now time.Time) feedback.Pause {
	if limit.Backoff == 0 {
		return limit
	}
	// Agents that worked side by side meet the same outage, and count as one try.
	if last.Active(now) && (last.Backoff == 0 || last.Backoff >= limit.Backoff) {
		return last
	}
	limit.Backoff = min(max(limit.Backoff, 2*last.Backoff), longestBackoff)
	limit.Until = now.Add(limit.Backoff) // By this machine's clock, not a worker's.
	return limit
}

func (s *settling) pauseAgent(ctx context.Context, usage feedback.Usage, pause feedback.Pause, needsPerson bool) error {
	agent := s.dispatch.Agent
	if needsPerson && pause.Reason != usage.AgentPauses[agent].Reason { // An earlier alert may have said that waiting is enough.
		if _, err := s.Store.ClearAlert(ctx, LimitCause+agent, nil); err != nil {
			return err
		}
	}
	if err := s.Store.SetAgentPause(ctx, agent, pause); err != nil || pause.Backoff > 0 && pause.Backoff <= quietBackoff {
		return err
	}
	until := "you resume"
	if !pause.Until.IsZero() {
		until = pause.Until.Local().Format("Mon 15:04 MST")
	}
	news := "all dispatch is paused until " + until
	if roster := s.Policy().AgentsFor(s.state.Run.PR.Repo); len(roster) > 1 || agent != policy.DefaultAgent {
		usage.AgentPauses[agent] = pause
		meanwhile := "no fallback is free to take its work"
		if free, _ := decide.FirstFree(roster.Chain(agent), usage.AgentPauses, s.Now()); free != "" && free != agent {
			meanwhile = free + " carries on"
		}
		news = fmt.Sprintf("the agent %s is paused until %s, and %s", agent, until, meanwhile)
	}
	_, err := s.Store.RaiseAlert(ctx, LimitCause+agent, feedback.Alert{
		Time: s.Now(), Intent: string(intents.EscalateBlocked), Next: "reviewloop resume",
		Message: news + ": " + pause.Reason,
	})
	return err
}
