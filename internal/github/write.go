package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const (
	// writeGap also keeps under GitHub's 80 writes a minute.
	writeGap = time.Second
	// writesPerHour leaves a fifth of GitHub's 500 to the user.
	writesPerHour = 400
)

// Post makes one write, once. After any error but a permanent one it may have
// landed all the same: ask FindPosted before posting a reply or comment again.
// Only replies and comments have a source id.
func (c *Client) Post(ctx context.Context, pr feedback.PullRequest, w feedback.Write) (sourceID string, err error) {
	if err := c.writing.take(ctx); err != nil {
		return "", err
	}
	defer c.writing.release()
	earlier, err := c.awaitWrite(ctx, w.Kind)
	if err != nil {
		return "", err
	}
	if err := c.noteWrite(ctx, earlier); err != nil {
		return "", err
	}
	sourceID, err = c.post(ctx, pr, w)
	// The gap counts from the end of a write. It is already on record, so its outcome matters more.
	_ = c.noteWrite(context.WithoutCancel(ctx), earlier)
	return sourceID, judge(err, w.Kind)
}

// awaitWrite waits out the gap after any process's last write, and returns the past hour's, in Unix milliseconds.
func (c *Client) awaitWrite(ctx context.Context, kind feedback.WriteKind) ([]int64, error) {
	if err := c.canSend(ctx, kind); err != nil {
		return nil, err
	}
	for waitedFor := int64(0); ; {
		var writes []int64
		if _, err := c.config.Memory.Get(ctx, c.key("writes"), &writes); err != nil {
			return nil, err
		}
		now := c.config.Now()
		writes = slices.DeleteFunc(writes, func(at int64) bool { return now.Sub(time.UnixMilli(at)).Abs() >= time.Hour })
		if len(writes) >= writesPerHour {
			return nil, &Throttled{Until: time.UnixMilli(writes[0]).Add(time.Hour)}
		}
		if len(writes) == 0 {
			return nil, nil
		}
		last := writes[len(writes)-1]
		wait := time.UnixMilli(last + 1).Add(writeGap).Sub(now)
		if wait <= 0 || last == waitedFor {
			return writes, nil
		}
		if err := c.config.Sleep(ctx, min(wait, writeGap+time.Millisecond)); err != nil {
			return nil, err
		}
		waitedFor = last
	}
}

// canSend keeps a write that would never leave from counting against the hour's.
func (c *Client) canSend(ctx context.Context, kind feedback.WriteKind) error {
	if _, err := c.Token(); err != nil {
		return err
	}
	if err := c.requesting.take(ctx); err != nil {
		return err
	}
	defer c.requesting.release()
	if kind == feedback.WriteResolve || kind == feedback.WriteReopen || kind == feedback.WriteReact {
		return c.checkThrottle(ctx, graphql)
	}
	return c.checkThrottle(ctx, core)
}

func (c *Client) noteWrite(ctx context.Context, earlier []int64) error {
	return c.config.Memory.Put(ctx, c.key("writes"), append(slices.Clip(earlier), c.config.Now().UnixMilli()))
}

func (c *Client) post(ctx context.Context, pr feedback.PullRequest, w feedback.Write) (string, error) {
	root, err := repoPath(pr.Repo)
	if err != nil {
		return "", err
	}
	number := strconv.Itoa(pr.Number)
	switch w.Kind {
	case feedback.WriteReply:
		// Through GraphQL, a reply would vanish into the user's draft review.
		return c.create(ctx, root+"/pulls/"+number+"/comments/"+url.PathEscape(w.ThreadRoot)+"/replies", w.Body)
	case feedback.WriteComment:
		return c.create(ctx, root+"/issues/"+number+"/comments", w.Body)
	case feedback.WriteResolve:
		return "", c.setResolved(ctx, resolveMutation, w.ThreadID, true)
	case feedback.WriteReopen:
		return "", c.setResolved(ctx, reopenMutation, w.ThreadID, false)
	case feedback.WriteReact:
		return "", c.react(ctx, w)
	case feedback.WriteRerequest:
		body := map[string][]string{"reviewers": w.Reviewers}
		_, err := c.do(ctx, request{resource: core, path: root + "/pulls/" + number + "/requested_reviewers", body: body, write: true})
		return "", err
	case feedback.WriteRerun:
		_, err := c.do(ctx, request{resource: core, path: fmt.Sprintf("%s/actions/jobs/%d/rerun", root, w.Job), body: struct{}{}, write: true})
		return "", err
	}
	return "", fail(Rejected, "%q is not a kind of write", w.Kind)
}

