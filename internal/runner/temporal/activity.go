package temporal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	sdk "go.temporal.io/sdk/temporal"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/runner"
)

// beatEvery is also how soon a worker hears of a stop.
const beatEvery = time.Second

var errMoved = errors.New("the dispatch was ended, or given to another worker")

// perform is the activity. It sends heartbeats and the response itself, since the
// SDK would give the agent's work up when the server is away for a few seconds.
func (s *Service) perform(ctx context.Context, request runner.JobRequest) error {
	var last runner.Heartbeat
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &last) // Without it, this counts as the first try.
	}
	try, info := s.Take(request, last), activity.GetInfo(ctx)
	working, windUp := context.WithCancelCause(ctx)
	defer windUp(nil)
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	var beside sync.WaitGroup
	beside.Go(func() {
		for ok := true; ok; ok = clock.Sleep(beating, beatEvery) == nil {
			windUpIf(s.heartbeat(beating, info, try), windUp)
		}
	})
	beside.Go(func() {
		for clock.Sleep(beating, beatEvery/2) == nil {
			s.fetchAnswer(beating, info, try)
		}
	})
	response, err := try.Run(working)
	toTheEnd := context.WithoutCancel(ctx)
	response, pieces := response.Split()
	for i := 0; i < len(pieces) && err == nil; i++ { // The heartbeats go on, since this can take long.
		err = s.send(toTheEnd, response.Last.Try, func(ctx context.Context) error {
			if errors.Is(context.Cause(working), errMoved) {
				return errMoved
			}
			return s.connection.SignalWorkflow(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID, pieceName, pieces[i])
		})
	}
	stopBeating()
	beside.Wait()
	if err != nil {
		_ = s.heartbeat(toTheEnd, info, try) // It tells the operator of the obstacle.
		return err
	}
	return cmp.Or(s.send(toTheEnd, response.Last.Try, func(ctx context.Context) error {
		return s.connection.CompleteActivity(ctx, info.TaskToken, response, nil)
	}), activity.ErrResultPending)
}

// send repeats a request until the server takes it or refuses it. Its error is the one to end the activity with.
func (s *Service) send(ctx context.Context, job string, request func(context.Context) error) error {
	for warned := false; ; warned = true {
		bounded, cancel := context.WithTimeout(ctx, patience)
		err := request(bounded)
		cancel()
		switch {
		case err == nil:
			return nil
		case isMoved(err) || errors.Is(err, errMoved):
			s.Log.Warn("a result came too late, and is not used", "job", job, "why", errMoved)
			return activity.ErrResultPending
		case errors.As(err, new(*serviceerror.InvalidArgument)):
			return sdk.NewNonRetryableApplicationError(fmt.Sprintf("the server refused the result of the worker %s: %v", s.Name, err), refusedType, nil)
		case !warned:
			s.Log.Warn("keeping a result until the server takes it", "job", job, "error", err)
		}
		time.Sleep(beatEvery)
	}
}

// isMoved reports whether the server no longer knows this try at a job.
func isMoved(err error) bool {
	return isNotFound(err) || errors.As(err, new(*serviceerror.NamespaceNotFound))
}

func (s *Service) heartbeat(ctx context.Context, info activity.Info, try runner.Try) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.connection.RecordActivityHeartbeat(ctx, info.TaskToken, try.Heartbeat())
}

func windUpIf(heard error, windUp context.CancelCauseFunc) {
	switch {
	case sdk.IsCanceledError(heard):
		windUp(runner.ErrCancelled)
	case isMoved(heard):
		windUp(errMoved)
	}
}

func (s *Service) fetchAnswer(ctx context.Context, info activity.Info, try runner.Try) {
	question := try.Heartbeat().Question
	if question == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var reply *questions.Reply
	value, err := s.connection.QueryWorkflow(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID, answerName, question.ID)
	if err == nil && value.HasValue() && value.Get(&reply) == nil && reply != nil {
		try.Answer(question.ID, *reply)
	}
}
