package temporal

import (
	"context"
	"strings"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner"
)

// historyPatience leaves a slow line the time for the largest bundle.
const historyPatience = 2 * time.Minute

// history asks the service directly, since the SDK's own call gives up after ten seconds.
func (c *connection) history(ctx context.Context, id string) (events []*history.HistoryEvent, err error) {
	request := &workflowservice.GetWorkflowExecutionHistoryRequest{Namespace: c.settings.Namespace, Execution: &common.WorkflowExecution{WorkflowId: id}}
	err = c.callWithin(ctx, historyPatience, func(ctx context.Context) error {
		for {
			page, err := c.WorkflowService().GetWorkflowExecutionHistory(ctx, request)
			events, request.NextPageToken = append(events, page.GetHistory().GetEvents()...), page.GetNextPageToken()
			if err != nil || len(request.NextPageToken) == 0 {
				return err
			}
		}
	})
	return events, err
}

// outcome looks for the response of a job that no worker has or is offered.
func outcome(events []*history.HistoryEvent, status enums.WorkflowExecutionStatus) runner.QueueStatus {
	seen, why, refused := runner.QueueStatus{Stage: runner.Ended}, "with no result from a worker", false
	decode := converter.GetDefaultDataConverter().FromPayloads
	var pieces [][]byte
	for _, event := range events {
		var piece []byte
		if signal := event.GetWorkflowExecutionSignaledEventAttributes(); signal.GetSignalName() == pieceName && decode(signal.GetInput(), &piece) == nil {
			pieces = append(pieces, piece)
		}
		if failure := event.GetActivityTaskFailedEventAttributes().GetFailure(); failure != nil {
			// The server itself fails an activity whose result is over its limit.
			why, refused = "since "+failure.GetMessage(), failure.GetServerFailureInfo() != nil || failure.GetApplicationFailureInfo().GetType() == refusedType
		}
		if completed := event.GetActivityTaskCompletedEventAttributes(); completed != nil {
			if err := decode(completed.GetResult(), &seen.JobResponse); err != nil {
				seen.JobResponse = runner.JobResponse{Result: feedback.Result{
					Failure: "the worker's result cannot be read; run the same release on both machines: " + err.Error(), Stranded: true,
				}}
			}
			seen.JobResponse.Join(pieces)
			return seen
		}
	}
	if status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return runner.QueueStatus{Stage: runner.Waiting}
	}
	seen.JobResponse.Result = feedback.Result{
		Failure: "its workflow ended as " + strings.ToLower(status.String()) + ", " + why, Stranded: refused,
		// Whoever ends it through Temporal means what `stop` does.
		Stopped: status == enums.WORKFLOW_EXECUTION_STATUS_CANCELED || status == enums.WORKFLOW_EXECUTION_STATUS_TERMINATED,
	}
	return seen
}
