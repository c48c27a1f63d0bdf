package operator

import (
	"context"
	"time"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/core/report"
)

// digest raises the report as an alert, if it is due.
func (o *Operator) digest(ctx context.Context) error {
	raised, err := report.Digest(ctx, o.core)
	if raised {
		for _, lane := range o.lanes {
			lane.due.raise()
		}
	}
	return err
}

// followDigest keeps the digest's times whatever the schedule of the ticks is.
// It looks at the clock every second, since a timer stands still while the machine sleeps.
func (o *Operator) followDigest(ctx context.Context) {
	wasOn := true // One look after it is switched off removes the mark.
	for wait := time.Duration(0); clock.Sleep(ctx, wait) == nil; {
		on := o.core.Policy().DigestSchedule() != nil
		if (on || wasOn) && o.logged(ctx, "could not raise the digest, and will try again", o.digest(ctx)) != nil {
			wait = time.Minute
			continue
		}
		wasOn, wait = on, o.core.Policies.Due(time.Now())
	}
}