func (c *Client) create(ctx context.Context, path, text string) (string, error) {
	got, err := c.do(ctx, request{resource: core, path: path, body: map[string]string{"body": text}, write: true})
	if err != nil {
		return "", err
	}
	var created struct{ ID int64 }
	if err := got.decode(&created); err != nil || created.ID == 0 {
		return "", malformed("it does not name the new comment")
	}
	return strconv.FormatInt(created.ID, 10), nil
}

const reopenMutation = `mutation Reopen($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id isResolved } } }`

func (c *Client) setResolved(ctx context.Context, mutation, threadID string, resolved bool) error {
	var data struct{ ResolveReviewThread, UnresolveReviewThread struct{ Thread *Thread } }
	if err := c.query(ctx, mutation, map[string]any{"id": threadID}, &data); err != nil {
		return err
	}
	if thread := cmp.Or(data.ResolveReviewThread.Thread, data.UnresolveReviewThread.Thread); thread == nil || thread.IsResolved != resolved {
		return malformed("it does not show the change to the thread")
	}
	return nil
}

// judge marks the failures of a write that no retry can mend.
func judge(err error, kind feedback.WriteKind) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	said := strings.ToLower(failure.message)
	switch failure.Kind {
	case NotFound:
		failure.permanent = true
	case Rejected:
		if strings.Contains(said, "pending review") {
			return fail(Rejected, "your draft review on this pull request blocks replies: submit or discard it")
		}
		failure.permanent = true
	case Forbidden:
		// A better token can still deliver a reply, so that is worth keeping.
		optional := kind != feedback.WriteReply && kind != feedback.WriteComment
		failure.permanent = optional || strings.Contains(said, " locked") || strings.Contains(said, "archived")
	}
	return err
}

// FindPosted looks for the user's own comment that ends with the write's marker, for a job's rerun, or for the user's reaction.
// The other writes are safe to repeat, and are never found.
func (c *Client) FindPosted(ctx context.Context, pr feedback.PullRequest, w feedback.Write) (sourceID string, found bool, err error) {
	if w.Kind == feedback.WriteRerun {
		found, err := c.ranAgain(ctx, pr.Repo, w.Job)
		return "", found, judge(err, w.Kind)
	}
	if w.Kind == feedback.WriteReact {
		found, err := c.hasReacted(ctx, w)
		return "", found, judge(err, w.Kind)
	}
	if w.Marker == "" || (w.Kind != feedback.WriteReply && w.Kind != feedback.WriteComment) {
		return "", false, nil
	}
	viewer, err := c.Viewer(ctx)
	if err != nil {
		return "", false, err
	}
	of, parent := commentList, pr.NodeID
	if w.Kind == feedback.WriteReply {
		of, parent = inlineList, w.ThreadID
	}
	posts, err := pageOf[Post](ctx, c, of, parent, "")
	if err == nil {
		err = complete(ctx, c, of, parent, &posts)
	}
	if err != nil {
		return "", false, fmt.Errorf("looking for an earlier copy: %w", judge(err, w.Kind))
	}
	for _, post := range posts.Nodes {
		if strings.EqualFold(post.Author.Login, viewer) && post.Author.Type != "Bot" && feedback.MarkerIn(post.Body) == w.Marker {
			return post.FullDatabaseID, true, nil
		}
	}
	return "", false, nil
}
