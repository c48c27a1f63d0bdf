package poll

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/github"
)

// The states of a review.
const (
	pending          = "PENDING"
	dismissed        = "DISMISSED"
	changesRequested = "CHANGES_REQUESTED"
)

// greptile is the one bot that writes findings into a pull request's description.
var greptile = feedback.Actor{Login: "greptile-apps", Bot: true}

func (s *Syncer) snapshot(ctx context.Context, pull *github.Pull, readAt time.Time) (feedback.Snapshot, error) {
	writers, err := s.writersOf(ctx, pull)
	if err != nil {
		return feedback.Snapshot{}, err
	}
	b := builder{pull: pull, writers: writers}
	posts := b.posts()
	calls, err := s.callsOn(ctx, pull, posts)
	if err != nil {
		return feedback.Snapshot{}, err
	}
	b.asked, b.opinions = askers(posts, calls), opinions(pull)
	b.addThreads()
	b.addReviews()
	b.addConversation()
	b.addDescription()
	slices.SortStableFunc(b.items, func(x, y feedback.Content) int {
		return cmp.Or(x.PublishedAt.Compare(y.PublishedAt), compareNumbers(x.SourceID, y.SourceID))
	})
	b.keepFirstMentions()
	snapshot := feedback.Snapshot{
		PR: b.pullRequest(), Viewer: pull.Viewer, Items: b.items, Unsigned: b.unsigned, ApprovedAt: map[string]time.Time{}, ReadAt: readAt, Skew: pull.Skew,
		Orders: b.ordersAsWritten(), OnDefaultBranch: pull.BaseRefName == pull.HeadRepository.DefaultBranchRef.Name,
		Description: feedback.Description{Text: pull.Body, Edited: !pull.LastEditedAt.IsZero(), Askers: b.asked[pull.ID]},
	}
	for author, review := range b.opinions {
		if review.State == "APPROVED" {
			snapshot.ApprovedAt[author.Login] = review.SubmittedAt
		}
	}
	return snapshot, s.markOwnFixes(ctx, &snapshot)
}

