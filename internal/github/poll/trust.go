package poll

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const permissionLife = 15 * time.Minute

// permission is GitHub's answer about one user. The JSON names are a storage format.
type permission struct {
	CanPush bool `json:"can_push,omitempty"`
	// Refused means that the viewer may not ask.
	Refused bool      `json:"refused,omitempty"`
	AskedAt time.Time `json:"asked_at"`
}

// writers holds, by login, whether each person on a pull request can push.
type writers map[string]bool

func (w writers) actor(account github.Account) feedback.Actor {
	actor := account.Actor()
	actor.CanWrite = !actor.Bot && w[actor.Login]
	return actor
}

// writersOf uses what the pull request itself says where it can, and asks about the rest.
func (s *Syncer) writersOf(ctx context.Context, pull *github.Pull) (writers, error) {
	known := writers{}
	posts := append([]github.Post{pull.Post}, pull.Comments.Nodes...)
	for _, review := range pull.Reviews.Nodes {
		if author := review.Author.Actor(); !author.Bot {
			known[author.Login] = review.AuthorCanPushToRepository
		}
	}
	known[""], known[pull.Viewer] = false, github.MayPush(pull.Repository.ViewerPermission)
	for _, thread := range pull.ReviewThreads.Nodes {
		for _, comment := range thread.Comments.Nodes {
			posts = append(posts, comment.Post)
		}
	}
	for _, post := range posts {
		author := post.Author.Actor()
		if _, done := known[author.Login]; done || author.Bot {
			continue
		}
		answer, err := s.permissionOf(ctx, pull.Repository.NameWithOwner, author.Login)
		if err != nil {
			return nil, fmt.Errorf("asking whether %s can push: %w", author.Login, err)
		}
		// MEMBER and COLLABORATOR also cover people who can only read.
		known[author.Login] = answer.CanPush || (answer.Refused && post.AuthorAssociation == "OWNER")
	}
	return known, nil
}

func (s *Syncer) permissionOf(ctx context.Context, repo, login string) (permission, error) {
	// A refusal is about the viewer, so it is kept under a name that stands for everyone.
	const anyone = "*"
	key, now := permissionsPrefix+strings.ToLower(repo), s.config.Now()
	answers := map[string]permission{}
	if _, err := s.config.Store.Get(ctx, key, &answers); err != nil {
		return permission{}, err
	}
	maps.DeleteFunc(answers, func(_ string, a permission) bool { return now.Sub(a.AskedAt).Abs() >= permissionLife })
	for _, name := range []string{login, anyone} {
		if answer, ok := answers[name]; ok {
			return answer, nil
		}
	}
	canPush, err := s.config.GitHub.CanPush(ctx, repo, login)
	answer := permission{CanPush: canPush, AskedAt: now}
	switch kind := github.KindOf(err); {
	case kind == github.Forbidden:
		answer.Refused, login = true, anyone
	case err != nil && kind != github.NotFound: // Not found is an account that is no user, such as an imported one.
		return permission{}, err
	}
	answers[login] = answer
	return answer, s.config.Store.Put(ctx, key, answers)
}
