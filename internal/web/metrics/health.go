package metrics

import (
	"fmt"
	"net/http"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/operator"
)

// overdueAfter is how late a tick may be. A first sync of thousands of pull requests takes minutes.
const overdueAfter = 30 * time.Minute

// health answers 200 while the loop turns and the store can be read, and else 503.
// An outage of GitHub's is no ill health: a restart would not mend it.
func health(c *core.Core, stats func() operator.Stats) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if _, err := c.Store.Totals(r.Context()); err != nil || c.Store.Damage() != nil {
			http.Error(w, "the database cannot be read; run: reviewloop doctor", http.StatusServiceUnavailable)
			return
		}
		if due := c.Policy().Schedule().Next(stats().LastTick); c.Now().Sub(due) > overdueAfter {
			http.Error(w, "no tick has ended since "+stats().LastTick.Format(time.RFC3339), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}
