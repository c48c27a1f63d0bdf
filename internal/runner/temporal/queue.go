package temporal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/policy"
)

// Queue is the operator's side, and a runner.Queue. It connects on first use, and follows changes to its settings.
type Queue struct {
	Settings func() policy.Runner
	Getenv   func(string) string
	Log      *slog.Logger

	mu sync.Mutex
	// connections keeps those of earlier settings, on which calls may be under way.
	connections map[policy.Runner]*connection
}

func (q *Queue) connection() (*connection, error) {
	settings := q.Settings()
	q.mu.Lock()
	defer q.mu.Unlock()
	if c := q.connections[settings]; c != nil {
		return c, nil
	}
	c, err := connect(settings, q.Getenv, "", q.Log)
	if err != nil {
		return nil, err
	}
	if q.connections == nil {
		q.connections = map[policy.Runner]*connection{}
	}
	q.connections[settings] = c
	return c, nil
}

// Close ends the connections. Jobs go on.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range q.connections {
		c.Close()
	}
	clear(q.connections)
}

func (q *Queue) call(ctx context.Context, request func(context.Context, client.Client) error) error {
	c, err := q.connection()
	if err != nil {
		return err
	}
	return c.call(ctx, func(ctx context.Context) error { return request(ctx, c) })
}

// Workers names the workers that serve a task queue. With none, the error is an outage.
func (q *Queue) Workers(ctx context.Context, queue string) (names []string, err error) {
	c, err := q.connection()
	if err != nil {
		return nil, err
	}
	if names, err = c.workers(ctx, queue); err == nil && len(names) == 0 {
		err = &feedback.Outage{
			Cause:  feedback.CauseNoWorker.About(queue),
			Reason: fmt.Sprintf("no worker serves the task queue %s; start `reviewloop worker` with that queue in its policy", queue),
		}
	}
	return names, err
}

func (c *connection) workers(ctx context.Context, queue string) (names []string, err error) {
	err = c.call(ctx, func(ctx context.Context) error {
		// A worker with no free place stops asking for activities, but never for workflow tasks.
		described, err := c.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_WORKFLOW)
		names = present(described.GetPollers(), time.Now())
		return err
	})
	return names, err
}

// present leaves out the workers that are gone, which the server remembers for five minutes. One poll lasts a minute.
func present(pollers []*taskqueue.PollerInfo, now time.Time) (names []string) {
	for _, poller := range pollers {
		if now.Sub(poller.GetLastAccessTime().AsTime()) < 2*time.Minute {
			names = append(names, poller.GetIdentity())
		}
	}
	slices.Sort(names)
	return names
}

// Served fails with an outage unless a worker serves the task queue.
func (q *Queue) Served(ctx context.Context, queue string) error {
	_, err := q.Workers(ctx, queue)
	return err
}

// Submit starts the job's workflow, which has the job's id, unless the server has or had one of that id.
func (q *Queue) Submit(ctx context.Context, request runner.JobRequest) error {
	return q.call(ctx, func(ctx context.Context, c client.Client) error {
		_, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
			ID: request.JobSpec.ID, TaskQueue: request.Queue, StaticSummary: request.JobSpec.Run(),
			WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		}, workflowName, request)
		if errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)) {
			return nil
		}
		return err
	})
}

// Look says where a job is.
func (q *Queue) Look(ctx context.Context, id string) (seen runner.QueueStatus, err error) {
	c, err := q.connection()
	if err != nil {
		return seen, err
	}
	var description *client.WorkflowExecutionDescription
	err = c.call(ctx, func(ctx context.Context) (err error) {
		if description, err = c.DescribeWorkflow(ctx, id, ""); isNotFound(err) {
			return nil
		}
		return err
	})
	if err != nil || description == nil {
		return seen, err
	}
	described := description.RawResponse
	status := described.GetWorkflowExecutionInfo().GetStatus()
	if pending := described.GetPendingActivities(); len(pending) > 0 && status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		if seen.Stage = runner.Waiting; pending[0].GetLastStartedTime() != nil && pending[0].GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			seen.Stage = runner.Taken
		}
		_ = converter.GetDefaultDataConverter().FromPayloads(pending[0].GetHeartbeatDetails(), &seen.Heartbeat) // The next may be readable.
		return seen, nil
	}
	events, err := c.history(ctx, id)
	if err != nil {
		return seen, err
	}
	return outcome(events, status), nil
}

// Wait returns when the job's workflow has ended, or cannot be asked.
func (q *Queue) Wait(ctx context.Context, id string) {
	if c, err := q.connection(); err == nil {
		_ = c.GetWorkflow(ctx, id, "").Get(ctx, nil) // Look tells how it ended.
	}
}

// Cancel reaches the worker with its next heartbeat.
func (q *Queue) Cancel(ctx context.Context, id string) error {
	return q.tell(ctx, func(ctx context.Context, c client.Client) error { return c.CancelWorkflow(ctx, id, "") })
}

// Abandon needs no worker.
func (q *Queue) Abandon(ctx context.Context, id string) error {
	return q.tell(ctx, func(ctx context.Context, c client.Client) error { return c.TerminateWorkflow(ctx, id, "", "stopped") })
}

// Answer leaves the user's reply for the worker to fetch.
func (q *Queue) Answer(ctx context.Context, id, question string, reply questions.Reply) error {
	return q.tell(ctx, func(ctx context.Context, c client.Client) error {
		return c.SignalWorkflow(ctx, id, "", answerName, answer{question, reply})
	})
}

// tell is call for a request that is obsolete once the workflow has ended.
func (q *Queue) tell(ctx context.Context, request func(context.Context, client.Client) error) error {
	return q.call(ctx, func(ctx context.Context, c client.Client) error {
		if err := request(ctx, c); !isNotFound(err) {
			return err
		}
		return nil
	})
}
