package github

import (
	"context"
	"fmt"
	"net/url"
	"strings"
)

// Login is what GitHub says of a token.
type Login struct {
	Name string
	// Scopes is empty for a token that does not list its rights, such as a fine-grained one or an app's.
	Scopes []string
}

// Access is what the user may do with a repository.
type Access struct {
	// Name is the present one, after any rename.
	Name           string
	Push, Archived bool
	// CloneURL follows gh's git_protocol, and WebHost is where git may offer the token.
	CloneURL, WebHost string
}

// APIURL returns the root of the REST API, or why the configured one is unusable.
func (c *Client) APIURL() (string, error) {
	site, err := c.site()
	return site.rest, err
}

// TokenWithin is Token, but gives up when ctx ends: gh may wait for ever on a locked keychain.
func (c *Client) TokenWithin(ctx context.Context) (string, error) {
	var token string
	looked := make(chan error, 1)
	go func() {
		var err error
		token, err = c.Token()
		looked <- err
	}()
	select {
	case err := <-looked:
		return token, err
	case <-ctx.Done():
		return "", fmt.Errorf("gh does not give a token (%w): unlock your keychain", ctx.Err())
	}
}

// Login tries the token on both APIs, which also brings Quota up to date.
func (c *Client) Login(ctx context.Context) (Login, error) {
	if _, err := c.TokenWithin(ctx); err != nil {
		return Login{}, err
	}
	got, err := c.do(ctx, request{resource: core, path: "/user"})
	if err != nil {
		return Login{}, err
	}
	var data struct{ Viewer Account }
	if err := c.query(ctx, viewerQuery, nil, &data); err != nil {
		return Login{}, err
	}
	if data.Viewer.Login == "" {
		return Login{}, malformed("it does not say whose the token is")
	}
	listed := strings.Join(got.header.Values("X-OAuth-Scopes"), ",")
	return Login{Name: data.Viewer.Login, Scopes: strings.Fields(strings.ReplaceAll(listed, ",", " "))}, nil
}

// Access reads a repository's own entry.
func (c *Client) Access(ctx context.Context, repo string) (Access, error) {
	var answer struct {
		FullName    string `json:"full_name"`
		HTMLURL     string `json:"html_url"`
		CloneURL    string `json:"clone_url"`
		SSHURL      string `json:"ssh_url"`
		Archived    bool
		Permissions struct{ Push bool }
	}
	if err := c.get(ctx, repo, "", &answer); err != nil {
		return Access{}, err
	}
	web, err := url.Parse(answer.HTMLURL)
	if err != nil || answer.FullName == "" {
		return Access{}, malformed("it is not the repository that was asked for")
	}
	access := Access{Name: answer.FullName, Push: answer.Permissions.Push, Archived: answer.Archived, CloneURL: answer.CloneURL, WebHost: web.Host}
	if c.protocol() == "ssh" {
		access.CloneURL = answer.SSHURL
	}
	return access, nil
}
