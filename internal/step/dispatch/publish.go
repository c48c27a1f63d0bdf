package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// maxReplays bounds how often a dispatch chases a branch that keeps moving.
const maxReplays = 3

func (s *settling) target() target {
	return s.targetOf(s.state.Run, s.dispatch.Worktree, s.dispatch.TaskQueue, s.dispatch.Agent)
}

func (s *settling) tree() worktree.Tree { return s.online(s.state.Run, s.localTree()) }

func (s *settling) localTree() worktree.Tree {
	return s.AgentTree(s.state.Run, s.dispatch.Worktree, s.dispatch.Agent)
}

// publish takes the commit one step towards the remote. Only the remote's own
// word proves a push: neither git's exit status nor GitHub's API, which lags.
func (s *settling) publish(ctx context.Context) error {
	if s.state.Run.PR.HeadCloneURL == "" {
		return s.fail(ctx, "the repository that the pull request comes from was deleted")
	}
	head, pushed, err := s.remote(ctx)
	if err != nil || pushed {
		return s.conclude(ctx, err)
	}
	if s.localTree().Lost(ctx, s.dispatch.Commit) {
		return s.lost(ctx)
	}
	if ahead, err := s.buildsOn(ctx, head); err != nil {
		return s.failUnlessInterrupted(ctx, err)
	} else if !ahead {
		return s.replay(ctx, head)
	}

	// The fetch can take long, and this fails if the home was deleted or replaced meanwhile.
	if _, err := s.Store.State(ctx, s.state.Run.Key); err != nil {
		return err
	}
	pushErr := s.tree().Push(ctx, s.dispatch.Commit, head)
	headNow, pushed, err := s.remote(ctx)
	switch {
	case err != nil || pushed:
		return s.conclude(ctx, err)
	case pushErr == nil:
		return s.fail(ctx, "the commit was pushed, but someone removed it from the branch at once")
	case headNow != head:
		return s.replay(ctx, headNow)
	case errors.As(pushErr, new(*worktree.Refused)):
		return s.await(ctx, []feedback.Hold{{Cause: feedback.CausePushRefused, Reason: "its push was refused: " + s.oneLine(pushErr.Error())}})
	case worktree.Unreachable(pushErr): // An outage is no reason to pay for the agent's work twice.
		return pushErr
	}
	return s.failUnlessInterrupted(ctx, pushErr)
}

// remote returns the head of the branch, and whether it holds the dispatch's commit.
func (s *settling) remote(ctx context.Context) (head string, pushed bool, err error) {
	tree := s.tree()
	if head, err = tree.RemoteHead(ctx); err == nil {
		pushed, err = tree.Contains(ctx, head, s.dispatch.Commit)
	}
	return head, pushed, err
}

// conclude ends a dispatch whose commit the remote holds, or deals with the error of asking it.
func (s *settling) conclude(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return s.end(ctx, feedback.Ending{Outcome: feedback.Completed, Proof: s.dispatch.Commit})
	case errors.Is(err, worktree.ErrBranchGone):
		return s.fail(ctx, "the pull request's branch was deleted")
	case s.localTree().Lost(ctx, s.dispatch.Commit):
		return s.lost(ctx)
	}
	return err
}

// lost ends a dispatch whose commit is no longer on this machine. It may have been pushed before that.
func (s *settling) lost(ctx context.Context) error {
	if s.state.Run.PR.Head == s.dispatch.Commit {
		return s.conclude(ctx, nil)
	}
	return s.fail(ctx, Gone(s.localTree(), s.dispatch.Commit).Error())
}

func (s *settling) endIfPushed(ctx context.Context) (proved bool, err error) {
	if s.dispatch.Stage != feedback.Publishing {
		return false, nil
	}
	return s.endIfOnRemote(ctx)
}

func (s *settling) endIfOnRemote(ctx context.Context) (proved bool, err error) {
	_, pushed, err := s.remote(ctx)
	if !pushed {
		if errors.Is(err, worktree.ErrBranchGone) || s.localTree().Lost(ctx, s.dispatch.Commit) {
			err = nil
		}
		return false, err
	}
	return true, s.conclude(ctx, nil)
}

// buildsOn reports whether a push onto head would add the dispatch's commits and no others.
// The head is past the base when an agent with GitHub access has pushed some of them itself.
func (s *settling) buildsOn(ctx context.Context, head string) (bool, error) {
	if restores, err := s.localTree().Restores(ctx, s.dispatch.Commit, head); err != nil || restores {
		return false, err
	}
	if head == s.dispatch.Base {
		return true, nil
	}
	tree := s.tree()
	if keptBase, err := tree.Contains(ctx, head, s.dispatch.Base); err != nil || !keptBase {
		return false, err
	}
	return tree.Contains(ctx, s.dispatch.Commit, head)
}

func (s *settling) replay(ctx context.Context, head string) error {
	if conflictIn(s.state, s.dispatch) != nil {
		return s.fail(ctx, "the branch moved while the conflict was being resolved, and a merge cannot be replayed")
	}
	if s.dispatch.Replays >= maxReplays {
		return s.fail(ctx, fmt.Sprintf("the branch moved %d times while the fix was being pushed", maxReplays+1))
	}
	commit, err := s.remake(ctx, head)
	if err != nil {
		return s.failUnlessInterrupted(ctx, fmt.Errorf("the branch moved while the agent worked: %w", err))
	}
	s.fresh = false
	verifies := s.target().verifies() && s.dispatch.Undoes == ""
	return s.change(ctx, func(_ *feedback.State, dispatch *feedback.Dispatch) {
		dispatch.Base, dispatch.Commit = head, commit
		if dispatch.Replays++; verifies {
			dispatch.Job = dispatch.Jobs()[dispatch.Replays]
		}
	})
}

// remake returns the dispatch's change as a commit on head.
func (s *settling) remake(ctx context.Context, head string) (string, error) {
	if s.dispatch.Undoes != "" {
		return s.revert(ctx, s.tree(), s.state.Dispatch(s.dispatch.Undoes), head)
	}
	return s.tree().Replay(ctx, s.dispatch.Base, s.dispatch.Commit, head)
}

// failUnlessInterrupted keeps our own shutdown from costing an attempt.
func (s *settling) failUnlessInterrupted(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.fail(ctx, cause.Error())
}
