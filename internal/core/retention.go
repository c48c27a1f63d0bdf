package core

import (
	"context"
	"time"
)

const (
	day = 24 * time.Hour

	keepSyncEvents = 30 * day
	keepClosedRuns = 90 * day
)

// Forget deletes the history that is past its retention.
func (c *Core) Forget(ctx context.Context) error {
	return c.Store.Forget(ctx, c.Now().Add(-keepSyncEvents), c.Now().Add(-c.Retention()))
}

// Retention is how long a run is kept after its pull request has closed.
func (c *Core) Retention() time.Duration {
	p := c.Policy()
	// A forgotten run that is reopened has its old comments read anew. They must then count as
	// backlog, and wait for a person. The cap must not forget its window either.
	longest := max(p.GitPR.ReviewFeedback.BacklogAge, p.GitPR.ReviewFeedback.DispatchInterval)
	for _, override := range p.Repos {
		longest = max(longest, override.ReviewFeedback.BacklogAge)
	}
	return max(keepClosedRuns, longest+day)
}
