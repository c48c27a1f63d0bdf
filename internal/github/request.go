package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxReplyBytes = 32 << 20
	maxRedirects  = 5
	// queryTimeLimit is when GitHub gives up on a query, and charges a penalty. Such a request is not retried.
	queryTimeLimit = 10 * time.Second
	// maxPages bounds every list, so that a server that pages for ever cannot hold a sync.
	maxPages = 200
)

// retryWaits are the pauses before each further try of a read.
var retryWaits = []time.Duration{200 * time.Millisecond, time.Second}

// The resources for which GitHub keeps separate quotas.
const (
	core    = "core"
	graphql = "graphql"
	search  = "search"
)

type request struct {
	resource string
	// path is below the REST root, with its query. GraphQL has none.
	path string
	// body makes the request a POST.
	body any
	etag string
	// write forbids a second try: the first may have landed.
	write bool
	// download makes a redirect the answer, unless it is a renamed repository's.
	download bool
}

type reply struct {
	status int
	header http.Header
	body   []byte
	// location is where a download is.
	location *url.URL
	// date is the server's clock at the reply. started is a whole second of
	// that clock at or before which the request was sent.
	date, started time.Time
	// skew is how far our clock is ahead of the server's, or 0 if that is too little to tell from whole seconds and the way back.
	skew time.Duration

	// message and problems are the server's complaints, already quotable.
	message  string
	problems []problem
}

// do returns a 2xx or 304 reply, or a classified error.
func (c *Client) do(ctx context.Context, req request) (*reply, error) {
	for try := 0; ; try++ {
		began := c.config.Now()
		got, err := c.attempt(ctx, req)
		timedOut := c.config.Now().Sub(began) >= queryTimeLimit
		if req.write || timedOut || try == len(retryWaits) || KindOf(err) != Unreachable {
			return got, err
		}
		if err := c.config.Sleep(ctx, retryWaits[try]); err != nil {
			return nil, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, req request) (*reply, error) {
	site, err := c.site()
	if err != nil {
		return nil, err
	}
	if err := c.requesting.take(ctx); err != nil {
		return nil, err
	}
	defer c.requesting.release()
	if err := c.checkThrottle(ctx, req.resource); err != nil {
		return nil, err
	}
	token, err := c.Token()
	if err != nil {
		return nil, err
	}
	target := site.rest + req.path
	if req.resource == graphql {
		target = site.graphql
	}
	got, err := c.follow(ctx, req, target, token)
	if err != nil {
		return nil, err
	}
	if got.status >= http.StatusBadRequest || req.resource == graphql {
		got.readComplaints(token)
	}
	if err := c.noteLimits(ctx, req.resource, got); err != nil {
		return nil, err
	}
	if got.status/100 == 2 || got.location != nil || (got.status == http.StatusNotModified && req.etag != "") {
		return got, nil
	}
	if got.status == http.StatusUnauthorized {
		c.forgetToken()
	}
	return nil, refusal(site.host, got.status, got.header, got.said())
}

// follow repeats a request at each redirect, with its method and body, but only on the same origin.
func (c *Client) follow(ctx context.Context, req request, target, token string) (*reply, error) {
	for range maxRedirects {
		got, err := c.exchange(ctx, req, target, token)
		if err != nil {
			return nil, err
		}
		switch got.status {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		default:
			return got, nil
		}
		from, err := url.Parse(target)
		if err != nil {
			return nil, err
		}
		to, err := from.Parse(got.header.Get("Location"))
		foreign := err != nil || to.Scheme != from.Scheme || !strings.EqualFold(to.Host, from.Host)
		if err == nil && req.download && (foreign || got.status != http.StatusMovedPermanently) {
			got.location = to
			return got, nil
		}
		if foreign {
			return nil, malformed("it redirects to another host, which is not given the token")
		}
		target = to.String()
	}
	return nil, malformed("it redirects in a circle")
}

func (c *Client) exchange(ctx context.Context, req request, target, token string) (*reply, error) {
	out, err := c.compose(ctx, req, target, token)
	if err != nil {
		return nil, err
	}
	sent := c.config.Now()
	response, err := c.http.Do(out)
	if err != nil {
		return nil, c.unreachable(ctx, err, token)
	}
	defer response.Body.Close()
	got := &reply{status: response.StatusCode, header: response.Header}
	if response.ContentLength <= maxReplyBytes {
		if got.body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1)); err != nil {
			return nil, c.unreachable(ctx, err, token)
		}
	}
	if response.ContentLength > maxReplyBytes || len(got.body) > maxReplyBytes {
		return nil, malformed("it is larger than the limit of %d MiB", maxReplyBytes>>20).asHeavy()
	}
	now := c.config.Now()
	if got.date, err = http.ParseTime(got.header.Get("Date")); err != nil {
		got.date = now
	}
	if skew := now.Sub(got.date); skew < -time.Second || sent.Sub(got.date) > 2*time.Second {
		got.skew = skew.Truncate(time.Second)
	}
	got.started = got.date.Add(-now.Sub(sent)).Truncate(time.Second)
	if c.serverTime.After(got.started) && !c.serverTime.After(got.date) {
		got.started = c.serverTime // The previous reply came before this request left.
	}
	c.serverTime = got.date.Truncate(time.Second)
	return got, nil
}

