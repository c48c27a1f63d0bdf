package dispatch

import (
	"context"
	"fmt"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// LimitCause is the active alert of an agent that cannot work. It lasts over several
// pauses, so that each further try does not alert again.
const LimitCause = "agent limit"

func (s *settling) noteLimit(ctx context.Context, result feedback.Result) error {
	alert := feedback.Alert{Time: s.Now(), Intent: string(intents.Noop), Message: "the agent works again"}
	if result.Limit == nil {
		usage, err := s.Store.Usage(ctx, alert.Time)
		if err == nil && result.Failure == "" && !usage.AgentPause.Active(alert.Time) {
			_, err = s.Store.ClearAlert(ctx, LimitCause, &alert)
		}
		return err
	}
	result.Limit.Reason = s.oneLine(result.Limit.Reason)
	if err := s.Store.SetAgentPause(ctx, *result.Limit); err != nil {
		return err
	}
	until := "you resume"
	if !result.Limit.Until.IsZero() {
		until = result.Limit.Until.Local().Format("Mon 15:04 MST")
	}
	alert.Intent, alert.Next = string(intents.EscalateBlocked), "reviewloop resume"
	alert.Message = fmt.Sprintf("all dispatch is paused until %s: %s", until, result.Limit.Reason)
	_, err := s.Store.RaiseAlert(ctx, LimitCause, alert)
	return err
}
