package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// connection is a recorder that takes a read deadline, as a server's writer does.
type connection struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (c *connection) SetReadDeadline(deadline time.Time) error {
	c.deadline = deadline
	return nil
}

// Closing a connection with unread data resets it, and the client may never see the answer.
func TestAnOversizedBodyIsReadBeforeItIsRefused(t *testing.T) {
	const size = 4 * maxBody
	for name, c := range map[string]struct {
		expect string
		unread int
	}{
		"a client that is sending":          {"", 0},
		"a client that waits to be told to": {"100-continue", size},
	} {
		body := strings.NewReader(strings.Repeat("a", size))
		request := httptest.NewRequest(http.MethodPost, "http://"+ours+"/task", body)
		request.Header.Set("Authorization", "Bearer "+testToken)
		request.Header.Set("Expect", c.expect)
		answer := &connection{ResponseRecorder: httptest.NewRecorder()}
		newBench().ServeHTTP(answer, request)

		if answer.Code != http.StatusRequestEntityTooLarge || body.Len() != c.unread {
			t.Errorf("%s: %d with %d bytes unread, want 413 with %d", name, answer.Code, body.Len(), c.unread)
		}
		if body.Len() < size && answer.deadline.IsZero() {
			t.Errorf("%s: the body was read without a deadline", name)
		}
	}
}
