package operator

import (
	"context"
	"errors"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// orders takes the user's orders before the gate is asked, since they may pause or ignore. What is slow goes on beside the loop.
func (p *pass) orders(ctx context.Context) (err error) {
	if p.core.DryRun {
		return nil
	}
	changed := false
	for _, state := range p.states {
		if state.Run.Orders.Next() == nil && !state.WaitsUnnoted() {
			continue
		}
		changed = true
		if err := p.core.TakeOrders(ctx, state); err != nil {
			p.tried[state.Run.Key], p.failures = true, errors.Join(p.failures, err)
		}
	}
	if changed {
		if err = p.loadDue(ctx); err != nil {
			return err
		}
	}
	for _, state := range p.states {
		for _, order := range state.Run.Orders.Open {
			p.tried[state.Run.Key] = true // Automatic work must not get in its way.
			if order.Taken {
				p.obey(ctx, state.Run, order)
			}
		}
	}
	return nil
}

// obey gives each order a task of its own, so that a stop need not wait for the fix before it.
func (o *Operator) obey(ctx context.Context, run feedback.Run, order feedback.PostedOrder) {
	o.obeying.start(run.Key<<32|order.Number, func() error {
		return o.logged(ctx, "could not finish an order on "+run.ID()+", and will try again", o.core.FinishOrder(ctx, run.Key, order.Number))
	})
}

// awaitOrders returns when no order is under way. The end of one may let the next begin.
func (o *Operator) awaitOrders(ctx context.Context) (err error) {
	for ctx.Err() == nil && (o.obeying.busy() || o.settled.pending()) {
		if o.settled.wait(ctx) {
			err = errors.Join(err, o.run(ctx, onlyAlert))
		}
	}
	return errors.Join(err, o.obeying.wait())
}
