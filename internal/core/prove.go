package core

import (
	"context"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Prove checks that a run's fixes are still on its branch. A failure is nobody's to mend, and the next tick tries again.
func (c *Core) Prove(ctx context.Context, run feedback.Run) {
	if err := c.Dispatcher.Prove(ctx, run.Key); err != nil && ctx.Err() == nil {
		c.Log.Debug("could not check that the fixes are still on the branch", "run", run.ID(), "error", err)
	}
}

// proveAll takes no lock of a run whose head has not moved.
func (c *Core) proveAll(ctx context.Context, runs []feedback.Run) error {
	for _, run := range runs {
		state, err := c.Store.State(ctx, run.Key)
		if err != nil {
			return err
		}
		if len(state.FixesToCheck()) > 0 {
			c.Prove(ctx, run)
		}
	}
	return nil
}
