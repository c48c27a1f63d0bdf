package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
)

// Selection names one run, or the runs of a ticket. The zero value stands for all.
type Selection struct {
	Run    Name
	Ticket string
}

// SyncNow is a person's sync. It reads the selected runs whole, settles what has
// finished, and returns the runs. Where some could not be read, it returns an error too.
func (c *Core) SyncNow(ctx context.Context, selection Selection) (runs []feedback.Run, err error) {
	if !c.Policy().GitPR.ReviewFeedback.Enabled {
		return nil, ingest.ErrSwitchedOff
	}
	if _, err := c.GitHub.Token(); err != nil {
		return nil, err
	}
	started := c.Now()
	runs, err = c.discoverSelected(ctx, selection)
	if selection != (Selection{}) {
		for _, run := range runs {
			err = errors.Join(err, c.syncUnlessRead(ctx, run, started))
		}
	}
	if len(runs) == 0 && err != nil {
		return nil, err
	}
	return runs, errors.Join(err, c.SettleFinished(ctx), c.proveAll(ctx, runs), c.finishOrders(ctx))
}

func (c *Core) discoverSelected(ctx context.Context, selection Selection) ([]feedback.Run, error) {
	switch {
	case selection.Ticket != "":
		if runs, err := c.RunsOfTicket(ctx, selection.Ticket); !errors.As(err, &Unknown{}) {
			return runs, err
		}
		syncErr := c.syncAll(ctx, false)
		runs, err := c.RunsOfTicket(ctx, selection.Ticket)
		return runs, cmp.Or(syncErr, err)
	case selection.Run == "":
		syncErr := c.syncAll(ctx, true)
		runs, err := c.WatchedRuns(ctx)
		return runs, cmp.Or(syncErr, err)
	}
	state, err := c.Discover(ctx, selection.Run)
	if err != nil {
		return nil, err
	}
	return []feedback.Run{state.Run}, nil
}

// syncAll reads what has changed of all that the policy watches, or everything.
func (c *Core) syncAll(ctx context.Context, everything bool) error {
	outcome, err := c.Ingest.Sync(ctx, everything)
	if err == nil && outcome.Deferred != "" {
		err = fmt.Errorf("not everything was read: %s", outcome.Deferred)
	}
	return err
}

// syncUnlessRead keeps one command from taking max_items_per_sync twice.
func (c *Core) syncUnlessRead(ctx context.Context, run feedback.Run, since time.Time) error {
	if readAt, err := c.Store.ReadAt(ctx, run.Key); err != nil || readAt.After(since) && !readAt.After(c.Now()) {
		return err
	}
	return c.Ingest.SyncRun(ctx, run)
}
