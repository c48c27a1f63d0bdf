package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// inspect judges the commit. It runs in every pass that may push, so that the policy in force and a replay's result are what count.
func (s *settling) inspect(ctx context.Context) error {
	if s.inspected, s.holds = s.dispatch.Commit, nil; s.localTree().Lost(ctx, s.dispatch.Commit) {
		return nil // Nothing can be pushed, and publishing finds out what became of it.
	}
	inspection, holds, err := inspect.Inspect(ctx, inspect.Fix{
		Policy: s.Policy(), State: s.state, Dispatch: s.dispatch, Tree: s.tree(), Secrets: s.Secrets(), Now: s.Now(),
	})
	if err != nil {
		return err
	}
	// Once the commit is on the branch, the remote can no longer tell which of its ancestors were pulled.
	if earlier := s.dispatch.Inspection; earlier != nil && earlier.Commit == inspection.Commit && len(earlier.Own) > 0 {
		inspection.Own = earlier.Own
	}
	s.holds = holds
	return s.change(ctx, func(_ *feedback.State, dispatch *feedback.Dispatch) { dispatch.Inspection = inspection })
}

// askedFor returns the hold of a policy that wants a person to see any work, if it does.
func (s *settling) askedFor() []feedback.Hold {
	if s.dispatch.Released {
		return nil
	}
	if s.Policy().For(s.state.Run.PR.Repo).ReviewFeedback.Publish == "ask" {
		return []feedback.Hold{{Cause: feedback.CauseAsk, Reason: "publish is set to ask"}}
	}
	screened := s.switchedOff(s.state)
	if s.dispatch.Ordered || screened == nil {
		return nil
	}
	reason := "auto mode was switched off while the agent worked"
	if why := screened.AutoWhen.WhyAssist(); why != "" {
		reason += ": " + why
	}
	return []feedback.Hold{{Cause: feedback.CauseAssist, Reason: reason}}
}

// switchedOff returns the screen under which a run is not in auto mode, or nil. A reload takes a moment, and the kill switch must not.
func (d *Dispatcher) switchedOff(state *feedback.State) *screen.Screen {
	for _, p := range []*policy.Policy{d.Policy(), d.PendingPolicy()} {
		if screened := screen.For(p, state, d.Now()); !screened.Automatic() {
			return screened
		}
	}
	return nil
}

// hold leaves the work to a person, unless it is on the branch already: our push
// may have landed just before a crash, and an agent with GitHub access makes its own.
func (s *settling) hold(ctx context.Context, holds []feedback.Hold) error {
	if s.dispatch.Stage != feedback.Publishing && (!s.dispatch.GitHubAccess || s.askedFor() != nil) {
		return s.await(ctx, holds)
	}
	if proved, err := s.endIfOnRemote(ctx); proved || err != nil {
		return err
	}
	return s.await(ctx, holds)
}

// await alerts once for each cause, however often a person tries to publish over it.
func (s *settling) await(ctx context.Context, holds []feedback.Hold) error {
	if tree := s.tree(); tree.UserDir != "" && holds[0].Cause == feedback.CauseSecret { // The user's next push would take it along.
		if _, err := tree.Rescue(ctx, s.dispatch.ID, s.dispatch.Base); err != nil || !tree.StandsAt(ctx, s.dispatch.Base) {
			holds[0].Reason += ", and may still be committed in " + tree.UserDir + ", so do not push from there"
		}
	}
	return s.change(ctx, func(state *feedback.State, dispatch *feedback.Dispatch) {
		news := slices.ContainsFunc(holds, func(hold feedback.Hold) bool { return !dispatch.HeldFor(hold.Cause) })
		if dispatch.Stage, dispatch.Holds, dispatch.Released = feedback.Awaiting, holds, false; !news {
			return
		}
		alert := feedback.Alert{Time: s.Now(), Intent: string(intents.EscalateGuidance), Message: dispatch.WhyWaiting(), Next: "reviewloop diff " + state.Run.ID()}
		if dispatch.HeldFor(feedback.CausePushRefused) {
			alert.Intent, alert.Next = string(intents.EscalateBlocked), "reviewloop publish "+state.Run.ID()
		}
		state.Announce(alert, state.With(feedback.Queued))
	})
}

// announceLeaks tells of the credentials in a commit that reached the branch before it could be held.
func announceLeaks(state *feedback.State, holds []feedback.Hold, now time.Time) {
	for _, hold := range holds {
		if hold.Cause == feedback.CauseSecret || hold.Cause == feedback.CauseTokenShape && !slices.Contains(state.LastDispatch().Waived, hold.Cause) {
			message := "the agent's work is on the branch already, although " + hold.String() + "; revoke that credential"
			state.Announce(feedback.Alert{Time: now, Intent: string(intents.EscalateBlocked), Message: message}, nil)
		}
	}
}
