package doctor

import (
	"context"
	"log/slog"
	"strings"

	"github.com/reviewloop/reviewloop/internal/runner/temporal"
	"github.com/reviewloop/reviewloop/policy"
)

// workers looks at each task queue that the policy names. With the local runner it has nothing to say.
func (e *exam) workers(ctx context.Context) (results []Result) {
	if e.policy == nil {
		return nil
	}
	queue := &temporal.Queue{Settings: func() policy.Runner { return e.policy.Runner }, Getenv: e.Env.Get, Log: slog.New(slog.DiscardHandler)}
	defer queue.Close()
	seen := map[string]bool{}
	for _, settings := range e.allSettings() {
		name := settings.Runner.TaskQueue
		if !settings.Runner.Remote() || seen[name] {
			continue
		}
		seen[name] = true
		if workers, err := queue.Workers(ctx, name); err != nil {
			results = append(results, found(e.forDispatch(), "%v", temporal.Cause(err))...)
		} else {
			results = append(results, found(OK, "the task queue %s is served by %s", name, strings.Join(workers, ", "))...)
		}
	}
	return results
}
