package report

import (
	"context"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/alert"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const digestKey = "digest"

// mark is how far the digests have got. The JSON names are a storage format.
type mark struct {
	// Schedule is the line of alerts.digest, and After the time from which its next turn is reckoned.
	Schedule string    `json:"schedule"`
	After    time.Time `json:"after"`
	// Since is where the next digest begins.
	Since time.Time `json:"since"`
}

// longestSetBack is how far the clock may be set back before the mark is taken to be from a wrong clock.
const longestSetBack = 24 * time.Hour

// Digest raises the report as an alert if a time of alerts.digest has passed since the last one,
// however many have. The alert and the mark are stored together, so none is raised twice.
func Digest(ctx context.Context, c *core.Core) (raised bool, err error) {
	p, now := c.Policy(), c.Now()
	var last mark
	found, err := c.Store.Get(ctx, digestKey, &last)
	switch schedule := p.DigestSchedule(); {
	case err != nil || schedule == nil && !found:
		return false, err
	case schedule == nil:
		return false, c.Store.Delete(ctx, digestKey)
	case !found || last.After.Sub(now) > longestSetBack:
		return false, c.Store.Put(ctx, digestKey, mark{p.Alerts.Digest, now, now.Add(-DefaultSpan)})
	case last.Schedule != p.Alerts.Digest: // The times that a new line has in the past were never due.
		return false, c.Store.Put(ctx, digestKey, mark{p.Alerts.Digest, now, last.Since})
	case schedule.Next(last.After.In(now.Location())).After(now): // A line without a zone takes that of its argument.
		return false, nil
	}
	r, err := Read(ctx, c, last.Since)
	if err != nil {
		return false, err
	}
	err = c.Store.PutWithAlert(ctx, digestKey, &mark{p.Alerts.Digest, now, r.Until}, feedback.Alert{
		Time: now, Intent: alert.ReportIntent, Message: strings.TrimSpace(r.Text(safetext.Style{})),
		Next: "reviewloop report --since " + r.Since.In(now.Location()).Format(time.RFC3339),
	})
	return err == nil, err
}