// markOwnFixes finds the user's replies that name a commit of the branch as the fix.
func (s *Syncer) markOwnFixes(ctx context.Context, snapshot *feedback.Snapshot) (err error) {
	var commits []string
	for i := range snapshot.Items {
		item := &snapshot.Items[i]
		if item.SourceID == item.ThreadRoot || item.ThreadID == "" || item.Resolved || item.Marker != "" || item.Author != (feedback.Actor{Login: snapshot.Viewer, CanWrite: item.Author.CanWrite}) {
			continue
		}
		named := findings.NamedFix(item.Body)
		if named == "" {
			continue
		}
		if commits == nil && !strings.HasPrefix(snapshot.PR.Head, named) {
			if commits, err = s.config.GitHub.Commits(ctx, snapshot.PR.NodeID); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(append(commits, snapshot.PR.Head), func(commit string) bool { return strings.HasPrefix(commit, named) }) {
			item.Stance = feedback.OwnFix
		}
	}
	return nil
}

// opinions returns each reviewer's last review that is more than a comment.
func opinions(pull *github.Pull) map[github.Account]github.Review {
	last := map[github.Account]github.Review{}
	for _, review := range pull.Reviews.Nodes {
		if review.State != "COMMENTED" && review.State != pending && !review.SubmittedAt.Before(last[review.Author].SubmittedAt) {
			last[review.Author] = review
		}
	}
	return last
}

// builder turns what GitHub said into items.
type builder struct {
	pull    *github.Pull
	writers writers
	items   []feedback.Content
	orders  []feedback.OrderComment
	// asked is the result of askers.
	asked    map[string][]feedback.Actor
	opinions map[github.Account]github.Review
	// withInline holds the ids of the reviews that have inline comments.
	withInline  map[string]bool
	sawGreptile bool
	unsigned    []string
	drifted     map[string]string
}

func (b *builder) pullRequest() feedback.PullRequest {
	p := b.pull
	pr := feedback.PullRequest{
		NodeID: p.ID, Repo: p.Repository.NameWithOwner, Number: p.Number, Title: p.Title, URL: p.URL,
		Author: b.writers.actor(p.Author), Open: p.State == "OPEN", Merged: p.State == "MERGED", Draft: p.IsDraft, Approved: approved(p),
		Branch: p.HeadRefName, Head: p.HeadRefOid, HeadRepo: p.HeadRepository.NameWithOwner, HeadCloneURL: p.HeadRepository.CloneURL,
		Fork: p.IsCrossRepository, Base: p.BaseRefName, BaseCloneURL: p.Repository.CloneURL, UpdatedAt: p.UpdatedAt,
		Drifted: b.drifted, Mergeable: p.Mergeability(), DefaultBranch: p.HeadRefName == p.HeadRepository.DefaultBranchRef.Name,
	}
	for _, label := range p.Labels.Nodes {
		pr.Labels = append(pr.Labels, label.Name)
	}
	return pr
}

// approved follows GitHub's decision. Where no review is required there is none,
// and the last word of each reviewer who can push decides.
func approved(pull *github.Pull) bool {
	if pull.ReviewDecision != "" {
		return pull.ReviewDecision == "APPROVED"
	}
	approval := false
	for _, review := range opinions(pull) {
		if !review.AuthorCanPushToRepository {
			continue
		}
		if review.State == changesRequested {
			return false
		}
		approval = approval || review.State == "APPROVED"
	}
	return approval
}

func (b *builder) addThreads() {
	b.withInline = map[string]bool{}
	reviews := map[string]github.Review{}
	for _, review := range b.pull.Reviews.Nodes {
		reviews[review.ID] = review
	}
	for _, thread := range b.pull.ReviewThreads.Nodes {
		for i, comment := range thread.Comments.Nodes {
			if comment.State == pending {
				continue
			}
			b.withInline[comment.PullRequestReview.ID] = true
			review := reviews[comment.PullRequestReview.ID]
			content := b.content(comment.Post, feedback.Inline, review.SubmittedAt)
			content.ResolvedBy, content.Dismissed = strings.TrimSuffix(thread.ResolvedBy.Login, "[bot]"), review.State == dismissed
			content.Blocking = review.State == changesRequested && b.opinions[review.Author].State == changesRequested && content.ResolvedBy != review.Author.Login
			content.Path, content.DiffHunk, content.OldSide = thread.Path, comment.DiffHunk, thread.DiffSide == "LEFT"
			content.StartLine, content.Line = lines(thread)
			content.ThreadID, content.ThreadRoot = thread.ID, thread.Comments.Nodes[0].FullDatabaseID
			content.Outdated, content.Resolved = thread.IsOutdated, thread.IsResolved
			content.Answers = b.hands(comment.Post, feedback.JoinActors(b.asked[comment.ID], b.asked[review.ID]...))
			b.add(content, findings.Comment{Body: comment.Body, IsReply: i > 0})
		}
	}
}

func lines(thread github.Thread) (start, end int) {
	switch {
	case thread.SubjectType == "FILE": // Such a thread may claim line 1.
		return 0, 0
	case thread.Line > 0:
		start, end = thread.StartLine, thread.Line
	default:
		start, end = thread.OriginalStartLine, thread.OriginalLine
	}
	if start >= end {
		start = 0
	}
	return start, end
}

func (b *builder) addReviews() {
	for _, review := range b.pull.Reviews.Nodes {
		if review.State != pending {
			content := b.content(review.Post, feedback.Review, review.SubmittedAt)
			content.Answers, content.Dismissed = b.hands(review.Post, b.asked[review.ID]), review.State == dismissed
			b.add(content, findings.Comment{Body: review.Body, HasInline: b.withInline[review.ID]})
		}
	}
}

func (b *builder) addConversation() {
	for _, comment := range b.pull.Comments.Nodes {
		content := b.content(comment, feedback.Conversation, time.Time{})
		content.Answers = b.hands(comment, b.asked[comment.ID])
		b.add(content, findings.Comment{Body: comment.Body})
	}
}

// addDescription vouches for no more than the pull request's author, who can write the same text.
func (b *builder) addDescription() {
	found := findings.InDescription(b.pull.Body)
	if !b.sawGreptile && b.pull.Editor.Actor() != greptile {
		for _, finding := range found {
			b.unsigned = append(b.unsigned, b.pull.ID+"#"+finding.Key)
		}
		return
	}
	content := b.content(b.pull.Post, feedback.Review, b.pull.LastEditedAt)
	content.Author, content.Answers, content.Marker = greptile, feedback.JoinActors([]feedback.Actor{content.Author}, b.asked[b.pull.ID]...), ""
	b.addFindings(content, found)
}

func (b *builder) content(post github.Post, source feedback.Source, submittedAt time.Time) feedback.Content {
	content := feedback.Content{
		Key: post.ID, Source: source, SourceID: post.FullDatabaseID, URL: post.URL,
		Author: b.writers.actor(post.Author), Marker: feedback.MarkerIn(post.Body), Digest: feedback.RevisionOf(post.Body), Minimized: post.IsMinimized,
		PublishedAt: slices.MaxFunc([]time.Time{post.CreatedAt, post.PublishedAt, submittedAt}, time.Time.Compare),
	}
	if !post.LastEditedAt.Before(content.PublishedAt) { // Nobody saw the edits of a draft.
		content.EditedAt = post.LastEditedAt
	}
	b.sawGreptile = b.sawGreptile || content.Author == greptile
	return content
}

func (b *builder) add(content feedback.Content, comment findings.Comment) {
	if strings.TrimSpace(comment.Body) == "" {
		return
	}
	if comment.Source = content.Source; content.Author.Bot {
		comment.Bot = content.Author.Login
	}
	b.addFindings(content, b.read(content, comment))
}

func (b *builder) addFindings(whole feedback.Content, found []findings.Finding) {
	for _, finding := range found {
		item := whole
		item.Body, item.Severity, item.Notice, item.Oversize = finding.Body, finding.Severity, finding.Notice, finding.Oversize
		if item.Stance = finding.Stance; finding.Key != "" {
			item.Key += "#" + finding.Key
		}
		item.Path = cmp.Or(item.Path, finding.Path)
		if item.Line == 0 && (finding.Path == "" || finding.Path == item.Path) {
			item.StartLine, item.Line = finding.StartLine, finding.Line
		}
		if finding.Summary && item.Source == feedback.Conversation {
			item.Source = feedback.Review
		}
		if finding.Drifted {
			b.noteDrift(item)
		}
		b.items = append(b.items, item)
	}
}
