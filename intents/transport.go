package intents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	maxReplyBytes = 8 << 20 // With logprobs, each token of the answer takes up to 2 KB.
	maxLineBytes  = 300
)

// ServerError is a failure that the model's server reported.
type ServerError struct {
	// Status is the HTTP status, or the one that an error inside a 200 names.
	Status int
	// Message is the server's own, on one line and without the API key.
	Message string
	// RetryAfter is how long the server asked to be left alone, or 0.
	RetryAfter time.Duration

	// said is the message even where it is not fit to show.
	said string
}

func (e *ServerError) Error() string {
	text := fmt.Sprintf("the model's server answered %d", e.Status)
	if e.Message != "" {
		text += ": " + e.Message
	}
	switch {
	case e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden:
		text += " (check the API key)"
	case e.Status == http.StatusPaymentRequired:
		text += " (the account has no credit)"
	case e.Status == http.StatusNotFound:
		text += " (check the model's name, and the base URL, which usually ends in /v1)"
	case e.Status/100 == 3:
		text += " (redirects are not followed: use the final address as the base URL)"
	case e.RetryAfter > 0:
		text += fmt.Sprintf(" (it asks for a pause of %s)", e.RetryAfter)
	}
	return text
}

// transport sits under go-openai, which reads replies of any size, passes on
// whatever a server echoes and overlooks an error inside a 200.
type transport struct {
	client *http.Client
	key    string
}

func newTransport(key string) transport {
	// Following a redirect would turn the POST into a GET, or send the comments elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return transport{client: &http.Client{CheckRedirect: stay}, key: key}
}

func (t transport) Do(request *http.Request) (*http.Response, error) {
	response, err := t.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > maxReplyBytes {
		return nil, &ServerError{Status: response.StatusCode, Message: "the reply is larger than 8 MiB"}
	}
	if failure := t.failure(response, body); failure != nil {
		return nil, failure
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

func (t transport) failure(response *http.Response, body []byte) *ServerError {
	var reply struct {
		Error any `json:"error"`
	}
	unreadable := json.Unmarshal(body, &reply) != nil
	status, message := response.StatusCode, string(body)
	if status == http.StatusOK && reply.Error == nil {
		if unreadable {
			return &ServerError{Status: status, Message: "the reply is not a JSON object; check the base URL"}
		}
		return nil
	}
	if detail, ok := reply.Error.(map[string]any); ok {
		if text, ok := detail["message"].(string); ok {
			message = text
		}
		if code, ok := detail["code"].(float64); ok && status == http.StatusOK {
			status = int(code)
		}
	}
	said := scrub(message, t.key)
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		message = "" // Servers quote parts of the key here.
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return &ServerError{Status: status, Message: scrub(message, t.key), RetryAfter: time.Duration(seconds) * time.Second, said: said}
}

// scrub makes someone else's text fit for an error message.
func scrub(text, key string) string {
	if key != "" {
		text = strings.ReplaceAll(text, key, "[key]")
	}
	return oneLine(text)
}

func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return shorten(strings.Join(words, " "), maxLineBytes)
}
