package runner

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
)

// leastExcused is how long a job may wait for the user in all, so that an agent that asks without end still times out.
const leastExcused = 24 * time.Hour

// waiting knows from the operator whether a job's agent waits for the user. The operator
// drops a question whose asker is gone, and the deadline holds even if the operator hangs.
type waiting struct{ until atomic.Pointer[time.Time] }

func (w *waiting) at(now time.Time) bool {
	until := w.until.Load()
	return until != nil && now.Before(*until)
}

// follow keeps up with the questions of the job's run until ctx ends, across restarts of the operator.
func (w *waiting) follow(ctx context.Context, job feedback.Job, env []string) {
	h, err := home.Find(env)
	if err != nil {
		return // Nor can the agent find an operator to ask.
	}
	for retries := time.Tick(2 * tick); ctx.Err() == nil; <-retries {
		_ = questions.Client{Home: h}.Watch(ctx, func(list []questions.Question) {
			var until time.Time
			for _, q := range list {
				if q.Run == job.Run && q.Deadline.After(until) {
					until = q.Deadline
				}
			}
			w.until.Store(&until)
		})
		w.until.Store(nil)
	}
}
