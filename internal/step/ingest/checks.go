package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// WantsCheck reports whether a failure of the named check is to be an item.
func (s *Step) WantsCheck(repo, name string) bool {
	p := s.Policy()
	return p.GitPR.Checks.Mode != policy.Off && !screen.IgnoresCheck(p, name) && p.For(repo).ReviewFeedback.Enabled
}

func (s *Step) syncChecks(ctx context.Context, run feedback.Run) error {
	if !run.PR.Open {
		return nil
	}
	reading, err := s.Forge.ReadChecks(ctx, run)
	if err != nil {
		return fmt.Errorf("reading the checks of %s: %w", run.ID(), err)
	}
	return s.KeepChecks(ctx, map[int64]feedback.CheckReading{run.Key: reading})
}

// KeepChecks stores readings, and says once for each owner of repositories that the token is refused its checks.
func (s *Step) KeepChecks(ctx context.Context, readings map[int64]feedback.CheckReading) error {
	p, now := s.Policy(), s.Now()
	refused := map[string]bool{}
	err := s.Store.UpdateAll(ctx, slices.Sorted(maps.Keys(readings)), func(state *feedback.State) error {
		reading := readings[state.Run.Key]
		if owner, _, _ := strings.Cut(state.Run.PR.Repo, "/"); reading.Forbidden {
			refused[owner] = true
		}
		state.MergeChecks(reading, now)
		screen.Apply(p, state, now)
		return nil
	})
	if err != nil {
		return err
	}
	for owner := range refused {
		message := "the token may not read the checks of a repository of " + owner + ", so failed checks and readiness to merge go unnoticed there; " +
			"feedback and conflicts are still read. Use `gh auth login`, or a token that may read checks and commit statuses"
		alert := feedback.Alert{Time: now, Intent: string(intents.EscalateBlocked), Message: message}
		if _, err := s.Store.RaiseAlert(ctx, store.NoticePrefix+"checks refused for "+owner, alert); err != nil {
			return err
		}
	}
	return nil
}
