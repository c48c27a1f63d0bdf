package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	slackTimeout  = 10 * time.Second
	maxRetryAfter = time.Hour
	mendWebhook   = "create an incoming webhook in Slack, put its URL in the variable that alerts.slack.webhook_url_env names, and restart the operator"
)

// Slack is an incoming webhook.
type Slack struct {
	// URL is a secret, and appears in no error.
	URL string
	// Client may be nil, for one that times out and follows no redirect.
	Client *http.Client
}

var defaultClient = &http.Client{
	Timeout:       slackTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Send posts one message: one alert in full, or a digest of several. With no
// alert it posts nothing. Every error is a *Failure.
func (s Slack) Send(ctx context.Context, alerts []feedback.Alert) error {
	if len(alerts) == 0 {
		return nil
	}
	body, err := json.Marshal(slackMessageFor(alerts))
	if err != nil {
		return &Failure{Permanent: true, Message: "the alert cannot be encoded for Slack: " + err.Error()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSpace(s.URL), bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "https" && request.URL.Scheme != "http" {
		return &Failure{SinkBroken: true, Message: "the Slack webhook is not an http(s) URL: " + mendWebhook}
	}
	request.Header.Set("Content-Type", "application/json")
	client := s.Client
	if client == nil {
		client = defaultClient
	}
	response, err := client.Do(request)
	if err != nil {
		return &Failure{Message: "Slack was not reached (" + networkCause(err, request.URL) + "): check the network"}
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	return refusal(response)
}

// networkCause drops the URL, which net/http puts in its errors.
func networkCause(err error, webhook *url.URL) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "timed out"
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	secrets := append(strings.Split(webhook.Path, "/"), webhook.String(), webhook.RequestURI())
	return safetext.RedactedLine(err.Error(), maxLineRunes, secrets...)
}

var (
	// Any other body is not shown: a proxy's error page may repeat the URL.
	errorCode    = regexp.MustCompile(`^[a-z]{1,20}(_[a-z]{1,20}){1,7}$`)
	webhookCodes = []string{"no_service", "no_service_id", "no_team", "no_active_hooks", "invalid_token", "team_disabled", "channel_not_found", "channel_is_archived", "action_prohibited"}
)

func refusal(response *http.Response) *Failure {
	status := response.StatusCode
	cause := "HTTP " + strconv.Itoa(status)
	body, _ := io.ReadAll(io.LimitReader(response.Body, 256)) // The status alone will do.
	code := strings.TrimSpace(string(body))
	if errorCode.MatchString(code) {
		cause += " " + code
	}
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		return &Failure{RetryAfter: retryAfter(response.Header), Message: fmt.Sprintf("Slack is busy or down (%s): wait for the retry", cause)}
	case (status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge) && !slices.Contains(webhookCodes, code):
		return &Failure{Permanent: true, Message: fmt.Sprintf("Slack refused this message (%s): run `reviewloop status` to see what it was about", cause)}
	}
	return &Failure{SinkBroken: true, Message: fmt.Sprintf("Slack refused the webhook (%s): %s", cause, mendWebhook)}
}

func retryAfter(header http.Header) time.Duration {
	seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32)
	if err != nil || seconds < 0 {
		return 0
	}
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}
