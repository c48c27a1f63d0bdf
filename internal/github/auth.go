package github

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"
	"unicode"

	"github.com/cli/go-gh/v2/pkg/auth"
	ghconfig "github.com/cli/go-gh/v2/pkg/config"
)

// ErrNoToken means that neither the environment nor gh has a token for the host.
var ErrNoToken = errors.New("no GitHub token")

// site is where one GitHub lives.
type site struct {
	// host is the name under which gh keeps the login.
	host          string
	rest, graphql string
}

func findSite(apiURL string) (site, error) {
	if apiURL == "" {
		host, _ := auth.DefaultHost()
		apiURL = apiOf(host)
	}
	root, err := url.Parse(strings.TrimRight(apiURL, "/"))
	if err != nil || root.Host == "" || root.User != nil || root.RawQuery != "" || root.Fragment != "" {
		return site{}, errors.New("github.api_url is not a plain URL: write it like https://HOST/api/v3")
	}
	if root.Scheme != "https" && (root.Scheme != "http" || !loopback(root.Hostname())) {
		return site{}, errors.New("github.api_url must start with https://, or the token would travel unencrypted")
	}
	root.Host = strings.ToLower(root.Host)
	found := site{host: auth.NormalizeHostname(root.Host), rest: root.String(), graphql: root.String() + "/graphql"}
	if strings.HasSuffix(root.Path, "/api/v3") {
		found.graphql = strings.TrimSuffix(found.rest, "/v3") + "/graphql"
	}
	return found, nil
}

func apiOf(host string) string {
	if auth.IsEnterprise(host) {
		return "https://" + host + "/api/v3"
	}
	return "https://api." + auth.NormalizeHostname(host)
}

func loopback(name string) bool {
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || net.ParseIP(name).IsLoopback()
}

// Host is the name under which gh knows the server, such as github.com.
func (c *Client) Host() string {
	site, _ := c.site()
	return site.host
}

// Serves reports whether a web address with this host belongs to the server.
func (c *Client) Serves(host string) bool {
	return c.Host() != "" && auth.NormalizeHostname(host) == c.Host()
}

// Token returns the user's token for the host, or an error that wraps ErrNoToken.
func (c *Client) Token() (string, error) {
	site, err := c.site()
	if err != nil {
		return "", err
	}
	if c.config.Token != "" {
		return c.config.Token, nil
	}
	c.tokenMu.Lock()
	defer c.tokenMu.Unlock()
	if c.token != "" {
		return c.token, nil
	}
	token, source := auth.TokenForHost(site.host)
	if token == "" || (c.tokenRefused && source == "oauth_token") {
		// go-gh reads gh's files once per process, so only gh itself knows of a newer login.
		token = cmp.Or(askGH(site.host), token)
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("%w for %s: %s", ErrNoToken, site.host, loginRemedy(site.host))
	}
	c.token = token
	return token, nil
}

func (c *Client) forgetToken() {
	c.tokenMu.Lock()
	defer c.tokenMu.Unlock()
	c.token, c.tokenRefused = "", true
}

func askGH(host string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, cmp.Or(os.Getenv("GH_PATH"), "gh"), "auth", "token", "--hostname", host).Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

func loginRemedy(host string) string {
	variable := "GH_TOKEN"
	if auth.IsEnterprise(host) {
		variable = "GH_ENTERPRISE_TOKEN"
	}
	return fmt.Sprintf("run `gh auth login --hostname %s`, or set %s", host, variable)
}

func (c *Client) findProtocol() string {
	if c.config.Token != "" {
		return ""
	}
	settings, err := ghconfig.Read(nil)
	if err != nil {
		return ""
	}
	return protocolIn(settings, c.Host())
}

func protocolIn(settings *ghconfig.Config, host string) string {
	own, _ := settings.Get([]string{"hosts", host, "git_protocol"})
	general, _ := settings.Get([]string{"git_protocol"})
	return cmp.Or(own, general)
}

// identity is whose a token is. Digest tells tokens apart without revealing one.
type identity struct {
	Digest string `json:"digest"`
	Login  string `json:"login"`
}

// Viewer returns the user's login. It asks GitHub once per token.
func (c *Client) Viewer(ctx context.Context) (string, error) {
	token, err := c.Token()
	if err != nil {
		return "", err
	}
	var known identity
	if _, err := c.config.Memory.Get(ctx, c.key("viewer"), &known); err != nil {
		return "", err
	}
	if known.Digest == digest(token) {
		return known.Login, nil
	}
	var data struct{ Viewer Account }
	if err := c.query(ctx, viewerQuery, nil, &data); err != nil {
		return "", err
	}
	return data.Viewer.Login, c.rememberViewer(ctx, token, data.Viewer.Login)
}

func (c *Client) rememberViewer(ctx context.Context, token, login string) error {
	if login == "" {
		return malformed("it does not say whose the token is")
	}
	return c.config.Memory.Put(ctx, c.key("viewer"), identity{digest(token), login})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
