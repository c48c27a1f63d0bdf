package github

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

func (s *scene) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	s.Cleanup(server.Close)
	return server.URL
}

func TestRefusalsAreClassified(t *testing.T) {
	s := newScene(t)
	for _, test := range []struct {
		fault fixtures.Fault
		kind  Kind
		says  string
	}{
		{fixtures.Fault{Status: 401}, Unauthorized, "gh auth login"},
		{fixtures.Fault{Status: 403, Header: map[string]string{"X-GitHub-SSO": "required"}}, SSO, "gh auth refresh"},
		{fixtures.Fault{Status: 403}, Forbidden, "gh auth status"},
		{fixtures.Fault{Status: 404}, NotFound, "check the name"},
		{fixtures.Fault{Status: 422, Body: `{"message":"\u001b[2J\n` + fixtures.Token + `"}`}, Rejected, "(HTTP 422 [2J [token])"},
		{fixtures.Fault{Status: 502, Body: "<html>", Count: 3}, Unreachable, "502"},
		{fixtures.Fault{Drop: true, Count: -1}, Unreachable, "check the network"},
		{fixtures.Fault{Status: 304}, Rejected, "304"},
		{fixtures.Fault{Status: 200, Body: `{"message":"hello"}`}, Malformed, "not the list"},
		{fixtures.Fault{Status: 200, Body: `[{"number":1}]`}, Malformed, "incomplete"},
		{fixtures.Fault{Status: 200, Body: strings.Repeat("[", 20000)}, Malformed, "not the list"},
		{fixtures.Fault{Status: 301, Header: map[string]string{"Location": "/again"}, Count: -1}, Malformed, "circle"},
	} {
		s.hub.Fail(test.fault)
		s.wantError(s.list(), test.kind, test.says)
		s.hub.ClearFaults()
	}
	for _, name := range []string{"acme", "../user", "acme/api?x=", "acme/.."} {
		_, err := s.client().List(t.Context(), name, ChangedPulls, 1, "")
		s.wantError(err, Rejected, "owner/name")
	}
}

func TestAReadSurvivesAHiccup(t *testing.T) {
	s := newScene(t)
	s.hub.Fail(fixtures.Fault{Status: 502, Count: 2})
	s.must(s.list())
}

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	s := newScene(t)
	other := s.serve(func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") })
	s.hub.Fail(fixtures.Fault{Status: 302, Header: map[string]string{"Location": other}})
	s.wantError(s.list(), Malformed, "another host")
}

func TestAnEndlessReplyIsCutOff(t *testing.T) {
	s := newScene(t)
	s.config.APIURL = s.serve(func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := bytes.Repeat([]byte(" "), 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	s.wantError(s.list(), Malformed, "32 MiB")
}

func TestRequestsAreSerial(t *testing.T) {
	s := newScene(t)
	var inFlight atomic.Int32
	s.config.APIURL = s.serve(func(w http.ResponseWriter, _ *http.Request) {
		if inFlight.Add(1) > 1 {
			t.Error("two requests at once")
		}
		time.Sleep(5 * time.Millisecond)
		inFlight.Add(-1)
		_, _ = w.Write([]byte("[]"))
	})
	client := s.client()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := client.List(t.Context(), "acme/api", ChangedPulls, 1, ""); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func TestEnterprisePaths(t *testing.T) {
	s := newScene(t)
	s.config.APIURL += "/api/v3/"
	s.must(s.list())
	_, err := s.pull()
	s.must(err)
}

func TestPartialDataIsNeverAbsence(t *testing.T) {
	s := newScene(t)
	const empty = `{"pageInfo":{"hasNextPage":false},"nodes":[]}`
	reply := func(threads, errors string) string {
		return `{"data":{"viewer":{"login":"me"},"nodes":[{"id":"` + s.pr.NodeID + `","number":1,"state":"OPEN","headRefName":"b","headRefOid":"1",
			"repository":{"nameWithOwner":"acme/api"},"labels":` + empty + `,"reviews":` + empty + `,"comments":` + empty + `,"reviewThreads":` + threads + `}]}` + errors + `}`
	}
	s.hub.Fail(fixtures.Fault{Status: 200, Body: reply(empty, "")})
	_, err := s.pull()
	s.must(err)

	for says, body := range map[string]string{
		"0 of 1":                   `{"data":{"nodes":[]}}`,
		"not the JSON":             reply(empty, "")[:80],
		"pull request is missing":  `{"data":{"viewer":{"login":"me"},"nodes":[null]}}`,
		"part of reviewThreads":    reply("null", ""),
		"reviewThreads is missing": reply(`{"pageInfo":{},"nodes":[null]}`, ""),
		"part of comments":         reply(`{"pageInfo":{},"nodes":[{"id":"T","comments":{"pageInfo":{},"nodes":[null]}}]}`, ""),
		"do not advance":           reply(`{"pageInfo":{"hasNextPage":true},"nodes":[]}`, ""),
		"a field failed":           reply(empty, `,"errors":[{"message":"a field failed","path":["nodes",0,"reviews"]}]`),
		"timed out":                reply(empty, `,"errors":[{"message":"timed out"}]`),
	} {
		s.hub.Fail(fixtures.Fault{Status: 200, Body: body})
		_, err := s.pull()
		s.wantError(err, Malformed, says)
	}

	for range 51 {
		s.pr.Comment(fixtures.Post{Body: "Remark."})
	}
	s.hub.Fail(fixtures.Fault{BodyMatch: "query More", Status: 200, Body: `{"data":{"node":null}}`})
	_, err = s.pull()
	s.wantError(err, Malformed, "part of comments")
}

func TestAnErrorIsChargedToItsOwnPullRequest(t *testing.T) {
	s := newScene(t)
	guarded := s.hub.AddRepoWithoutGit("guarded/api")
	hidden := guarded.OpenPR(fixtures.PRSpec{})
	guarded.RequireSSO(true)
	results, err := s.client().Pulls(t.Context(), []string{hidden.NodeID, s.pr.NodeID, "PR_gone"})
	s.must(err)
	s.wantError(results[0].Err, SSO, "SSO")
	s.must(results[1].Err)
	s.wantError(results[2].Err, NotFound, "not found")
}
