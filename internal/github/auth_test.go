package github

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	ghconfig "github.com/cli/go-gh/v2/pkg/config"

	"github.com/reviewloop/reviewloop/fixtures"
)

// These tests only work out names: they send nothing to the hosts that they mention.

func TestSites(t *testing.T) {
	for _, test := range []struct{ ghHost, apiURL, host, rest, graphql string }{
		{"", "", "github.com", "https://api.github.com", "https://api.github.com/graphql"},
		{"git.example", "", "git.example", "https://git.example/api/v3", "https://git.example/api/graphql"},
		{"acme.ghe.com", "", "acme.ghe.com", "https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"},
		{"git.example", "https://API.github.com/", "github.com", "https://api.github.com", "https://api.github.com/graphql"},
		{"", "https://git.example:8443/api/v3/", "git.example:8443", "https://git.example:8443/api/v3", "https://git.example:8443/api/graphql"},
		{"", "http://127.0.0.1:9", "127.0.0.1:9", "http://127.0.0.1:9", "http://127.0.0.1:9/graphql"},
	} {
		t.Setenv("GH_HOST", test.ghHost)
		got, err := findSite(test.apiURL)
		if want := (site{test.host, test.rest, test.graphql}); err != nil || got != want {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	for _, bad := range []string{"git.example", "http://git.example/api/v3", "https://me:secret@git.example", "https://git.example?a=b"} {
		if _, err := findSite(bad); err == nil || !strings.Contains(err.Error(), "github.api_url") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestATokenStaysWithItsHost(t *testing.T) {
	t.Setenv("GH_TOKEN", "dummy-public")
	token, err := New(Config{}).Token()
	equal(t, "public", []any{token, err}, []any{"dummy-public", nil})

	enterprise := New(Config{APIURL: "https://git.example/api/v3"})
	if _, err := enterprise.Token(); !errors.Is(err, ErrNoToken) || !strings.Contains(err.Error(), "gh auth login --hostname git.example") {
		t.Fatalf("with only a github.com token: %v", err)
	}
	t.Setenv("GH_ENTERPRISE_TOKEN", "dummy-enterprise\n")
	token, err = enterprise.Token()
	equal(t, "enterprise", []any{token, err}, []any{"dummy-enterprise", nil})
}

func TestLoggingInMendsARunningClient(t *testing.T) {
	s := newScene(t)
	gh := filepath.Join(t.TempDir(), "gh")
	login := func(token string) { s.must(os.WriteFile(gh, []byte("#!/bin/sh\necho "+token+"\n"), 0o700)) }
	t.Setenv("GH_PATH", gh)
	s.config.Token = ""
	client := s.client()

	login("dummy-revoked")
	_, err := client.Viewer(t.Context())
	s.wantError(err, Unauthorized, "gh auth login")
	login(fixtures.Token)
	viewer, err := client.Viewer(t.Context())
	equal(t, "viewer", []any{viewer, err}, []any{"me", nil})
}

func TestTheViewerIsAskedOncePerToken(t *testing.T) {
	s := newScene(t)
	for range 2 {
		_, err := s.client().Viewer(t.Context())
		s.must(err)
	}
	equal(t, "requests", s.hub.Stats().Requests, 1)
	s.config.Token = "dummy-other"
	_, err := s.client().Viewer(t.Context())
	s.wantError(err, Unauthorized, "401")
}

func TestCloneURLsFollowGitProtocol(t *testing.T) {
	settings := ghconfig.ReadFromString("git_protocol: ssh\nhosts:\n  git.example:\n    git_protocol: https\n")
	repo := Repository{URL: "https://git.example/o/r", SSHURL: "git@git.example:o/r.git"}
	equal(t, "the host's own", repo.cloneURL(protocolIn(settings, "git.example")), "https://git.example/o/r.git")
	equal(t, "the general one", repo.cloneURL(protocolIn(settings, "other.example")), "git@git.example:o/r.git")
	equal(t, "a deleted fork", Repository{}.cloneURL("https"), "")
}

func TestABotHasOneName(t *testing.T) {
	for account, want := range map[Account]string{
		{"Bot", "Copilot"}: "copilot-pull-request-reviewer[bot]",
		{"Bot", "copilot-pull-request-reviewer[bot]"}: "copilot-pull-request-reviewer[bot]",
		{"Bot", "copilot-swe-agent"}:                  "copilot-swe-agent[bot]",
		{"User", "Copilot"}:                           "Copilot",
	} {
		equal(t, account.Login, account.Actor().String(), want)
	}
}
