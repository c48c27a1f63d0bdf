package operator

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/step/dispatch"
)

// prune removes the files of closed runs, and once an hour the history that is past its retention.
func (o *Operator) prune(ctx context.Context) error {
	if o.core.DryRun {
		return nil
	}
	runs, err := o.core.Store.RunsWithFiles(ctx)
	if now := o.core.Now(); now.Sub(o.forgotAt).Abs() >= time.Hour {
		o.forgotAt, err = now, errors.Join(err, o.core.Forget(ctx))
	}
	for _, run := range runs {
		if dispatch.Prunable(run, o.core.Now()) {
			o.pruning.start(run.Key, func() error {
				return o.logged(ctx, "could not remove the files of "+run.ID(), o.core.Dispatcher.Prune(ctx, run.Key))
			})
		}
	}
	return err
}
