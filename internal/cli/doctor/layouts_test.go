package doctor

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestADriftedLayoutIsNamedOnceWithALink(t *testing.T) {
	drifted := feedback.Run{PR: feedback.PullRequest{Drifted: map[string]string{"coderabbitai": "https://example.test/review/1"}}}
	got := layouts([]feedback.Run{{}, drifted, drifted})
	if len(got) != 1 || got[0].Status != Warning || !strings.Contains(got[0].Message, "coderabbitai") || !strings.Contains(got[0].Message, "/review/1") {
		t.Errorf("got %+v", got)
	}
}
