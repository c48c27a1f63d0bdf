package decide

import (
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// notice is an alert that the run's state calls for, whether or not it was raised before.
type notice struct {
	intent        intents.Intent
	message, next string
	items         []*feedback.Item
	// episode names a condition that alerts once while it lasts. Without
	// one, the notice alerts whenever it has an item or revision that is news.
	episode string
}

func (n notice) due(run feedback.Run) bool {
	if n.episode != "" {
		return n.episode != run.Episode
	}
	return feedback.Unannounced(n.items, string(n.intent))
}

// notices returns the alerts that the run calls for. At most one has an episode.
func (r *Run) notices() []notice {
	if r.unwatched() != nil {
		return nil
	}
	var notices []notice
	message, next := r.explain()
	fresh := r.State.With(feedback.New)
	switch intent := r.Verdict.Intent; {
	case r.blocked != nil && (r.Wants || intent == intents.EscalateBlocked && r.Verdict.BuiltIn):
		notices = append(notices, notice{intents.EscalateBlocked, r.blocked.Reason, r.blocked.Next, fresh, string(r.blocked.Limit)})
	case intent == intents.ReviewFeedbackReady && r.assists(), intent == intents.EscalateGuidance && !r.Verdict.BuiltIn && len(fresh) > 0:
		notices = append(notices, notice{intent, message, next, fresh, ""})
	case intent != intents.Noop && intent != intents.ReviewFeedbackReady && !r.Verdict.BuiltIn:
		notices = append(notices, notice{intent, message, next, fresh, string(intent) + " by " + r.Verdict.Rule})
	}
	// Held items alert whatever the rules say, or a busy run would hide them.
	if held := r.State.With(feedback.Held); len(held) > 0 {
		message, next := r.explainHeld()
		notices = append(notices, notice{intents.EscalateGuidance, message, next, held, ""})
	}
	return notices
}

func episodeOf(notices []notice) string {
	if len(notices) == 0 {
		return ""
	}
	return notices[0].episode
}

// HasNews reports whether Announce would change anything.
func (r *Run) HasNews() bool {
	notices := r.notices()
	return episodeOf(notices) != r.State.Run.Episode || slices.ContainsFunc(notices, func(n notice) bool { return n.due(r.State.Run) })
}

// Announce raises the alerts that the user has not had yet.
func (r *Run) Announce() {
	notices := r.notices()
	for _, n := range notices {
		if n.due(r.State.Run) {
			r.State.Announce(feedback.Alert{Time: r.now, Intent: string(n.intent), Message: n.message, Next: n.next}, n.items)
		}
	}
	r.State.Run.Episode = episodeOf(notices)
}
