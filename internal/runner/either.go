package runner

import (
	"context"
	"io"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Either gives each job to the runner that it asks for, and keeps it there whatever the policy says later.
// Both must have the same folder.
type Either struct {
	Local  *Local
	Remote *Remote
}

type one interface {
	Status(ctx context.Context, id string) (feedback.Progress, feedback.Result, error)
	Await(ctx context.Context, id string) error
	Stop(ctx context.Context, id string) error
	Follow(ctx context.Context, id string, w io.Writer, follow bool) error
	Remove(id string) error
}

func (e Either) of(id string) one {
	if f, err := e.Local.folder(id); err == nil && f.has(requestFile) {
		return e.Remote
	}
	return e.Local
}

// Start starts a job once.
func (e Either) Start(ctx context.Context, job feedback.Job) error {
	if job.Remote != nil {
		return e.Remote.Start(ctx, job)
	}
	return e.Local.Start(ctx, job)
}

// Status says how far a job has got.
func (e Either) Status(ctx context.Context, id string) (feedback.Progress, feedback.Result, error) {
	return e.of(id).Status(ctx, id)
}

// Await returns when the job no longer runs.
func (e Either) Await(ctx context.Context, id string) error { return e.of(id).Await(ctx, id) }

// Stop asks for the job to end.
func (e Either) Stop(ctx context.Context, id string) error { return e.of(id).Stop(ctx, id) }

// Follow copies the job's log to w.
func (e Either) Follow(ctx context.Context, id string, w io.Writer, follow bool) error {
	return e.of(id).Follow(ctx, id, w, follow)
}

// Remove deletes the files of a job that is not running.
func (e Either) Remove(id string) error { return e.of(id).Remove(id) }

// StoredStatus is Status without the network. For a remote job that has no result yet, it says where that is.
func (e Either) StoredStatus(ctx context.Context, id string) (result *feedback.Result, whereabouts string) {
	f, err := e.Local.folder(id)
	if err != nil {
		return nil, ""
	}
	if f.has(requestFile) && !f.has(resultFile) {
		return nil, f.whereabouts()
	}
	if progress, ended, err := e.Local.Status(ctx, id); err == nil && progress == feedback.Finished {
		return &ended, ""
	}
	return nil, ""
}
