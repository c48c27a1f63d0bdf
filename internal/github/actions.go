package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	// logWindow is how much of a log's end is kept, and logLimit how much is read to get there.
	logWindow  = 2 << 20
	logLimit   = 256 << 20
	logTimeout = 5 * time.Second
)

// Log is a stretch of an Actions job's log: its end, unless that was out of reach.
type Log struct {
	Text []byte
	// MidLine is set if the start of the log is left out, and Unfinished if its end is.
	MidLine, Unfinished bool
}

// JobLog downloads the end of a job's log, in bounded time and memory.
func (c *Client) JobLog(ctx context.Context, repo string, job int64) (Log, error) {
	root, err := repoPath(repo)
	if err != nil {
		return Log{}, err
	}
	got, err := c.do(ctx, request{resource: core, path: fmt.Sprintf("%s/actions/jobs/%d/logs", root, job), download: true})
	if err != nil {
		return Log{}, err
	}
	if got.location == nil {
		return Log{Text: got.body[max(0, len(got.body)-logWindow):], MidLine: len(got.body) > logWindow}, nil
	}
	limited, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	response, err := c.fetchLog(limited, got.location, 0)
	if err == nil && response.ContentLength > logWindow && response.Header.Get("Accept-Ranges") == "bytes" {
		response.Body.Close()
		response, err = c.fetchLog(limited, got.location, response.ContentLength-logWindow)
	}
	if err != nil {
		return Log{}, err
	}
	defer response.Body.Close()
	log := readEnd(response.Body)
	log.MidLine = log.MidLine || response.StatusCode == http.StatusPartialContent
	return log, ctx.Err()
}

// fetchLog sends no token, and keeps the address, which is signed, out of its errors.
func (c *Client) fetchLog(ctx context.Context, from *url.URL, offset int64) (*http.Response, error) {
	for range maxRedirects {
		out, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
		if err != nil || from.Scheme != "https" && !c.simulated(from) {
			return nil, malformed("the log is not at an https address")
		}
		out.Header.Set("User-Agent", c.config.UserAgent)
		out.Header.Set("Accept-Encoding", "identity")
		if offset > 0 {
			out.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		}
		response, err := c.http.Do(out)
		if err != nil {
			return nil, errors.New("the server that holds it did not answer")
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		response.Body.Close()
		if from, err = response.Location(); err != nil {
			return nil, fmt.Errorf("the server that holds it answered HTTP %d", response.StatusCode)
		}
	}
	return nil, malformed("it redirects in a circle")
}

// simulated reports whether both the API and the address are on loopback, without TLS.
func (c *Client) simulated(address *url.URL) bool {
	site, _ := c.site()
	api, err := url.Parse(site.rest)
	ip, _ := netip.ParseAddr(address.Hostname())
	return err == nil && api.Scheme == "http" && address.Scheme == "http" && (ip.IsLoopback() || address.Hostname() == "localhost")
}

func readEnd(from io.Reader) (log Log) {
	buffer, filled := make([]byte, 2*logWindow), 0
	var err error
	for total := 0; err == nil && total < logLimit; {
		if filled == len(buffer) {
			filled, log.MidLine = copy(buffer, buffer[logWindow:]), true
		}
		var n int
		n, err = from.Read(buffer[filled:])
		filled, total = filled+n, total+n
	}
	log.Text = buffer[max(0, filled-logWindow):filled]
	log.MidLine, log.Unfinished = log.MidLine || filled > logWindow, !errors.Is(err, io.EOF)
	return log
}

// ranAgain reports whether a job's workflow has had a later attempt, whoever asked for it.
func (c *Client) ranAgain(ctx context.Context, repo string, job int64) (bool, error) {
	root, err := repoPath(repo)
	if err != nil {
		return false, err
	}
	failed, err := c.attemptAt(ctx, fmt.Sprintf("%s/actions/jobs/%d", root, job))
	if err != nil {
		return false, err
	}
	latest, err := c.attemptAt(ctx, fmt.Sprintf("%s/actions/runs/%d", root, failed.Run))
	return latest.Number > failed.Number, err
}

type workflowAttempt struct {
	Run    int64 `json:"run_id"`
	Number int   `json:"run_attempt"`
}

func (c *Client) attemptAt(ctx context.Context, path string) (attempt workflowAttempt, err error) {
	got, err := c.do(ctx, request{resource: core, path: path})
	if err == nil && (got.decode(&attempt) != nil || attempt.Number == 0) {
		err = malformed("it does not number the workflow's attempt")
	}
	return attempt, err
}
