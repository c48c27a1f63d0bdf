package core

import (
	"context"
	"time"

	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/trial/replay"
)

// Replay reports what the policy in force would have made of the given length of history. It changes nothing.
func (c *Core) Replay(ctx context.Context, period time.Duration) (report replay.Report, err error) {
	now := c.Now()
	err = c.Store.ReadHistory(ctx, func(history *store.History) (err error) {
		report, err = replay.Run(c.Policy(), history, now.Add(-period), now)
		return err
	})
	return report, err
}
