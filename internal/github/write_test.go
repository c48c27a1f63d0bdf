package github

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// writes starts a thread, and returns a write of each kind.
func (s *scene) writes() (*fixtures.Comment, map[feedback.WriteKind]feedback.Write) {
	root := s.pr.Inline(fixtures.Post{Body: "Close the file."})
	pull, err := s.pull()
	s.must(err)
	thread, marker := pull.ReviewThreads.Nodes[0].ID, feedback.NewMarker("1")
	s.hub.ResetStats()
	return root, map[feedback.WriteKind]feedback.Write{
		feedback.WriteReply:     {Kind: feedback.WriteReply, ThreadID: thread, ThreadRoot: fmt.Sprint(root.ID), Body: "Reply.\n" + marker, Marker: marker},
		feedback.WriteComment:   {Kind: feedback.WriteComment, Body: "Comment.\n" + marker, Marker: marker},
		feedback.WriteResolve:   {Kind: feedback.WriteResolve, ThreadID: thread},
		feedback.WriteRerequest: {Kind: feedback.WriteRerequest, Reviewers: []string{"reviewer"}},
	}
}

func (s *scene) target() feedback.PullRequest {
	return feedback.PullRequest{NodeID: s.pr.NodeID, Repo: "acme/api", Number: s.pr.Number}
}

func (s *scene) post(w feedback.Write) error {
	_, err := s.client().Post(s.Context(), s.target(), w)
	return err
}

func TestWritesLandASecondApartEvenAfterARename(t *testing.T) {
	s := newScene(t)
	root, writes := s.writes()
	s.repo.Rename("acme/core")
	for _, w := range writes {
		s.must(s.post(w))
	}
	equal(t, "outcome", []any{len(s.pr.Posted()), root.Resolved(), s.pr.RequestedReviewers()}, []any{2, true, []string{"reviewer"}})
	var last time.Time
	for _, request := range s.hub.Stats().Log {
		if request.Status < 300 {
			if gap := request.Time.Sub(last); gap < time.Second {
				t.Errorf("%s came %v after the last write", request.Path, gap)
			}
			last = request.Time
		}
	}
}

func TestAPostStaysAPostAfterA301(t *testing.T) {
	s := newScene(t)
	_, writes := s.writes()
	s.hub.Fail(fixtures.Fault{Status: 301, Header: map[string]string{"Location": "/repos/acme/api/issues/1/comments"}})
	s.must(s.post(writes[feedback.WriteComment]))
	equal(t, "posted", len(s.pr.Posted()), 1)
}

func TestTheHourlyLimitOnWrites(t *testing.T) {
	s := newScene(t)
	_, writes := s.writes()
	began := s.now()
	s.must(s.config.Memory.Put(t.Context(), s.client().key("writes"), slices.Repeat([]int64{began.UnixMilli()}, 398)))
	for range 2 {
		s.must(s.post(writes[feedback.WriteComment]))
	}
	s.wantBarred(s.post(writes[feedback.WriteComment]), began.Add(time.Hour).Sub(s.now()))
	s.must(s.list())
	s.advance(time.Hour)
	s.must(s.post(writes[feedback.WriteComment]))
}

func TestAWriteThatLandedUnconfirmedIsFoundAndNotRepeated(t *testing.T) {
	for _, kind := range []feedback.WriteKind{feedback.WriteReply, feedback.WriteComment} {
		t.Run(string(kind), func(t *testing.T) {
			s := newScene(t)
			root, writes := s.writes()
			w := writes[kind]
			for range 30 { // Neither a copy by someone else nor a quotation is ours.
				for _, post := range []fixtures.Post{{Author: "stranger", Body: w.Body}, {Author: "me", Body: "> " + w.Marker}} {
					root.Reply(post)
					s.pr.Comment(post)
				}
			}
			_, found, err := s.client().FindPosted(t.Context(), s.target(), w)
			equal(t, "before", []any{found, err}, []any{false, nil})

			s.hub.Fail(fixtures.Fault{Path: "^/repos/", Status: 502, AfterWrite: true})
			s.wantError(s.post(w), Unreachable, "502")
			equal(t, "posted", len(s.pr.Posted()), 1)
			id, found, err := s.client().FindPosted(t.Context(), s.target(), w)
			equal(t, "after", []any{id != "", found, err}, []any{true, true, nil})
		})
	}
}

func TestADraftReviewOnlyDelaysAReply(t *testing.T) {
	s := newScene(t)
	_, writes := s.writes()
	draft := s.pr.Review("PENDING", fixtures.Post{Author: "me", Body: "Draft."})
	err := s.post(writes[feedback.WriteReply])
	s.wantError(err, Rejected, "submit or discard")
	equal(t, "permanent", errors.Is(err, feedback.ErrPermanent), false)
	draft.Submit()
	s.must(s.post(writes[feedback.WriteReply]))
}

func TestWhichFailuresArePermanent(t *testing.T) {
	s := newScene(t)
	root, writes := s.writes()
	for _, test := range []struct {
		kind      feedback.WriteKind
		status    int
		body      string
		permanent bool
	}{
		{feedback.WriteReply, 404, "", true},
		{feedback.WriteReply, 401, "", false},
		{feedback.WriteReply, 500, "", false},
		{feedback.WriteReply, 403, `{"message":"Resource not accessible"}`, false},
		{feedback.WriteReply, 422, `{"errors":[{"code":"abuse"}]}`, false},
		{feedback.WriteReply, 422, `{"errors":["one pending review per pull request"]}`, false},
		{feedback.WriteComment, 403, `{"message":"The issue is locked."}`, true},
		{feedback.WriteComment, 201, `{}`, false},
		{feedback.WriteResolve, 200, `{"errors":[{"type":"FORBIDDEN","message":"Resource not accessible"}]}`, true},
		{feedback.WriteResolve, 200, `{"errors":[{"type":"FORBIDDEN","message":"SAML enforcement"}]}`, false},
		{feedback.WriteResolve, 200, `{"data":null}`, false},
		{feedback.WriteRerequest, 422, `{"message":"Not a collaborator"}`, true},
	} {
		s.advance(time.Hour)
		s.hub.Fail(fixtures.Fault{Status: test.status, Body: test.body})
		if err := s.post(writes[test.kind]); err == nil || errors.Is(err, feedback.ErrPermanent) != test.permanent {
			t.Errorf("%v: got %v, permanent %v", test, err, errors.Is(err, feedback.ErrPermanent))
		}
	}
	root.Delete()
	_, _, err := s.client().FindPosted(t.Context(), s.target(), writes[feedback.WriteReply])
	equal(t, "looking in a deleted thread", errors.Is(err, feedback.ErrPermanent), true)
}
