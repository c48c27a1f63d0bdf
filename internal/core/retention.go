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
	p, now := c.Policy(), c.Now()
	// A forgotten run that is reopened has its old comments read anew. They must then count as
	// backlog, and wait for a person. The cap must not forget its window either.
	longest := max(p.GitPR.ReviewFeedback.BacklogAge, p.GitPR.ReviewFeedback.DispatchInterval)
	for _, override := range p.Repos {
		longest = max(longest, override.ReviewFeedback.BacklogAge)
	}
	return c.Store.Forget(ctx, now.Add(-keepSyncEvents), now.Add(-max(keepClosedRuns, longest+day)))
}
