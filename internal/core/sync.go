package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// ErrSwitchedOff means that the policy has review feedback disabled.
var ErrSwitchedOff = errors.New("review feedback is switched off; set git_pr.review_feedback.enabled to true")

// Sync reads what has changed on GitHub, or with everything every watched run.
// Each cause of failure alerts once, and again when it is over.
func (c *Core) Sync(ctx context.Context, everything bool) (poll.Outcome, error) {
	p := c.Policy()
	if !p.GitPR.ReviewFeedback.Enabled {
		return poll.Outcome{}, ErrSwitchedOff
	}
	outcome := c.syncer.Sync(ctx, poll.Scope{
		Repos: p.Watch.Repos, Authors: p.Watch.Authors, Everything: everything, Signature: intakeSignature(p),
		Conversation: func(repo string) bool { return p.For(repo).ReviewFeedback.IncludeConversationComments },
	})
	if ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	errs := []error{c.reportSyncFailures(ctx, outcome)}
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

const syncCause = "sync: "

func (c *Core) reportSyncFailures(ctx context.Context, outcome poll.Outcome) error {
	now := c.Now()
	actives, err := c.Store.ActiveAlerts(ctx, syncCause)
	errs := []error{err}
	for _, failure := range outcome.Failures {
		message := "cannot read feedback: " + failure.Err.Error()
		began, err := c.Store.RaiseAlert(ctx, syncCause+failure.Cause, feedback.Alert{Time: now, Intent: string(intents.EscalateBlocked), Message: message})
		if began {
			err = c.Store.RecordSync(ctx, feedback.SyncEvent{At: now, Failed: true, Summary: message})
		}
		errs = append(errs, err)
	}
	for _, active := range actives {
		cause := strings.TrimPrefix(active.Cause, syncCause)
		if !outcome.Checked(cause) || slices.ContainsFunc(outcome.Failures, func(f poll.Failure) bool { return f.Cause == cause }) {
			continue
		}
		message := "reading GitHub works again"
		if repo, ok := strings.CutPrefix(cause, "repo:"); ok {
			message = "reading " + repo + " no longer fails"
		}
		_, err := c.Store.ClearAlert(ctx, active.Cause, &feedback.Alert{Time: now, Intent: string(intents.Noop), Message: message})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// progress returns the reporter of a long sync. A short one says nothing.
func (c *Core) progress() func(done, total int) {
	const every = 2 * time.Second
	var last time.Time
	return func(done, total int) {
		switch now := c.Now(); {
		case done == total:
			last = time.Time{}
		case last.IsZero():
			last = now
		case now.Sub(last) >= every:
			last = now
			c.Log.Info(fmt.Sprintf("read %d of %d pull requests", done, total))
		}
	}
}

// Refresh reads one run again before acting on it. That is not a further sync:
// it takes no more of a backlog that max_items_per_sync is holding back.
func (c *Core) Refresh(ctx context.Context, run feedback.Run) error {
	if err := c.refreshFeedback(ctx, run); err != nil {
		return err
	}
	state, err := c.Store.State(ctx, run.Key)
	if err != nil || state.Unsettled() != nil { // Settling has no use for checks.
		return err
	}
	err = c.syncChecks(ctx, state.Run)
	if err == nil || slices.ContainsFunc(state.With(feedback.New), func(item *feedback.Item) bool { return item.Source == feedback.FailedCheck }) {
		return err
	}
	c.Log.Warn("going on without a new reading of the checks", "run", run.ID(), "error", err)
	return nil
}

func (c *Core) refreshFeedback(ctx context.Context, run feedback.Run) error {
	snapshot, err := c.syncer.Read(ctx, run.PR.NodeID)
	if err != nil {
		return err
	}
	return c.upsert(ctx, snapshot, func(state *feedback.State) bool { return !state.Run.MoreToTake })
}

// Selection names one run, or the runs of a ticket. The zero value stands for all.
type Selection struct{ Run, Ticket string }

// SyncNow is a person's sync. It reads the selected runs whole, settles what has
// finished, and returns the runs. Where some could not be read, it returns an error too.
func (c *Core) SyncNow(ctx context.Context, selection Selection) (runs []feedback.Run, err error) {
	if !c.Policy().GitPR.ReviewFeedback.Enabled {
		return nil, ErrSwitchedOff
	}
	if _, err := c.GitHub.Token(); err != nil {
		return nil, err
	}
	started := c.Now()
	if runs, err = c.find(ctx, selection); errors.As(err, &Unknown{}) || selection == (Selection{}) {
		outcome, syncErr := c.Sync(ctx, selection == Selection{})
		if syncErr == nil && outcome.Deferred != "" {
			syncErr = fmt.Errorf("not everything was read: %s", outcome.Deferred)
		}
		runs, err = c.find(ctx, selection)
		err = cmp.Or(syncErr, err)
	}
	if selection != (Selection{}) {
		for _, run := range runs {
			err = errors.Join(err, c.syncUnlessRead(ctx, run, started))
		}
	}
	if len(runs) == 0 && err != nil {
		return nil, err
	}
	return runs, errors.Join(err, c.SettleFinished(ctx), c.finishOrders(ctx))
}

func (c *Core) find(ctx context.Context, selection Selection) ([]feedback.Run, error) {
	switch {
	case selection.Ticket != "":
		return c.RunsOfTicket(ctx, selection.Ticket)
	case selection.Run == "":
		return c.WatchedRuns(ctx)
	}
	state, err := c.FindRun(ctx, selection.Run)
	if err != nil {
		return nil, err
	}
	return []feedback.Run{state.Run}, nil
}

// syncUnlessRead keeps one command from taking max_items_per_sync twice.
func (c *Core) syncUnlessRead(ctx context.Context, run feedback.Run, since time.Time) error {
	if readAt, err := c.Store.ReadAt(ctx, run.Key); err != nil || readAt.After(since) && !readAt.After(c.Now()) {
		return err
	}
	return c.SyncRun(ctx, run)
}

// SyncRun syncs one run now.
func (c *Core) SyncRun(ctx context.Context, run feedback.Run) error {
	snapshot, err := c.syncer.Read(ctx, run.PR.NodeID)
	if err != nil {
		return err
	}
	if err := c.keep(ctx, snapshot); err != nil {
		return err
	}
	state, err := c.Store.State(ctx, run.Key)
	if err != nil {
		return err
	}
	return c.syncChecks(ctx, state.Run)
}

func (c *Core) keep(ctx context.Context, snapshot feedback.Snapshot) error {
	return c.upsert(ctx, snapshot, func(*feedback.State) bool { return true })
}

// upsert stores a snapshot. Before may change the run first, and says whether to take unseen items.
func (c *Core) upsert(ctx context.Context, snapshot feedback.Snapshot, before func(*feedback.State) (takeUnseen bool)) (err error) {
	var access []feedback.Access
	if slices.ContainsFunc(snapshot.Items, func(item feedback.Content) bool { return item.Author.Login == snapshot.Viewer }) {
		const lookBack = 7 * 24 * time.Hour
		if access, err = c.Store.Access(ctx, c.Now().Add(-lookBack)); err != nil {
			return err
		}
	}
	return c.Store.Upsert(ctx, snapshot, func(state *feedback.State) error {
		c.merge(state, snapshot, feedback.Intake{Access: access}, before(state))
		return nil
	})
}

// merge screens in the same transaction, so that nobody ever sees a stranger's words as new.
func (c *Core) merge(state *feedback.State, snapshot feedback.Snapshot, intake feedback.Intake, takeUnseen bool) {
	p, now := c.Policy(), c.Now()
	settings := p.For(snapshot.PR.Repo).ReviewFeedback
	if takeUnseen {
		intake.Limit = settings.MaxItemsPerSync
	}
	for _, source := range []feedback.Source{feedback.Inline, feedback.Review, feedback.Conversation} {
		if !settings.Enabled || !screen.Includes(settings, state.Run, source) {
			intake.Skip = append(intake.Skip, source)
		}
	}
	if !settings.Enabled || p.GitPR.Conflicts.Mode == policy.Off {
		intake.Skip = append(intake.Skip, feedback.Conflict)
	}
	for i := range snapshot.Items {
		if content := &snapshot.Items[i]; content.Author.Bot {
			content.Fingerprint = findings.Fingerprint(content.Path, content.Body)
		}
	}
	state.Merge(snapshot, intake, now)
	screen.Apply(p, state, now)
}
