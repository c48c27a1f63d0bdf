package poll

import (
	"context"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/github"
)

// maxNeighbours bounds each side of a stack, and with it the permissions to ask for.
const maxNeighbours = 10

// Purpose finds out who wrote a snapshot's description, and where its pull request stands in a stack.
// What GitHub does not answer is marked as unknown, since a fix is better made without it than not at all.
func (s *Syncer) Purpose(ctx context.Context, snapshot feedback.Snapshot) feedback.Purpose {
	pr := snapshot.PR
	purpose := feedback.Purpose{Description: findings.Authored(snapshot.Description.Text), Writers: append([]feedback.Actor{pr.Author}, snapshot.Description.Askers...)}
	if purpose.Description != "" && snapshot.Description.Edited {
		editors, err := s.editorsOf(ctx, pr)
		if purpose.Writers, purpose.WritersUnknown = append(purpose.Writers, editors...), err != nil; err != nil {
			s.config.Log.WarnContext(ctx, "going on without the description, whose editors could not be read", "run", feedback.Run{PR: pr}.ID(), "error", err)
		}
	}
	var err error
	if purpose.Stack, err = s.stackOf(ctx, snapshot); err != nil {
		s.config.Log.WarnContext(ctx, "going on without the stack, which could not be read", "run", feedback.Run{PR: pr}.ID(), "error", err)
		purpose.Stack = feedback.Stack{Unknown: true}
	}
	return purpose
}

func (s *Syncer) editorsOf(ctx context.Context, pr feedback.PullRequest) (editors []feedback.Actor, err error) {
	accounts, err := s.config.GitHub.Editors(ctx, pr.NodeID)
	if err != nil {
		return nil, err
	}
	for _, account := range accounts {
		editor, err := s.withPermission(ctx, pr, account.Actor())
		if err != nil {
			return nil, err
		}
		editors = append(editors, editor)
	}
	return editors, nil
}

func (s *Syncer) withPermission(ctx context.Context, pr feedback.PullRequest, actor feedback.Actor) (feedback.Actor, error) {
	switch {
	case actor.Bot || actor.Login == "":
		return actor, nil
	case actor.Login == pr.Author.Login && !pr.Author.Bot:
		return pr.Author, nil
	}
	answer, err := s.permissionOf(ctx, pr.Repo, actor.Login)
	actor.CanWrite = answer.CanPush
	return actor, err
}

// stackOf counts only the repository's own branches, since a fork's may have any name.
// A pull request from the default branch, as for a release, is below no other.
func (s *Syncer) stackOf(ctx context.Context, snapshot feedback.Snapshot) (stack feedback.Stack, err error) {
	pr := snapshot.PR
	var below, above []github.Entry
	if owner, _, _ := strings.Cut(pr.Repo, "/"); !snapshot.OnDefaultBranch {
		if below, err = s.config.GitHub.PullsFrom(ctx, pr.Repo, owner, pr.Base); err != nil {
			return stack, err
		}
	}
	if !pr.Fork && !pr.DefaultBranch {
		if above, err = s.config.GitHub.PullsInto(ctx, pr.Repo, pr.Branch); err != nil {
			return stack, err
		}
	}
	below = slices.DeleteFunc(below, func(e github.Entry) bool { return e.Branch != pr.Base || e.HeadRepo != e.Repo })
	above = slices.DeleteFunc(above, func(e github.Entry) bool { return e.Base != pr.Branch })
	stack.More = max(len(below), len(above)) > maxNeighbours
	if stack.Below, err = s.neighbours(ctx, pr, below); err == nil {
		stack.Above, err = s.neighbours(ctx, pr, above)
	}
	return stack, err
}

func (s *Syncer) neighbours(ctx context.Context, pr feedback.PullRequest, entries []github.Entry) (neighbours []feedback.Neighbour, err error) {
	slices.SortFunc(entries, func(a, b github.Entry) int { return a.Number - b.Number })
	for _, entry := range entries[:min(len(entries), maxNeighbours)] {
		author, err := s.withPermission(ctx, pr, entry.Author)
		if err != nil {
			return nil, err
		}
		neighbours = append(neighbours, feedback.Neighbour{Number: entry.Number, Title: entry.Title, Author: author})
	}
	return neighbours, nil
}
