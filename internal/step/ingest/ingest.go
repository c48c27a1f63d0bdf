// Package ingest is the sync step. It has a forge read the pull requests that changed,
// and stores their feedback, screened, as items.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// Forge reads pull requests. A sync hands what it reads to the Step's Keep and KeepChecks.
type Forge interface {
	Sync(ctx context.Context, scope feedback.SyncScope) feedback.SyncOutcome
	Read(ctx context.Context, nodeID string) (feedback.Snapshot, error)
	ReadChecks(ctx context.Context, run feedback.Run) (feedback.CheckReading, error)
}

// Step is the sync step of a tick, and the way to read one run again.
type Step struct {
	Forge  Forge
	Store  *store.Store
	Policy func() *policy.Policy
	Now    func() time.Time
	Log    *slog.Logger
}

// ErrSwitchedOff means that the policy has review feedback disabled.
var ErrSwitchedOff = errors.New("review feedback is switched off; set git_pr.review_feedback.enabled to true")

// Sync reads what has changed on GitHub, or with everything every watched run.
// Each cause of failure alerts once, and again when it is over.
func (s *Step) Sync(ctx context.Context, everything bool) (feedback.SyncOutcome, error) {
	p := s.Policy()
	if !p.GitPR.ReviewFeedback.Enabled {
		return feedback.SyncOutcome{}, ErrSwitchedOff
	}
	outcome := s.Forge.Sync(ctx, feedback.SyncScope{
		Repos: p.Watch.Repos, Authors: p.Watch.Authors, Everything: everything, Signature: intakeSignature(p),
		Conversation: func(repo string) bool { return p.For(repo).ReviewFeedback.IncludeConversationComments },
	})
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	errs := []error{s.reportSyncFailures(ctx, outcome)}
	for _, failure := range outcome.Failures {
		errs = append(errs, failure.Err)
	}
	return outcome, errors.Join(errs...)
}

// intakeSignature changes when the policy lets in feedback that earlier syncs may have skipped.
func intakeSignature(p *policy.Policy) string {
	sources := func(s policy.ReviewFeedback) string {
		return fmt.Sprint(s.Enabled, s.IncludeReviewComments, s.IncludeReviewBodies, s.IncludeConversationComments)
	}
	signature := sources(p.GitPR.ReviewFeedback)
	for _, override := range p.Repos {
		if own := sources(p.For(override.Repo).ReviewFeedback); own != sources(p.GitPR.ReviewFeedback) {
			signature += " " + override.Repo + " " + own
		}
	}
	if p.GitPR.Conflicts.Mode == policy.Off {
		signature += " no conflicts"
	}
	return signature
}

// FailureCause begins the cause of the alert for a sync's failure, and is a storage format.
const FailureCause = "sync: "

// reportSyncFailures alerts once for each cause, and again when a sync shows that it is over.
func (s *Step) reportSyncFailures(ctx context.Context, outcome feedback.SyncOutcome) error {
	now, failing := s.Now(), map[string]feedback.Alert{}
	for _, failure := range outcome.Failures {
		failing[failure.Cause] = feedback.Alert{Time: now, Intent: string(intents.EscalateBlocked), Message: "cannot read feedback: " + failure.Err.Error()}
	}
	raised, err := s.Store.ReconcileAlerts(ctx, FailureCause, failing, func(cause string, _ time.Time) (bool, *feedback.Alert) {
		message := "reading GitHub works again"
		if repo, ok := strings.CutPrefix(cause, feedback.RepoCause); ok {
			message = "reading " + repo + " no longer fails"
		}
		return outcome.Checked(cause), &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: message}
	})
	for _, alert := range raised {
		err = errors.Join(err, s.Store.RecordSync(ctx, feedback.SyncEvent{At: now, Failed: true, Summary: alert.Message}))
	}
	return err
}

// Refresh reads one run again before acting on it, and returns the reading. That is not a
// further sync: it takes no more of a backlog that max_items_per_sync is holding back.
func (s *Step) Refresh(ctx context.Context, run feedback.Run) (feedback.Snapshot, error) {
	snapshot, err := s.reread(ctx, run)
	if err != nil {
		return snapshot, err
	}
	state, err := s.Store.State(ctx, run.Key)
	if err != nil || state.Unsettled() != nil { // Settling has no use for checks.
		return snapshot, err
	}
	err = s.syncChecks(ctx, state.Run)
	if err == nil || slices.ContainsFunc(state.With(feedback.New), func(item *feedback.Item) bool { return item.Source == feedback.FailedCheck }) {
		return snapshot, err
	}
	s.Log.Warn("going on without a new reading of the checks", "run", run.ID(), "error", err)
	return snapshot, nil
}

// RefreshFeedback is Refresh without the checks.
func (s *Step) RefreshFeedback(ctx context.Context, run feedback.Run) error {
	_, err := s.reread(ctx, run)
	return err
}

func (s *Step) reread(ctx context.Context, run feedback.Run) (feedback.Snapshot, error) {
	snapshot, err := s.Forge.Read(ctx, run.PR.NodeID)
	if err != nil {
		return snapshot, err
	}
	return snapshot, s.Upsert(ctx, snapshot, func(state *feedback.State) bool { return !state.Run.MoreToTake })
}

// SyncRun syncs one run now.
func (s *Step) SyncRun(ctx context.Context, run feedback.Run) error {
	snapshot, err := s.Forge.Read(ctx, run.PR.NodeID)
	if err != nil {
		return err
	}
	if err := s.Keep(ctx, snapshot); err != nil {
		return err
	}
	state, err := s.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	return s.syncChecks(ctx, state.Run)
}
