package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// BadInput is an argument that could never work, as opposed to one that names nothing at present.
type BadInput struct{ error }

func (e BadInput) Unwrap() error { return e.error }

// Unknown is a run, ticket or item that the store does not have.
type Unknown struct{ Err error }

func (e Unknown) Error() string { return e.Err.Error() }

// WholeName reads owner/repo#12 or a pull request's URL, and nothing shorter.
func WholeName(name string) (feedback.Ref, error) {
	ref, err := feedback.ParseRef(name)
	if err != nil {
		return ref, BadInput{err}
	}
	return ref, nil
}

// FindRun returns the run that a whole name gives.
func (c *Core) FindRun(ctx context.Context, name string) (*feedback.State, error) {
	ref, err := WholeName(name)
	if err != nil {
		return nil, err
	}
	key, err := c.Store.FindRun(ctx, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil, Unknown{fmt.Errorf("there is no run %s; `reviewloop status` lists the runs, and `reviewloop track %[1]s` adds this one", ref)}
	}
	if err != nil {
		return nil, err
	}
	return c.Store.State(ctx, key)
}

// RunsOfTicket returns the watched runs with a ticket, in any letter case.
func (c *Core) RunsOfTicket(ctx context.Context, ticket string) ([]feedback.Run, error) {
	runs, err := c.WatchedRuns(ctx)
	runs = slices.DeleteFunc(runs, func(run feedback.Run) bool { return !strings.EqualFold(run.Ticket(), ticket) })
	if err == nil && len(runs) == 0 {
		err = Unknown{fmt.Errorf("no run has the ticket %q; give it to one with: reviewloop track PR --ticket %[1]q", ticket)}
	}
	return runs, err
}

// WatchedRuns returns the runs that the operator watches.
func (c *Core) WatchedRuns(ctx context.Context) ([]feedback.Run, error) {
	runs, err := c.Store.Runs(ctx)
	return slices.DeleteFunc(runs, func(run feedback.Run) bool { return !run.Watched() }), err
}

// Tracking holds what `track` may set. A nil field is left as it is, and an empty one is cleared.
type Tracking struct {
	Worktree, Ticket, TaskType, Session *string
}

// Track watches a pull request whatever the policy says, and syncs it.
func (c *Core) Track(ctx context.Context, ref feedback.Ref, tracking Tracking) (*feedback.State, error) {
	if kind := tracking.TaskType; kind != nil && *kind != "" {
		if !strings.EqualFold(*kind, feedback.TaskReview) {
			return nil, BadInput{fmt.Errorf("%q is no task type; give %s, or an empty one to clear it", *kind, feedback.TaskReview)}
		}
		tracking.TaskType = new(feedback.TaskReview)
	}
	if dir := tracking.Worktree; dir != nil && *dir != "" {
		checkout, err := worktree.Describe(ctx, *dir, c.Env)
		if err != nil {
			return nil, err
		}
		tracking.Worktree = &checkout.Top
	}
	snapshot, err := c.syncer.Find(ctx, ref)
	if errors.Is(err, feedback.ErrGone) {
		err = Unknown{err}
	}
	if err != nil {
		return nil, err
	}
	if !snapshot.PR.Open {
		return nil, Unfit{fmt.Errorf("%s is closed, so there is nothing to watch; reopen it on GitHub first", ref)}
	}
	if err := c.checkUnshared(ctx, snapshot.PR, tracking.Worktree); err != nil {
		return nil, err
	}
	// The settings decide what a merge takes, so they come first, and they are saved even if the snapshot is overtaken.
	var key int64
	settings := func(state *feedback.State) {
		run := &state.Run
		key, run.Tracking, run.Obstacle = run.Key, feedback.Tracked, feedback.Obstacle{}
		for field, value := range map[*string]*string{&run.Worktree: tracking.Worktree, &run.GivenTicket: tracking.Ticket, &run.TaskType: tracking.TaskType} {
			if value != nil {
				*field = *value
			}
		}
		switch id := tracking.Session; {
		case id == nil:
		case *id == "":
			run.Sessions = nil
		default:
			run.KeepSession(policy.DefaultAgent, feedback.Session{ID: *id, Kind: c.Policy().For(snapshot.PR.Repo).Agent.Kind})
		}
	}
	err = c.Ingest.Upsert(ctx, snapshot, func(state *feedback.State) bool {
		settings(state)
		return true
	})
	if err == nil && key == 0 {
		if key, err = c.Store.FindRun(ctx, feedback.Ref{Repo: snapshot.PR.Repo, Number: snapshot.PR.Number}); err == nil {
			err = c.Store.Update(ctx, key, func(state *feedback.State) error {
				settings(state)
				return nil
			})
		}
	}
	if err = cmp.Or(err, c.Reconsider(ctx)); err != nil {
		return nil, err
	}
	return c.Store.State(ctx, key)
}

// checkUnshared keeps two agents out of one folder, which two pull requests from one branch would allow.
func (c *Core) checkUnshared(ctx context.Context, pr feedback.PullRequest, dir *string) error {
	if dir == nil || *dir == "" {
		return nil
	}
	runs, err := c.WatchedRuns(ctx)
	for _, run := range runs {
		if run.PR.NodeID != pr.NodeID && run.Worktree == *dir && run.PR.Branch == pr.Branch {
			return fmt.Errorf("%s is already the worktree of %s; leave out --worktree, and reviewloop keeps one of its own", *dir, run.ID())
		}
	}
	return err
}

// Untrack stops watching a run, whatever the policy says, and ends its dispatch if it has one.
func (c *Core) Untrack(ctx context.Context, ref feedback.Ref) error {
	state, err := c.Discover(ctx, Name(ref.String()))
	if err != nil {
		return err
	}
	var busy bool
	err = c.Store.Update(ctx, state.Run.Key, func(state *feedback.State) error {
		state.Run.Tracking = feedback.Untracked
		state.Run.Orders.Lapse()
		if dispatch := state.Unsettled(); dispatch != nil {
			busy, dispatch.Cancel = true, feedback.Stopped
		}
		return nil
	})
	if err == nil && busy {
		err = c.Dispatcher.Follow(ctx, state.Run.Key)
	}
	return err
}

// Unfit is a request that is well formed, but that the runs as they stand do not allow.
type Unfit struct{ Err error }

func (e Unfit) Error() string { return e.Err.Error() }

// FindItem returns the run that holds an item.
func (c *Core) FindItem(ctx context.Context, id int64) (*feedback.State, error) {
	key, err := c.runOfItem(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.Store.State(ctx, key)
}

func (c *Core) runOfItem(ctx context.Context, id int64) (int64, error) {
	key, err := c.Store.RunOfItem(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = Unknown{fmt.Errorf("there is no item %d; `reviewloop review list` shows the ids", id)}
	}
	return key, err
}
