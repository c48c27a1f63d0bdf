package page

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAPauseTakesTheDurationsThatTheCommandTakes(t *testing.T) {
	s := newStored(t)
	for text, want := range map[string]time.Duration{"30m": 30 * time.Minute, "2d": 48 * time.Hour} {
		answer := httptest.NewRecorder()
		s.handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/api/pause", strings.NewReader(fmt.Sprintf(`{"for": %q}`, text))))
		usage, err := s.core.Store.Usage(t.Context(), s.now)
		s.check(err)
		if got := usage.UserPause.Until.Sub(s.now); answer.Code != http.StatusOK || got != want {
			t.Errorf("%s: %d %s, and a pause of %v", text, answer.Code, answer.Body, got)
		}
	}
}