func (c *Client) compose(ctx context.Context, req request, target, token string) (*http.Request, error) {
	method, body := http.MethodGet, io.Reader(nil)
	if req.body != nil {
		encoded, err := json.Marshal(req.body)
		if err != nil {
			return nil, err
		}
		method, body = http.MethodPost, bytes.NewReader(encoded)
	}
	out, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	out.Header.Set("Authorization", "Bearer "+token)
	out.Header.Set("Accept", "application/vnd.github+json")
	out.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	out.Header.Set("User-Agent", c.config.UserAgent)
	if body != nil {
		out.Header.Set("Content-Type", "application/json")
	}
	if req.etag != "" {
		out.Header.Set("If-None-Match", req.etag)
	}
	return out, nil
}

func (c *Client) unreachable(ctx context.Context, err error, token string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fail(Unreachable, "cannot reach %s (%s): check the network and github.api_url", c.Host(), quotable(err.Error(), token))
}

// readComplaints takes what it can. A body that is not JSON is judged by its status, or by decode.
func (r *reply) readComplaints(token string) {
	if r.status < http.StatusBadRequest && !bytes.Contains(r.body, []byte(`"errors"`)) {
		return
	}
	var complaints struct {
		Message string
		Errors  []json.RawMessage
	}
	_ = json.Unmarshal(r.body, &complaints)
	r.message = quotable(complaints.Message, token)
	for _, raw := range complaints.Errors {
		var p problem
		if json.Unmarshal(raw, &p) != nil {
			p.Message = string(raw) // REST also lists plain strings.
		}
		p.Type, p.Message = quotable(p.Type, token), quotable(p.Message, token)
		r.problems = append(r.problems, p)
	}
}

func (r *reply) said() string {
	if len(r.problems) == 0 || r.problems[0].Message == "" {
		return r.message
	}
	return strings.TrimPrefix(r.message+": "+r.problems[0].Message, ": ")
}

func (r *reply) decode(into any) error {
	if err := json.Unmarshal(r.body, into); err != nil {
		return malformed("it is not the JSON that was asked for")
	}
	return nil
}

func (r *reply) hasNextPage() bool { return strings.Contains(r.header.Get("Link"), `rel="next"`) }

// send runs a GraphQL document. The reply's problems are left to the caller.
func (c *Client) send(ctx context.Context, document string, variables map[string]any, into any) (*reply, error) {
	body := struct {
		Query     string         `json:"query"`
		Variables map[string]any `json:"variables,omitempty"`
	}{document, variables}
	got, err := c.do(ctx, request{resource: graphql, body: body, write: strings.HasPrefix(document, "mutation")})
	if err != nil {
		return nil, err
	}
	return got, got.decode(&struct{ Data any }{into})
}

// query runs a GraphQL document whose answer is of no use unless it is whole.
func (c *Client) query(ctx context.Context, document string, variables map[string]any, into any) error {
	got, err := c.send(ctx, document, variables, into)
	if err == nil && len(got.problems) > 0 {
		return got.problems[0].err(c.Host())
	}
	return err
}
