// Package github speaks to GitHub's REST and GraphQL APIs with the user's gh
// login. It sends one request at a time, obeys every form of throttling, and
// never lets a partial reply pass for a complete one.
package github

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/clock"
)

const requestTimeout = 30 * time.Second

// Memory is a JSON key-value store that processes share. It carries
// throttling, quota and the pace of writes across restarts.
type Memory interface {
	Get(ctx context.Context, key string, into any) (found bool, err error)
	Put(ctx context.Context, key string, value any) error
}

// Config configures a Client. Only Memory is required.
type Config struct {
	// APIURL is the root of the REST API. Empty means that of gh's host.
	APIURL string
	// Token replaces gh's login and settings, for a simulator.
	Token     string
	Memory    Memory
	Now       func() time.Time
	Sleep     func(context.Context, time.Duration) error
	UserAgent string
}

// Client is safe for concurrent use.
type Client struct {
	config   Config
	http     *http.Client
	site     func() (site, error)
	protocol func() string

	// requesting is held for one request, and writing for one paced write.
	requesting, writing turn

	// These are guarded by requesting.
	serverTime time.Time
	limits     limits

	tokenMu sync.Mutex
	token   string
	// tokenRefused is set once GitHub has answered 401.
	tokenRefused bool
}

// New returns a client. It does no I/O: host and token are found on first use.
func New(config Config) *Client {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.Sleep == nil {
		config.Sleep = clock.Sleep
	}
	config.UserAgent = cmp.Or(config.UserAgent, "reviewloop")
	c := &Client{
		config: config,
		http: &http.Client{
			Timeout: requestTimeout,
			// net/http would turn a redirected POST into a GET that seems to succeed.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		site:       sync.OnceValues(func() (site, error) { return findSite(config.APIURL) }),
		requesting: make(turn, 1),
		writing:    make(turn, 1),
	}
	c.protocol = sync.OnceValue(c.findProtocol)
	return c
}

// key names a value in Memory. Limits belong to one server.
func (c *Client) key(name string) string {
	site, _ := c.site()
	return "github/" + site.host + "/" + name
}

// turn is a lock whose wait can be cancelled.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }
