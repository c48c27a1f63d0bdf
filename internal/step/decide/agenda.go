package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

// Agenda knows on which runs deciding again would change nothing, so that a tick can leave them at rest.
// It is never stored. The zero value has every run due.
type Agenda struct {
	resting map[int64]rest
	// due holds the versions of the runs that Due last returned.
	due map[int64]int64
}

// rest is everything that a run's last decision depended on.
type rest struct {
	version int64
	policy  *policy.Policy
	paused  bool
	// until is zero if time changes nothing. A clock that is set back to before from ends the rest too.
	from, until time.Time
}

// Due returns the keys of the watched runs to screen and decide. Read their states after their versions.
func (a *Agenda) Due(p *policy.Policy, watched []feedback.RunVersion, usage feedback.Usage, now time.Time) (keys []int64) {
	a.due = map[int64]int64{}
	paused := PauseOfAll(p, usage, now).Active(now)
	for _, run := range watched {
		r, ok := a.resting[run.Key]
		if ok && r.version == run.Version && r.policy == p && r.paused == paused && !now.Before(r.from) && (r.until.IsZero() || now.Before(r.until)) {
			continue
		}
		delete(a.resting, run.Key)
		keys, a.due[run.Key] = append(keys, run.Key), run.Version
	}
	if len(a.resting)+len(keys) > len(watched) { // Some are no longer watched.
		maps.DeleteFunc(a.resting, func(key int64, _ rest) bool {
			_, found := slices.BinarySearchFunc(watched, key, func(run feedback.RunVersion, key int64) int { return cmp.Compare(run.Key, key) })
			return !found
		})
	}
	return keys
}

// Rest puts to rest the runs of a gated round on which there was nothing to do, and returns their keys.
// A run on which another step has work stays due.
func (a *Agenda) Rest(round *Round, hasWork func(*feedback.State) bool) (keys []int64) {
	if round.Policy.ReadsTime() {
		return nil
	}
	if a.resting == nil {
		a.resting = map[int64]rest{}
	}
	// Without its monotonic reading, the time is compared by the wall clock, as stored times are.
	from, paused := round.Now.Round(0), PauseOfAll(round.Policy, round.Usage, round.Now).Active(round.Now)
	for _, run := range round.Runs {
		key := run.State.Run.Key
		if version, due := a.due[key]; due && !hasWork(run.State) && run.idle() {
			a.resting[key] = rest{version: version, policy: round.Policy, paused: paused, from: from, until: run.deadline().Round(0)}
			keys = append(keys, key)
		}
	}
	return keys
}

// Independent reports whether a run has no part in what runs share: the gate and the alerts for all.
func (r *Run) Independent() bool {
	return !r.Wants && r.blocked == nil && r.State.Unsettled() == nil && len(r.Verdict.Failures()) == 0
}

// idle reports whether an independent run has nothing to store or alert. Its limits can only tighten by a dispatch of its own.
func (r *Run) idle() bool {
	// Screening once more also shows this screen the times that the items wait for.
	return r.Independent() && !r.Changed() && !r.HasNews() && !r.State.NeedsScreening(r.screen.Judge)
}

// deadline is when time alone may next change the decision on an idle run, or zero.
func (r *Run) deadline() time.Time {
	r.screen.Within(0, r.State.Run.Pause.Until)
	r.screen.Within(r.settings.BotWait, r.State.Run.HeadStatus.ReviewingSince)
	for _, item := range r.State.With(feedback.New) {
		r.screen.Within(r.settings.QuietPeriod, item.WrittenAt)
		r.screen.Within(quietPeriodsAtMost*r.settings.QuietPeriod, item.WrittenAt)
	}
	return r.screen.Deadline()
}
