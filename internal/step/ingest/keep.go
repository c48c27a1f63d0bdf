package ingest

import (
	"context"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// Keep stores a snapshot, and creates its run if there is none.
func (s *Step) Keep(ctx context.Context, snapshot feedback.Snapshot) error {
	return s.Upsert(ctx, snapshot, func(*feedback.State) bool { return true })
}

// Upsert stores a snapshot. Before may change the run first, and says whether to take unseen items.
func (s *Step) Upsert(ctx context.Context, snapshot feedback.Snapshot, before func(*feedback.State) (takeUnseen bool)) (err error) {
	var access []feedback.Access
	if slices.ContainsFunc(snapshot.Items, func(item feedback.Content) bool { return item.Author.Login == snapshot.Viewer }) {
		const lookBack = 7 * 24 * time.Hour
		if access, err = s.Store.Access(ctx, s.Now().Add(-lookBack)); err != nil {
			return err
		}
	}
	return s.Store.Upsert(ctx, snapshot, func(state *feedback.State) error {
		s.merge(state, snapshot, feedback.Intake{Access: access}, before(state))
		return nil
	})
}

// merge screens in the same transaction, so that nobody ever sees a stranger's words as new.
func (s *Step) merge(state *feedback.State, snapshot feedback.Snapshot, intake feedback.Intake, takeUnseen bool) {
	p, now := s.Policy(), s.Now()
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
