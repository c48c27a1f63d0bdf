package view

import (
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

// agentPlace is all about a run that decides whether its agent can be started.
type agentPlace struct {
	repo       string
	inCheckout bool
}

// refusalOfOrder is the gate's answer, or else what would stop an order right behind the gate.
// Of GitHub's failures only a refused token counts, since an order may well get past the others.
func (r *reading) refusalOfOrder(run feedback.Run, gate *decide.Refusal) *decide.Refusal {
	if gate != nil && !gate.Transient() && gate.Cause != decide.AwaitsPublish {
		return gate
	}
	if slices.ContainsFunc(r.problems, func(p problem) bool { return p.syncFailure == poll.CauseToken }) {
		return &decide.Refusal{Limit: decide.Obstacle, Reason: "the last sync had no token that GitHub accepts"}
	}
	place := agentPlace{run.PR.Repo, run.Worktree != ""}
	err, checked := r.agentChecks[place]
	if !checked {
		err = r.Dispatcher.CheckAgent(run)
		r.agentChecks[place] = err
	}
	if err != nil {
		return &decide.Refusal{Limit: decide.Obstacle, Reason: safetext.Redact(err.Error(), r.Secrets()...)}
	}
	return gate
}
