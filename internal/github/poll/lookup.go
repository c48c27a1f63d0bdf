package poll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

// Read reads one pull request whole, now, and does not keep it. It may spend the reserve.
func (s *Syncer) Read(ctx context.Context, nodeID string) (feedback.Snapshot, error) {
	readAt := s.config.Now()
	results, err := s.config.GitHub.Pulls(ctx, []string{nodeID})
	if err != nil {
		return feedback.Snapshot{}, err
	}
	if results[0].Err != nil {
		return feedback.Snapshot{}, results[0].Err
	}
	return s.snapshot(ctx, results[0].Value, readAt)
}

// Find is Read for a pull request that a person named.
func (s *Syncer) Find(ctx context.Context, ref feedback.Ref) (snapshot feedback.Snapshot, err error) {
	nodeID, err := s.config.GitHub.NodeID(ctx, ref)
	if err == nil {
		snapshot, err = s.Read(ctx, nodeID)
	}
	if err != nil {
		return feedback.Snapshot{}, fmt.Errorf("%s: %w", ref, err)
	}
	return snapshot, nil
}

// FindByBranch finds the open pull request from a branch of headRepo into any of
// a checkout's remotes. A branch of the same name in another fork is no match.
func (s *Syncer) FindByBranch(ctx context.Context, remotes []string, headRepo, branch string) (feedback.Ref, error) {
	owner, _, _ := strings.Cut(headRepo, "/")
	var refs []feedback.Ref
	var missing error
	for _, remote := range remotes {
		entries, err := s.config.GitHub.PullsFrom(ctx, remote, owner, branch)
		if github.KindOf(err) == github.NotFound { // A stale remote spoils nothing.
			missing = cmp.Or(missing, fmt.Errorf("%s: %w", remote, err))
		} else if err != nil {
			return feedback.Ref{}, fmt.Errorf("%s: %w", remote, err)
		}
		for _, entry := range entries {
			ref := feedback.Ref{Repo: entry.Repo, Number: entry.Number}
			// A remote may still have the repository's old name.
			own := strings.EqualFold(remote, headRepo) && entry.HeadRepo == entry.Repo
			if (own || strings.EqualFold(entry.HeadRepo, headRepo)) && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	switch {
	case len(refs) == 1:
		return refs[0], nil
	case len(refs) > 1:
		return feedback.Ref{}, fmt.Errorf("branch %q has several open pull requests %v: name one", branch, refs)
	case missing != nil:
		return feedback.Ref{}, missing
	}
	return feedback.Ref{}, fmt.Errorf("branch %q of %s has no open pull request: open one with `gh pr create`, or name it as owner/repo#12", branch, headRepo)
}
