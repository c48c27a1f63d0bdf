package temporal

import (
	"time"

	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
)

// These names are in the history of every workflow, so they never change.
const (
	workflowName = "reviewloop.dispatch"
	activityName = "reviewloop.job"
	answerName   = "answer"
	// pieceName is a signal with a part of a bundle. The workflow ignores it, and the operator reads it from the history.
	pieceName = "piece"
	// refusedType marks the failure of an activity whose response the server would not take.
	refusedType = "refused"
)

// longestTry is only there because Temporal wants one. The worker's agent.timeout ends a job.
const longestTry = 30 * 24 * time.Hour

// answer is the user's reply to one question. It comes in as a signal, and the worker asks for it with a query.
type answer struct {
	Question string          `json:"question"`
	Reply    questions.Reply `json:"reply"`
}

// dispatchWorkflow has one worker after another try the job until one delivers. Workers replay
// it from the history of another release, so a change to its steps needs workflow.GetVersion.
//
// The response is read from the history, where it is even if no worker is left to end the workflow.
func dispatchWorkflow(ctx workflow.Context, request runner.JobRequest) error {
	replies := map[string]*questions.Reply{}
	err := workflow.SetQueryHandler(ctx, answerName, func(question string) (*questions.Reply, error) { return replies[question], nil })
	if err != nil {
		return err
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for answers := workflow.GetSignalChannel(ctx, answerName); ; {
			var next answer
			answers.Receive(ctx, &next)
			if replies[next.Question] == nil {
				replies[next.Question] = &next.Reply
			}
		}
	})
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestTry, HeartbeatTimeout: request.Silence, WaitForCancellation: true,
		RetryPolicy: &sdk.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 30 * time.Second},
	})
	return workflow.ExecuteActivity(ctx, activityName, request).Get(ctx, nil)
}
