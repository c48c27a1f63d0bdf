package runner

import (
	"context"
	"errors"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

// applyDraft puts earlier work in the worktree uncommitted, so that what the agent takes out of it is in no commit.
func (w *work) applyDraft(ctx context.Context) error {
	task := w.Job.Agent
	if task.Draft == nil {
		return nil
	}
	unusable := task.Draft.Unusable
	if unusable == "" {
		err := w.tree().ApplyDraft(context.WithoutCancel(ctx), w.Job.Base, task.Draft.Commit)
		if !errors.As(err, new(*worktree.Unfit)) {
			w.log.heading("carrying on from the work of the dispatch " + task.Draft.Dispatch)
			return err
		}
		unusable, task.Prompt = err.Error(), task.FreshPrompt
	}
	w.log.heading("starting afresh, without the work of the dispatch " + task.Draft.Dispatch + ": " + unusable)
	return nil
}

// packDraft adds the earlier work to a request, or tells the agent that it starts afresh. The brief is the request's own copy.
func packDraft(ctx context.Context, s *JobRequest, tree worktree.Tree, secrets []string) (err error) {
	brief := s.JobSpec.Brief
	if brief.Draft == nil || brief.Draft.Unusable != "" {
		return nil
	}
	s.Draft, err = tree.Pack(ctx, brief.Draft.Commit, worktree.BaseCommits{Base: s.JobSpec.Base}, secrets)
	if errors.As(err, new(*worktree.Unfit)) || err == nil && !Fits(s) {
		s.Draft, brief.Draft = nil, brief.Draft.Without("it is too large to be sent to a worker, or holds a secret or a Git LFS object")
		return nil
	}
	return err
}
