package cli

import (
	"context"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/terminal"
	"github.com/reviewloop/reviewloop/internal/web"
	"github.com/reviewloop/reviewloop/internal/web/metrics"
	"github.com/reviewloop/reviewloop/operator"
)

// serve starts the API and the page beside an operator. Stop returns once they have ended.
func (a *app) serve(ctx context.Context, o *operator.Operator) (stop func()) {
	log, events := a.logger(), &terminal.Events{Out: a.stdout, Style: a.style, JSON: a.eventsAsJSON}
	c, err := core.Open(ctx, core.Options{Env: a.env, PolicyFile: a.policyFile, Now: a.now, Log: log, Report: events.Report})
	if err != nil {
		log.Warn("the page and the API are off; the loop goes on", "error", err)
		return func() {}
	}
	stopServer := web.Start(ctx, c, o.Wake, metrics.Routes(c, o.Stats))
	return func() {
		stopServer()
		if err := c.Close(); err != nil {
			log.Warn("could not close the database", "error", err)
		}
	}
}
