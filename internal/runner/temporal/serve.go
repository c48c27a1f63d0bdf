package temporal

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/policy"
)

// Service is the worker's side.
type Service struct {
	Settings policy.Runner
	Getenv   func(string) string
	Log      *slog.Logger
	// Name is the worker's, and Places how many jobs it takes at once.
	Name   string
	Places int
	// Take begins a try at a job. The heartbeat is the last of the try before, if there was one.
	Take func(request runner.JobRequest, last runner.Heartbeat) runner.Try

	connection *connection
}

// Serve takes jobs until ctx ends, and returns when those that it has are delivered.
// It waits for a server that is away.
func (s *Service) Serve(ctx context.Context) (err error) {
	if s.connection, err = connect(s.Settings, s.Getenv, s.Name, s.Log); err != nil {
		return err
	}
	defer s.connection.Close()
	if !s.awaitServer(ctx) {
		return nil
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var fatal error
	var once sync.Once
	onFatal := func(err error) { once.Do(func() { fatal = s.connection.outage(err); fail(err) }) }

	// There are two, so that workflows still pass on stops and answers while the jobs drain.
	workflows := worker.New(s.connection.Client, s.Settings.TaskQueue, worker.Options{
		LocalActivityWorkerOnly: true, DisableEagerActivities: true, OnFatalError: onFatal, StickyScheduleToStartTimeout: 2 * time.Second,
	})
	workflows.RegisterWorkflowWithOptions(dispatchWorkflow, workflow.RegisterOptions{Name: workflowName})
	jobs := worker.New(s.connection.Client, s.Settings.TaskQueue, worker.Options{
		DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: s.Places, WorkerStopTimeout: longestTry, OnFatalError: onFatal,
	})
	jobs.RegisterActivityWithOptions(s.perform, activity.RegisterOptions{Name: activityName})
	for _, w := range []worker.Worker{workflows, jobs} {
		if err := w.Start(); err != nil {
			return s.connection.outage(err)
		}
		defer w.Stop()
	}
	s.awaitListing(ctx)
	s.Log.Info("taking dispatches", "worker", s.Name, "task_queue", s.Settings.TaskQueue, "at_once", s.Places)
	s.watchServer(ctx)
	once.Do(func() {
		s.Log.Info("taking no more dispatches, and finishing those at work; a second signal gives them up")
	})
	return fatal
}

func (s *Service) probe(ctx context.Context) error {
	_, err := s.connection.workers(ctx, s.Settings.TaskQueue)
	return err
}

// awaitListing waits a moment for the first poll to arrive, before which an operator would find no worker.
func (s *Service) awaitListing(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ctx.Err() == nil; _ = clock.Sleep(ctx, 20*time.Millisecond) {
		if names, _ := s.connection.workers(ctx, s.Settings.TaskQueue); slices.Contains(names, s.Name) {
			return
		}
	}
}

// awaitServer reports false if ctx ends first.
func (s *Service) awaitServer(ctx context.Context) bool {
	for warned := false; ; warned = true {
		err := s.probe(ctx)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if !warned {
			s.Log.Warn("waiting for the server", "error", Cause(err))
		}
		_ = clock.Sleep(ctx, time.Second) // The next probe sees that ctx has ended.
	}
}

// watchServer tells of a lost connection, which the SDK restores silently, until ctx ends.
func (s *Service) watchServer(ctx context.Context) {
	for clock.Sleep(ctx, 30*time.Second) == nil {
		if s.probe(ctx) != nil && s.awaitServer(ctx) {
			s.Log.Info("the server is back")
		}
	}
}
